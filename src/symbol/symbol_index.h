/* The functions of a file or of the kernel, sorted by address. */
#pragma once

#include "base/arena.h"
#include "symbol/elf.h"

struct indexed_symbol {
	uint64_t start;
	uint32_t size; /* 0 if it is not known */
	uint32_t name; /* an offset into the index's names */
};

struct symbol_index {
	struct indexed_symbol *symbols;
	size_t count;
	const char *names;
};

/* The names stay in the file, and are not read until they are looked up. */
struct symbol_index symbol_index_of_elf(struct arena *arena, const struct elf *elf);
void symbol_index_sort(struct symbol_index *index);
/*
 * Returns the last symbol that starts at or before the address, which it need not reach, or NULL.
 * Among aliases it picks the name that a programmer would write: malloc, and not __libc_malloc.
 */
const struct indexed_symbol *symbol_index_before(const struct symbol_index *index,
                                                 uint64_t address);
