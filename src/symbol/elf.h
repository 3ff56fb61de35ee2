/* The symbols of a 64-bit ELF file. Nothing in the file is trusted, and nothing is copied. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_INDIRECT, /* the address is of a function that returns the real one's */
	SYMBOL_VARIABLE,
};

struct symbol {
	const char *name;
	uint64_t address; /* as linked */
	enum symbol_kind kind;
};

struct symbol_table {
	const uint8_t *entries;
	size_t count;
	const char *names; /* ends in a NUL */
	size_t names_size;
};

struct elf {
	const uint8_t *segments, *sections;
	size_t segment_count, section_count;
	struct symbol_table symbols;
	bool is_stripped; /* then it has only the symbols that it exports */
};

int elf_parse(const uint8_t *bytes, size_t size, uint16_t machine, struct elf *elf);
/* False for an entry that defines neither a function nor a variable. */
bool elf_symbol(const struct elf *elf, size_t index, struct symbol *symbol);
/* What to add to linked addresses, if `size` bytes of code from `offset` are mapped at `start`. */
int elf_load_bias(const struct elf *elf, uint64_t start, uint64_t offset, uint64_t size,
                  uint64_t *bias);
