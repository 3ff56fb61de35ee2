/* ptrace operations on one stopped thread. Each fails with -ESRCH if the thread was just killed. */
#pragma once

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/types.h>

#include "collect/ptrace/isa.h"

struct registers {
	uint64_t at[MAX_REGISTERS];
};

/* The raw system call, since libc wrappers differ. Returns -errno and sets no error message. */
int tracee_request(int request, pid_t thread, uint64_t address, uint64_t data);

/* Fails with -ENOEXEC for a program of another instruction set. */
int tracee_get_registers(pid_t thread, struct registers *registers);
int tracee_set_registers(pid_t thread, const struct registers *registers);
int tracee_read(pid_t thread, uint64_t address, void *bytes, size_t size);
int tracee_read_word(pid_t thread, uint64_t address, uint64_t *word);
/* This can also write to read-only mappings, such as code. */
int tracee_write(pid_t thread, uint64_t address, const void *bytes, size_t size);
/* At a function's entry, gets the return address and the caller's stack pointer. */
int tracee_return_point(pid_t thread, const struct registers *registers, uint64_t *address,
                        uint64_t *sp);

/* An entry of the auxiliary vector, as getauxval() gives it; 0 if it cannot be read. */
uint64_t tracee_auxval(pid_t thread, uint64_t type);

/* The arguments of a fork, vfork or clone call. Those that the call does not give are 0. */
struct clone_call {
	uint64_t flags, stack_top, stack_size;
	uint64_t parent_tid; /* the address at which the new task's ID is stored */
};

/* Call at the parent's PTRACE_EVENT_CLONE, _FORK or _VFORK. */
int tracee_read_clone_call(pid_t thread, struct clone_call *call);
/* Whether the thread hit a trap, but stopped for another reason before SIGTRAP was delivered. */
bool tracee_has_trap_pending(pid_t thread);

/*
 * A thread borrowed to run code that pcount injects. remote_begin() saves its registers and blocks
 * its signals, and remote_end() restores both.
 */
struct remote_thread {
	pid_t thread;
	struct registers registers; /* as saved */
	uint64_t signal_mask;
	bool got_sigstop;
	/*
	 * Calibration needs injected stops to cost the thread as much as real ones. The tracer
	 * therefore either sleeps until SIGCHLD, as the main loop does, or spins, so that the
	 * thread has no sleeper to wake.
	 */
	int sigchld_fd;
	bool stays_awake;
};

int remote_begin(struct remote_thread *remote, pid_t thread);
/* Runs from `registers` until a trap, or for one step, and updates `registers`. */
int remote_run(struct remote_thread *remote, struct registers *registers, bool one_step);
int remote_syscall(struct remote_thread *remote, long number, const uint64_t arguments[6],
                   uint64_t *result);
/* The function returns to `trap`, which must be the address of a trap instruction. */
int remote_call(struct remote_thread *remote, uint64_t function, uint64_t argument, uint64_t trap,
                uint64_t *result);
void remote_end(const struct remote_thread *remote);

/* Hardware breakpoints are few, but they are per thread and leave the code unchanged. */
enum { DEBUG_REGISTERS = 4 };

/* Sets a hardware breakpoint at addresses[i] for each bit i of `enabled`. */
int debug_registers_set(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled);
/*
 * Tests them, because some virtual machines accept hardware breakpoints that never fire. `code` is
 * the address of a NOP followed by a trap.
 */
bool debug_registers_work(struct remote_thread *remote, uint64_t code);
