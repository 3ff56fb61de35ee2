/*
 * Signals. The kernel calls the runtime's handler, with the program's flags, mask and stack. That
 * handler turns the frame's context into the program's own, and runs the program's handler on it.
 *
 * The runtime itself cannot be interrupted so. A signal that comes there is sent again and blocked,
 * and switch.S unblocks it as the thread leaves.
 */
#pragma once

#include "translate/runtime/thread.h"

enum { SYSCALL_BYTES = 2 };

/* Sets the process's actions from those that the kernel has after an exec. */
void signals_init(struct process *process);
/* Blocks all signals until the thread leaves the runtime. */
void defer_signals(struct thread *thread);
/* The first step in the runtime, for a thread that was on its alternate signal stack. */
void signals_left_altstack(struct thread *thread);
/* The program's handler for that signal is about to run. */
void signal_delivered(struct thread *thread, int number);

long signals_sigaction(struct thread *thread, int number, uint64_t action, uint64_t old_action);
_Noreturn void signals_sigreturn(struct thread *thread);
