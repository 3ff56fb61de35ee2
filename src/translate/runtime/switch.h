/* The code in switch.S, and the functions that it calls. */
#pragma once

#include <signal.h>

#include "translate/runtime/thread.h"

/* Saves the program's state, calls dispatch(), restores the state, and jumps to thread->next. */
extern const char enter_runtime[];
/* From here to `syscall_done`, the saved state is the program's, and a signal can be delivered. */
extern const char leaving[], leaving_unblocked[];
/* Two values for thread->next: one raises SIGSEGV, and one makes the program's system call. */
extern const char raise_fault[], make_syscall[], syscall_done[];
extern const char signal_entry[], sigreturn_done[];
/* A fault at the first goes on at the second. */
extern const char copying[], copy_failed[];

/* Enters the runtime on that thread's stack, to go on at thread->pc. */
_Noreturn void start_thread(struct thread *thread);
/* Makes the program's system call. The child calls clone_child() on the stack of `child`. */
long clone_to(const uint64_t *registers, struct thread *child);
/* Clears the flag once it needs the stack no longer. */
_Noreturn void exit_thread(long status, atomic_bool *is_used);
_Noreturn void sigreturn_from(uint64_t stack);
/* Copies to or from the program's memory. Returns false if that faults. */
bool copy_safely(void *to, const void *from, size_t size);

_Noreturn void start_process(uint64_t *stack);
void dispatch(struct thread *thread);
_Noreturn void clone_child(struct thread *child);
/* Returns whether the program's handler is to run now. */
bool on_signal(int number, siginfo_t *info, ucontext_t *context);
