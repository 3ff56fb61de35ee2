/* Turns the program's code into units of the cache. The caller holds the lock. */
#pragma once

#include "translate/runtime/code/cache.h"

/* Writes the code that all units share into an empty cache. */
void translate_init(void);
/* Empties the cache. */
void translate_afresh(void);
/* Finds or makes that entry. Returns NULL, with the address that faults, if there is no code. */
struct entry *translate(uint64_t address, enum arrival arrival, uint64_t function,
                        uint64_t *fault_address);
void reset_returns(struct thread *thread);
