/* Knows which addresses hold code, and drops the translations of code that goes or changes. */
#pragma once

#include <linux/limits.h>

#include "translate/runtime/thread.h"

struct code_range {
	uint64_t end;     /* 0 if the address is not executable */
	bool is_writable; /* it can change with no system call, here or through another mapping */
};

/* For these, the caller holds the lock. */
struct code_range code_at(uint64_t address);
void mappings_protect(uint64_t start, uint64_t end, long protection);
/* The mappings that this code makes go low, like those of the runtime's own loader. */
void mappings_set_interpreter(uint64_t start, uint64_t end);
bool is_in_interpreter(uint64_t address);

/*
 * Tries the first 2 GiB first. There the cache reaches a library's data with the same instructions
 * as the library does, and a return address fits an immediate.
 */
long map_low(uint64_t size, long protection, long flags, long fd, long offset);
/* mmap, munmap, mprotect, pkey_mprotect, mremap, madvise and shmat. */
long mappings_syscall(const struct thread *thread);

struct file_mapping {
	uint64_t start, end, offset;
	char path[PATH_MAX]; /* empty for anonymous memory */
};

/* Reads /proc/self/maps, so it is slow. */
bool find_file_mapping(uint64_t address, struct file_mapping *mapping);
