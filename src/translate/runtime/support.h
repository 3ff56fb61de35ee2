/* What the runtime has in place of libc: memory, one lock, and a way to fail. */
#pragma once

#include <string.h>

#include "base/macros.h"
#include "translate/message.h"
#include "translate/runtime/thread.h"
#include "translate/system_call.h"

/* Zeroed memory, which costs nothing until it is touched. */
void *reserve_memory(size_t size);

/* Of CLOCK_MONOTONIC. */
uint64_t now_ns(void);

/* Guards the cache, the mappings, the signal actions and the list of threads. */
void lock(void);
void unlock(void);

/* Leaves a message for pcount, with the file and offset of that address, and kills the process. */
_Noreturn void fail_at(const char *cause, uint64_t address);
_Noreturn void fail(const char *cause);

#define ASSERT(condition) ((condition) ? (void)0 : fail("the translator failed: " #condition))

/* Copies a string from the program. Returns false if it faults or is too long. */
bool copy_string(char *to, uint64_t from, size_t size);
bool starts_with(const char *text, const char *prefix);

static inline uint64_t page_start(uint64_t address)
{
	return address & -(uint64_t)PAGE_BYTES;
}

static inline uint64_t page_end(uint64_t address)
{
	return page_start(address + PAGE_BYTES - 1);
}
