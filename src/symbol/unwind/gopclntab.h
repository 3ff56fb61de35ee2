/*
 * Reads the table that the Go runtime keeps for its own tracebacks, from Go 1.18 on. Go code has no
 * .eh_frame, and this table also survives stripping.
 */
#pragma once

#include "symbol/unwind/frame.h"

/* It is empty unless the file has such a table. */
struct gopclntab {
	struct elf_range bytes;
	uint64_t text_start, function_count, instruction_size;
	uint64_t names, pc_tables, functions; /* offsets of its parts */
	size_t flags_field;
};

struct go_function {
	uint64_t start;
	const char *name;
	struct frame_rules rules; /* at the address that was looked up */
};

struct gopclntab gopclntab_open(const struct elf *elf);
bool gopclntab_find(const struct gopclntab *table, uint64_t address, struct go_function *function);
