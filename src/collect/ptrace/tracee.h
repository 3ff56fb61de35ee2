/* The ptrace calls on one stopped thread. Each fails with -ESRCH if it has just been killed. */
#pragma once

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/types.h>

#include "collect/ptrace/isa.h"

struct registers {
	uint64_t at[MAX_REGISTERS];
};

/* The bare system call, whose wrapper differs between C libraries; -errno, and no message. */
int tracee_request(int request, pid_t thread, uint64_t address, uint64_t data);

/* Fails with -ENOEXEC for a program of another instruction set. */
int tracee_get_registers(pid_t thread, struct registers *registers);
int tracee_set_registers(pid_t thread, const struct registers *registers);
int tracee_read(pid_t thread, uint64_t address, void *bytes, size_t size);
int tracee_read_word(pid_t thread, uint64_t address, uint64_t *word);
/* Also where the program itself may not write. */
int tracee_write(pid_t thread, uint64_t address, const void *bytes, size_t size);
/* Just after a call: where it returns to, and the caller's stack pointer. */
int tracee_return_point(pid_t thread, const struct registers *registers, uint64_t *address,
                        uint64_t *sp);
/* Whether the thread has hit a trap and stopped for something else before it could say so. */
bool tracee_has_trap_pending(pid_t thread);

/* Running pcount's own code in a thread, which gets no signals meanwhile and is then as it was. */
struct remote_thread {
	pid_t thread;
	struct registers registers; /* its own */
	uint64_t signal_mask;
	bool was_told_to_stop;
	/* So that its stops cost the thread what real ones do, it waits as the main loop does: */
	int pending;      /* asleep, until a SIGCHLD comes here */
	bool stays_awake; /* or busy, so that the thread has nobody to wake */
};

int remote_begin(struct remote_thread *remote, pid_t thread);
/* Runs from these registers to a trap, or for one step, and gives the registers then. */
int remote_run(struct remote_thread *remote, struct registers *registers, bool one_step);
int remote_syscall(struct remote_thread *remote, long number, const uint64_t arguments[6],
                   uint64_t *result);
/* `trap` is the address of one, for the function to return to. */
int remote_call(struct remote_thread *remote, uint64_t function, uint64_t argument, uint64_t trap,
                uint64_t *result);
void remote_end(const struct remote_thread *remote);
