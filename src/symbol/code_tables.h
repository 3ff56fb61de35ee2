/* The tables of one ELF file that give the function at an address, and how to find its caller. */
#pragma once

#include <sys/types.h>

#include "symbol/unwind/frame.h"

struct code_tables;

struct code_description {
	const char *symbol; /* NULL if there is none; it lasts until the tables are closed */
	uint64_t start;     /* of the function; 0 if it is not known */
	bool is_plt_entry;
	struct elf_range expressions; /* that the rules refer to, for frame_unwind() */
	struct frame_rules rules;
};

/* `elf` must outlast the result, and may be empty. `path` is the file's as `process` sees it. */
struct code_tables *code_tables_open(const struct elf *elf, pid_t process, const char *path);
/* Takes a linked address. It is slow, so keep the result. */
struct code_description code_tables_describe(struct code_tables *tables, uint64_t address);
/*
 * Looks in .gnu_debugdata for a function that had no symbol. Returns NULL if it is not there.
 * Call it only when no command runs, since it starts xz.
 */
const char *code_tables_packed_symbol(struct code_tables *tables, uint64_t start);
/* Accepts NULL. */
void code_tables_close(struct code_tables *tables);
