/* Recognises the stubs of the procedure linkage table (PLT), which have no symbols. */
#pragma once

#include "symbol/elf.h"

struct plt_entry {
	uint64_t start;
	int32_t pushed;  /* the bytes on the stack below the return address */
	bool has_target; /* the code that binds a function lazily has none */
	struct got_target target;
};

/* Returns false unless the address is in a stub whose use of the stack is known. */
bool plt_find(const struct elf *elf, uint64_t address, struct plt_entry *entry);
