/* Reads a 64-bit ELF file in place. Every offset is checked before it is used. */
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

/* A part of the file. It is empty if the file has no such part. */
struct elf_range {
	const uint8_t *bytes;
	size_t size;
	uint64_t address; /* as linked */
};

struct elf {
	const uint8_t *bytes, *segments, *sections;
	size_t size, segment_count, section_count;
	size_t section_names; /* the index of their section */
	uint16_t machine;
	uint64_t entry;
	struct symbol_table symbols;
	bool is_stripped; /* if so, `symbols` is .dynsym and not .symtab */
};

/* After a failure, `elf` still describes the parts that came before the damage. */
int elf_parse(const uint8_t *bytes, size_t size, uint16_t machine, struct elf *elf);
/* Returns false for an entry that defines neither a function nor a variable. */
bool elf_symbol(const struct elf *elf, size_t index, struct symbol *symbol);
/* Works out the load bias, given that `size` bytes of code from `offset` are mapped at `start`. */
int elf_load_bias(const struct elf *elf, uint64_t start, uint64_t offset, uint64_t size,
                  uint64_t *bias);
/* Returns false if no segment loads this offset of the file. */
bool elf_address_of(const struct elf *elf, uint64_t offset, uint64_t *address);

struct elf_range elf_section(const struct elf *elf, const char *name);
bool elf_section_is_compressed(const struct elf *elf, const char *name);
bool elf_has_dwarf(const struct elf *elf);
/* The first segment of a PT_ type. */
struct elf_range elf_segment(const struct elf *elf, uint32_t type);
/* The bytes from an address to the end of its segment. */
struct elf_range elf_bytes_at(const struct elf *elf, uint64_t address);
struct elf_range elf_build_id(const struct elf *elf);
/* Whether Go's toolchain built it, even if it is stripped. */
bool elf_is_go(const struct elf *elf);

/* What the loader writes to a slot of the global offset table. */
struct got_target {
	const char *name;  /* NULL if an IFUNC of the same file chooses it */
	uint64_t resolver; /* the address of that IFUNC */
};

/* The pointer at an address, as linked. Some linkers leave it for the loader to fill in. */
uint64_t elf_pointer_at(const struct elf *elf, uint64_t address);
bool elf_got_target(const struct elf *elf, uint64_t slot, struct got_target *target);
