/* Knows which addresses hold code, and drops the translations of code that goes or changes. */
#pragma once

#include "translate/runtime/thread.h"

struct code_range {
	uint64_t end;     /* 0 if the address is not executable */
	bool is_writable; /* it can change with no system call, here or through another mapping */
};

/* The dynamic loader. The mappings that it makes go low, like those of the runtime's own loader. */
extern struct range interpreter;

/* For these four, the caller holds the lock. */
struct code_range code_at(uint64_t address);
void mappings_protect(uint64_t start, uint64_t end, long protection);
/* Until it is unmapped, this memory can change whatever its protection. */
void mappings_mark_shared(struct range range);
void drop_translations(uint64_t start, uint64_t end);

/*
 * Tries the first 2 GiB first. There the cache reaches a library's data with the same instructions
 * as the library does, and a return address fits an immediate.
 */
long map_low(uint64_t size, long protection, long flags, long fd, long offset);
/* mmap, munmap, mprotect, pkey_mprotect, mremap, madvise and shmat. `a` has the arguments. */
long mappings_syscall(uint64_t pc, long number, long *a);
