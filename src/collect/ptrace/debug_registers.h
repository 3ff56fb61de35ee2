/* The processor's own breakpoints: few, but each thread has its own, and they change no code. */
#pragma once

#include "collect/ptrace/tracee.h"

enum { DEBUG_REGISTERS = 4 };

/* The thread stops before it runs addresses[i], for each bit i of `enabled`. */
int debug_registers_set(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled);
/* Some virtual machines accept them and never stop. `code` is the address of a NOP and a trap. */
bool debug_registers_work(struct remote_thread *remote, uint64_t code);
