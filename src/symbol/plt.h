/* Recognises the stubs of the procedure linkage table (PLT), which have no symbols. */
#pragma once

#include "symbol/elf.h"

struct plt_entry {
	uint64_t start;
	struct got_target target;
};

/* Returns false unless the address is in a stub whose target is known. */
bool plt_find(const struct elf *elf, uint64_t address, struct plt_entry *entry);
