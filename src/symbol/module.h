/* A file of code, shared by all processes that map it. Its tables are read on first use. */
#pragma once

#include "base/number_map.h"
#include "symbol/code_tables.h"
#include "symbol/function.h"
#include "symbol/mapped_file.h"
#include "symbol/maps.h"

/* What is known about one address. It is worked out once, and allocated only as long as needed. */
struct code_site {
	const struct function *function;
	uint64_t address; /* as it was linked; 0 if the file cannot be read */
	struct elf_range expressions;
	struct frame_rules rules;
};

struct module {
	struct function_pool *pool;
	const char *path, *name;
	pid_t process; /* one that maps it, and may see other folders than pcount does */
	struct mapped_file file;
	struct elf elf; /* empty if the file cannot be read */

	/* These three are the file's, from when it was opened. */
	uint64_t inode;
	size_t size;
	struct timespec modified;
	bool is_released;
	bool keeps_file_busy; /* the mapped file keeps the command from unmounting or freeing it */

	struct code_tables *tables; /* NULL until they are needed */
	/* These are filled in after the run. */
	const char *distinct_name;
	struct dwarf *dwarf;
	bool has_opened_lines, is_weighed;
	double share; /* of the samples */

	struct number_map sites;     /* by offset in the file */
	struct number_map functions; /* by linked address; 0 for all code of unknown extent */
};

/* module_file.c */

/* The module lives in the pool's arena, but must be closed before that is freed. */
struct module *module_new(struct function_pool *pool, const char *path);
/* Maps the very file that the process has mapped, if that can still be reached. */
void module_open_file(struct module *module, pid_t process, const struct code_mapping *mapping);
/* Whether the file was rewritten in place since it was opened. */
bool module_is_outdated(const struct module *module);
/* Lets go of the file, and keeps the names found so far. No process may map it after that. */
void module_release_file(struct module *module);
/* Opens the debug information once, from the same file again if that was released. */
void module_open_lines(struct module *module);
void module_close(struct module *module);

/* module.c */

const struct code_site *module_site(struct module *module, uint64_t offset);
/* Gives identities to the functions seen so far that share a symbol, as static ones in C can. */
void module_find_namesakes(struct module *module);
