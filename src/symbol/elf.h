/* Reads the symbols of a 64-bit ELF file in place. Every offset is checked before it is used. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_INDIRECT, /* an IFUNC: the address is that of its resolver */
	SYMBOL_VARIABLE,
};

struct symbol {
	const char *name;
	uint64_t address; /* as linked */
	enum symbol_kind kind;
	uint64_t size; /* 0 if it is not known */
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
	bool is_stripped; /* if so, `symbols` is .dynsym and not .symtab */
};

int elf_parse(const uint8_t *bytes, size_t size, uint16_t machine, struct elf *elf);
/* Returns false for an entry that defines neither a function nor a variable. */
bool elf_symbol(const struct elf *elf, size_t index, struct symbol *symbol);
/* Works out the load bias, given that `size` bytes of code from `offset` are mapped at `start`. */
int elf_load_bias(const struct elf *elf, uint64_t start, uint64_t offset, uint64_t size,
                  uint64_t *bias);
