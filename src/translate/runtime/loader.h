/* Maps a program or its interpreter, as the kernel would have. */
#pragma once

#include "translate/exec.h"

struct image {
	struct elf_headers headers;
	uint64_t bias; /* what is added to the addresses in the file */
	uint64_t program_headers;
	bool has_executable_stack;
};

/* Closes the descriptor. The caller holds the lock. */
void load_image(int fd, struct image *image);
/* The kernel has mapped the vDSO already. This makes its code known. */
void add_vdso(uint64_t start);
