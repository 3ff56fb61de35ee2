/* Finds functions by name in the program and the libraries that a process has loaded so far. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "symbol/debug_file.h"

/* A file that the process has mapped as code: the program or one of its shared libraries. */
struct loaded_object {
	const char *path;
	const char *name;        /* without its folder */
	uint64_t start, end;     /* of all its executable mappings */
	uint64_t offset;         /* the file offset of the first of them */
	struct mapped_file file; /* closed if it cannot be read */
	struct elf elf;
	struct debug_file debug;
	uint64_t bias; /* added to a linked address to get the address in the process */
	bool is_program;
	const char *problem; /* why it has no symbols, or NULL */
};

struct image {
	struct arena arena; /* owns everything that the functions below return */
	pid_t process;
	struct loaded_object *objects;
	size_t object_count;
	const struct loaded_object *program;
};

struct match {
	struct symbol symbol; /* with its address in the process */
	const struct loaded_object *object;
};

struct matches {
	struct match *items;
	size_t count;
};

/* `entry` is the program's entry point, and `machine` an EM_ value. Close it even on failure. */
int image_open(pid_t process, uint64_t entry, uint16_t machine, struct image *image);
/* Finds the functions that best match a name as it is written in the source. */
struct matches image_find(struct image *image, const char *name);
/* Finds the symbols of any kind that have exactly this name. */
struct matches image_find_exactly(struct image *image, const char *name);
/* Always fails. The message says why image_find() probably found nothing, and suggests names. */
int image_explain_absence(struct image *image, const char *name);
void image_close(struct image *image);
