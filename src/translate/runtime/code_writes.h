/*
 * Notices when the process changes code that is not writable: through /proc/self/mem, or through
 * the file that the code is privately mapped from.
 */
#pragma once

#include "translate/runtime/thread.h"

/* Call with the lock when a file has been mapped. */
void follow_file_mapping(int fd, long protection, bool is_shared);
/* Call before a write. Returns true if the descriptor is that of a /proc/PID/mem. */
bool prepare_for_write(const struct thread *thread, uint32_t fd);
/* Makes a call of the write family on /proc/PID/mem. `a` has the arguments. */
long write_to_memory(long number, const long *a);
/* These descriptors are about to be closed or replaced. */
void forget_descriptors(uint32_t first, uint32_t last);
