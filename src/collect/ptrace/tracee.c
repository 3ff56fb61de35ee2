/* Reads and writes a stopped thread's registers and memory, and runs injected code in it. */
#include "collect/ptrace/tracee.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

enum { WORD = sizeof(uint64_t), RED_ZONE = 128, STACK_ALIGNMENT = 16 };

int tracee_request(int request, pid_t thread, uint64_t address, uint64_t data)
{
	const long outcome = syscall(SYS_ptrace, (long)request, (long)thread, address, data);

	return outcome < 0 ? negative_errno() : (int)outcome;
}

int tracee_get_registers(pid_t thread, struct registers *registers)
{
	struct iovec all = {registers, sizeof *registers};

	if (tracee_request(PTRACE_GETREGSET, thread, NT_PRSTATUS, (uintptr_t)&all) < 0)
		return FAIL_ERRNO("cannot read the registers of thread %d", thread);
	if (all.iov_len != ISA.register_count * WORD)
		return FAIL(ENOEXEC, "only 64-bit programs for x86 and Arm can be traced");
	return 0;
}

int tracee_set_registers(pid_t thread, const struct registers *registers)
{
	const struct iovec all = {(void *)registers, ISA.register_count * WORD};

	if (tracee_request(PTRACE_SETREGSET, thread, NT_PRSTATUS, (uintptr_t)&all) < 0)
		return FAIL_ERRNO("cannot set the registers of thread %d", thread);
	return 0;
}

static int fail_memory(pid_t thread, uint64_t address)
{
	return FAIL_ERRNO("cannot access the memory of thread %d at 0x%" PRIx64
	                  " (ptrace cannot if the program is unreadable or not dumpable)",
	                  thread, address);
}

int tracee_read_word(pid_t thread, uint64_t address, uint64_t *word)
{
	if (tracee_request(PTRACE_PEEKDATA, thread, address, (uintptr_t)word) < 0)
		return fail_memory(thread, address);
	return 0;
}

/* Reads and writes use aligned words, so that they never touch the page after the last byte. */
int tracee_read(pid_t thread, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const size_t skip = (address + done) % WORD;
		uint64_t word = 0;

		part = MIN(WORD - skip, size - done);
		TRY(tracee_read_word(thread, address + done - skip, &word));
		memcpy((char *)bytes + done, (char *)&word + skip, part);
	}
	return 0;
}

int tracee_write(pid_t thread, uint64_t address, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const size_t skip = (address + done) % WORD;
		uint64_t word = 0;

		part = MIN(WORD - skip, size - done);
		if (part < WORD)
			TRY(tracee_read_word(thread, address + done - skip, &word));
		memcpy((char *)&word + skip, (const char *)bytes + done, part);
		if (tracee_request(PTRACE_POKEDATA, thread, address + done - skip, word) < 0)
			return fail_memory(thread, address);
	}
	return 0;
}

int tracee_return_point(pid_t thread, const struct registers *registers, uint64_t *address,
                        uint64_t *sp)
{
	*sp = registers->at[ISA.sp];
	if (ISA.link != ISA_NO_REGISTER) {
		*address = registers->at[ISA.link];
		return 0;
	}
	*sp += WORD;
	return tracee_read_word(thread, *sp - WORD, address);
}

uint64_t tracee_auxval(pid_t thread, uint64_t type)
{
	Elf64_auxv_t items[64] = {0};
	char path[sizeof "/proc/4294967295/auxv"];

	snprintf(path, sizeof path, "/proc/%d/auxv", thread);

	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const bool has_items = fd >= 0 && read(fd, items, sizeof items) > 0;

	if (fd >= 0)
		close(fd);
	for (size_t i = 0; has_items && i < LENGTH(items); i++)
		if (items[i].a_type == type)
			return items[i].a_un.a_val;
	return 0;
}

int tracee_read_clone_call(pid_t thread, struct clone_call *call)
{
	enum { SYSCALL_CLONE3 = 435, SYSCALL_X86_VFORK = 58 };
	struct registers registers;
	struct {
		uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size;
	} args = {0};

	*call = (struct clone_call){0};
	TRY(tracee_get_registers(thread, &registers));

	const uint64_t number = registers.at[ISA.orig_syscall_number];
	const uint64_t first = registers.at[ISA.arguments[0]];

	if (number == SYSCALL_CLONE3) {
		TRY(tracee_read(thread, first, &args, sizeof args));
		*call = (struct clone_call){args.flags, args.stack + args.stack_size,
		                            args.stack_size, args.parent_tid};
	} else if (number == SYS_clone) {
		*call = (struct clone_call){.flags = first,
		                            .stack_top = registers.at[ISA.arguments[1]],
		                            .parent_tid = registers.at[ISA.arguments[2]]};
	} else if (number == SYSCALL_X86_VFORK) {
		call->flags = CLONE_VM;
	}
	return 0;
}

bool tracee_has_trap_pending(pid_t thread)
{
	struct {
		uint64_t offset;
		uint32_t flags;
		int32_t count;
	} one = {.count = 1};
	siginfo_t info = {0};

	for (; tracee_request(PTRACE_PEEKSIGINFO, thread, (uintptr_t)&one, (uintptr_t)&info) > 0;
	     one.offset++)
		if (info.si_signo == SIGTRAP && info.si_code > 0)
			return true;
	return false;
}

int remote_begin(struct remote_thread *remote, pid_t thread)
{
	/* SIGTRAP stays unblocked, or the kernel would reset its handler at the first trap. */
	const uint64_t all_but_traps = ~(1ULL << (SIGTRAP - 1));
	sigset_t child;

	*remote = (struct remote_thread){.thread = thread};
	TRY(tracee_get_registers(thread, &remote->registers));
	if (tracee_request(PTRACE_GETSIGMASK, thread, WORD, (uintptr_t)&remote->signal_mask) < 0 ||
	    tracee_request(PTRACE_SETSIGMASK, thread, WORD, (uintptr_t)&all_but_traps) < 0)
		return FAIL_ERRNO("cannot block the signals of thread %d", thread);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	remote->sigchld_fd = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	return 0;
}

static void discard_sigchld(const struct remote_thread *remote)
{
	struct signalfd_siginfo info;

	while (read(remote->sigchld_fd, &info, sizeof info) > 0)
		continue;
}

/* Returns the stop's signal and ptrace event. If the thread exits, the main loop reaps it. */
static int await_stop(const struct remote_thread *remote)
{
	const int options = WEXITED | WSTOPPED | WNOWAIT | WNOHANG | __WALL;
	siginfo_t info = {0};

	while (!waitid(P_PID, (id_t)remote->thread, &info, options) && !info.si_pid) {
		if (remote->stays_awake || remote->sigchld_fd < 0)
			sched_yield();
		else
			poll(&(struct pollfd){remote->sigchld_fd, POLLIN, 0}, 1, -1);
		discard_sigchld(remote);
	}
	if (info.si_code != CLD_TRAPPED || info.si_status >> 8 == PTRACE_EVENT_EXIT)
		return FAIL(ESRCH, "thread %d has ended", remote->thread);
	return info.si_status;
}

int remote_run(struct remote_thread *remote, struct registers *registers, bool one_step)
{
	TRY(tracee_set_registers(remote->thread, registers));
	for (;;) {
		discard_sigchld(remote);
		tracee_request(one_step ? PTRACE_SINGLESTEP : PTRACE_CONT, remote->thread, 0, 0);

		const int stop = await_stop(remote);

		TRY(stop);
		if (stop == SIGTRAP)
			return tracee_get_registers(remote->thread, registers);
		if (stop != SIGSTOP && stop >> 8 != PTRACE_EVENT_STOP)
			return FAIL(EFAULT, "%s while preparing the program", strsignal(stop));
		/* Otherwise it is the PTRACE_EVENT_STOP that reports a SIGCONT. */
		remote->got_sigstop = stop == SIGSTOP;
	}
}

/* Overwrites the code at the thread's PC for a moment, so no other thread may be running. */
int remote_syscall(struct remote_thread *remote, long number, const uint64_t arguments[6],
                   uint64_t *result)
{
	struct registers registers = remote->registers;
	const uint64_t pc = registers.at[ISA.pc];
	uint8_t original[2 * MAX_TRAP_BYTES];

	registers.at[ISA.syscall_number] = (uint64_t)number;
	for (size_t i = 0; i < LENGTH(ISA.arguments); i++)
		registers.at[ISA.arguments[i]] = arguments[i];
	TRY(tracee_read(remote->thread, pc, original, sizeof original));
	TRY(tracee_write(remote->thread, pc, ISA.syscall.bytes, ISA.syscall.size));
	TRY(tracee_write(remote->thread, pc + ISA.syscall.size, ISA.trap.bytes, ISA.trap.size));

	const int outcome = remote_run(remote, &registers, false);

	*result = registers.at[ISA.result];
	TRY(tracee_write(remote->thread, pc, original, sizeof original));
	return outcome;
}

int remote_call(struct remote_thread *remote, uint64_t function, uint64_t argument, uint64_t trap,
                uint64_t *result)
{
	struct registers registers = remote->registers;
	uint64_t *sp = &registers.at[ISA.sp];

	*sp = (*sp - RED_ZONE) / STACK_ALIGNMENT * STACK_ALIGNMENT;
	registers.at[ISA.pc] = function;
	registers.at[ISA.arguments[0]] = argument;
	if (ISA.link != ISA_NO_REGISTER)
		registers.at[ISA.link] = trap;
	else
		TRY(tracee_write(remote->thread, *sp -= WORD, &trap, WORD));
	TRY(remote_run(remote, &registers, false));
	if (registers.at[ISA.pc] != trap + ISA.trap_advance)
		return FAIL(EFAULT, "the code that chooses a function's variant hit a breakpoint");
	*result = registers.at[ISA.result];
	return 0;
}

void remote_end(const struct remote_thread *remote)
{
	tracee_set_registers(remote->thread, &remote->registers);
	tracee_request(PTRACE_SETSIGMASK, remote->thread, WORD, (uintptr_t)&remote->signal_mask);
	if (remote->got_sigstop)
		kill(remote->thread, SIGSTOP);
	close(remote->sigchld_fd);
	/* A SIGCHLD for another task may have been discarded, so make the main loop look again. */
	raise(SIGCHLD);
}

static int set_on_x86(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled)
{
	enum { DR0 = 848, DR7 = DR0 + 7 * sizeof(uint64_t) }; /* offsets in struct user */
	uint64_t control = 0;

	for (size_t i = 0; i < count; i++) {
		if (!(enabled >> i & 1))
			continue;
		TRY(tracee_request(PTRACE_POKEUSER, thread, DR0 + i * sizeof control,
		                   addresses[i]));
		control |= 1ULL << 2 * i;
	}
	return tracee_request(PTRACE_POKEUSER, thread, DR7, control);
}

static int set_on_arm(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled)
{
	enum { FOUR_BYTES_IN_USER_MODE = 0xf << 5 | 2 << 1 };
	struct {
		uint64_t info;
		struct {
			uint64_t address, control;
		} at[DEBUG_REGISTERS];
	} state = {0};
	const struct iovec used = {&state, sizeof state.info + count * sizeof *state.at};

	for (size_t i = 0; i < count; i++) {
		state.at[i].address = addresses[i];
		state.at[i].control = FOUR_BYTES_IN_USER_MODE | (enabled >> i & 1);
	}
	return tracee_request(PTRACE_SETREGSET, thread, NT_ARM_HW_BREAK, (uintptr_t)&used);
}

int debug_registers_set(pid_t thread, const uint64_t *addresses, size_t count, unsigned enabled)
{
	return (ISA.elf_machine == EM_X86_64 ? set_on_x86 : set_on_arm)(thread, addresses, count,
	                                                                enabled);
}

bool debug_registers_work(struct remote_thread *remote, uint64_t code)
{
	struct registers registers = remote->registers;

	registers.at[ISA.pc] = code;

	const bool stopped = !debug_registers_set(remote->thread, &code, 1, 1) &&
	                     !remote_run(remote, &registers, false) && registers.at[ISA.pc] == code;

	debug_registers_set(remote->thread, &code, 1, 0);
	return stopped;
}
