/* Finds functions by name in a process: in its program and in the libraries loaded so far. */
#pragma once

#include "symbol/elf.h"
#include "symbol/mappings.h"

struct object {
	const char *name; /* without its folder */
	struct elf elf;
	uint64_t bias;
	bool is_program;
	const char *problem; /* why it has no symbols, or NULL */
};

struct image {
	struct arena arena; /* holds all that the calls below return */
	struct mapped_files files;
	struct object *objects; /* one for each file */
	const struct object *program;
};

struct place {
	struct symbol symbol; /* with its address in the process */
	const struct object *object;
};

struct places {
	struct place *items;
	size_t count;
};

/* `entry` is the program's entry point. Close it after a failure too. */
int image_open(pid_t process, uint64_t entry, struct image *image);
/* The functions that a user means by this name. */
struct places image_find(struct image *image, const char *name);
/* The symbols, of any kind, that have just this name. */
struct places image_find_exactly(struct image *image, const char *name);
/* Fails, with the likely reason that image_find() found nothing, and with near matches. */
int image_explain_absence(struct image *image, const char *name);
void image_close(struct image *image);
