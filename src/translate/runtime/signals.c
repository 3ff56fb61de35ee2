#include "translate/runtime/signals.h"

#include <time.h>

#include "translate/runtime/code/recover.h"
#include "translate/runtime/counting/counts.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"

enum { MASK_BYTES = sizeof(uint64_t), FIRST_REALTIME_SIGNAL = 32, HAS_RESTORER = 0x04000000 };

/* Where a signal's context keeps each register. */
static const uint8_t context_index[REGISTERS] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static const uint64_t all_signals = UINT64_MAX;

static uint64_t bit_of(int number)
{
	return 1ULL << (number - 1);
}

static uint64_t *mask_of(ucontext_t *context)
{
	return (uint64_t *)&context->uc_sigmask;
}

/* The runtime handles these even if the program does not, so that a crash has exact counts. */
static bool is_fault_signal(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP;
}

static bool has_handler(const struct signal_action *action)
{
	return action->handler > (uint64_t)SIG_IGN;
}

/* Gives the kernel what stands for the program's action. signal_delivered() does the reset. */
static long install(int number, struct signal_action action)
{
	if (action.handler == (uint64_t)SIG_DFL && is_fault_signal(number))
		action = (struct signal_action){(uint64_t)signal_entry, HAS_RESTORER, 0,
		                                all_signals};
	if (has_handler(&action)) {
		action.handler = (uint64_t)signal_entry;
		action.flags = (action.flags | SA_SIGINFO) & ~(uint64_t)SA_RESETHAND;
	}
	return SYSTEM_CALL(rt_sigaction, number, &action, 0, MASK_BYTES);
}

void signals_init(struct process *process)
{
	for (int number = 1; number <= SIGNALS; number++) {
		SYSTEM_CALL(rt_sigaction, number, 0, &process->actions[number], MASK_BYTES);
		if (is_fault_signal(number))
			install(number, process->actions[number]);
	}
}

long signals_sigaction(struct thread *thread, int number, uint64_t action, uint64_t old_action)
{
	struct signal_action new = {0};

	if (number < 1 || number > SIGNALS)
		return -EINVAL;
	if (action && !copy_safely(&new, (const void *)action, sizeof new))
		return -EFAULT;
	new.mask &= ~(bit_of(SIGKILL) | bit_of(SIGSTOP));
	lock();

	struct signal_action *kept = &thread->process->actions[number];
	const struct signal_action old = *kept;

	/* It is stored first, since a signal may come as soon as it is installed. */
	if (action)
		*kept = new;

	const long error = action ? install(number, new) : 0;

	if (error)
		*kept = old;
	unlock();
	if (!error && old_action && !copy_safely((void *)old_action, &old, sizeof old))
		return -EFAULT;
	return error;
}

void defer_signals(struct thread *thread)
{
	SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, &all_signals, &thread->old_mask, MASK_BYTES);
	thread->deferred |= ~thread->old_mask;
}

void signals_left_altstack(struct thread *thread)
{
	thread->deferred |= ~thread->old_mask;
	thread->is_on_altstack = range_has(thread->altstack, thread->registers[RSP]);
}

void signal_delivered(struct thread *thread, int number)
{
	struct signal_action *action = &thread->process->actions[number];

	if (!(action->flags & SA_RESETHAND))
		return;
	lock();
	action->handler = (uint64_t)SIG_DFL;
	install(number, *action);
	unlock();
}

void signals_sigreturn(struct thread *thread)
{
	ucontext_t *context = (ucontext_t *)thread->registers[RSP];
	greg_t *saved = context->uc_mcontext.gregs;

	thread->pc = (uint64_t)saved[REG_RIP];
	thread->sigreturn_mask = *mask_of(context);
	thread->is_on_altstack = range_has(thread->altstack, (uint64_t)saved[REG_RSP]);
	saved[REG_RIP] = (greg_t)sigreturn_done;
	sigreturn_from((uint64_t)context);
}

/* Queues the signal for this thread once more, ahead of any others with its number. */
static void send_again(int number, const siginfo_t *info)
{
	const long process = SYSTEM_CALL(getpid), thread = SYSTEM_CALL(gettid);
	const uint64_t wanted = bit_of(number);
	const struct timespec no_wait = {0};
	siginfo_t other = {.si_code = SI_QUEUE, .si_errno = INT32_MIN};

	SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, &all_signals, 0, MASK_BYTES);

	/* A marker goes first. Those that are before it are then moved to the end. */
	const bool has_marker = number >= FIRST_REALTIME_SIGNAL &&
	                        !SYSTEM_CALL(rt_tgsigqueueinfo, process, thread, number, &other);

	SYSTEM_CALL(rt_tgsigqueueinfo, process, thread, number, info);
	while (has_marker &&
	       SYSTEM_CALL(rt_sigtimedwait, &wanted, &other, &no_wait, MASK_BYTES) == number &&
	       other.si_errno != INT32_MIN)
		SYSTEM_CALL(rt_tgsigqueueinfo, process, thread, number, &other);
}

static void read_context(struct thread *thread, const greg_t *saved)
{
	for (size_t i = 0; i < REGISTERS; i++)
		thread->registers[i] = (uint64_t)saved[context_index[i]];
	thread->flags = (uint64_t)saved[REG_EFL];
}

/* Makes the fault of raise_fault look like one on fetching an instruction. */
static void describe_fetch_fault(const struct thread *thread, siginfo_t *info, greg_t *saved)
{
	enum { PAGE_FAULT = 14, WAS_PRESENT = 0x01, USER_FETCH = 0x14 };
	uint8_t residence;
	const bool is_mapped =
		!SYSTEM_CALL(mincore, page_start(thread->fault_address), 1, &residence);

	info->si_code = is_mapped ? SEGV_ACCERR : SEGV_MAPERR;
	info->si_addr = (void *)thread->fault_address;
	saved[REG_TRAPNO] = PAGE_FAULT;
	saved[REG_ERR] = USER_FETCH | (is_mapped ? WAS_PRESENT : 0);
	saved[REG_CR2] = (greg_t)thread->fault_address;
}

/* The thread was leaving the runtime, so its saved state is the program's. */
static void recover_while_leaving(struct thread *thread, ucontext_t *context)
{
	const greg_t *saved = context->uc_mcontext.gregs;
	const char *code = (const char *)saved[REG_RIP];

	if (code < leaving_unblocked)
		*mask_of(context) &= ~thread->deferred;
	if (code == syscall_done) {
		read_context(thread, saved);
		thread->registers[RCX] = thread->pc;
	} else if (thread->next == (uint64_t)make_syscall) {
		/* If the kernel is restarting the call, it has run once, and counts twice. */
		if (code != make_syscall || saved[REG_RCX] != (greg_t)syscall_done)
			uncount_syscall(thread);
		thread->pc -= SYSCALL_BYTES;
	}
}

/* Rewrites the frame as the program would have got it. */
static void recover_frame(struct thread *thread, siginfo_t *info, ucontext_t *context,
                          bool is_fault)
{
	greg_t *saved = context->uc_mcontext.gregs;
	const uint64_t code = (uint64_t)saved[REG_RIP];
	const struct unit *unit = cache_unit_at(code);

	if (unit) {
		read_context(thread, saved);
		recover_state(thread, unit, code);
	} else {
		recover_while_leaving(thread, context);
	}
	for (size_t i = 0; i < REGISTERS; i++)
		saved[context_index[i]] = (greg_t)thread->registers[i];
	saved[REG_EFL] = (greg_t)thread->flags;
	saved[REG_RIP] = (greg_t)thread->pc;
	if (is_fault && code == (uint64_t)raise_fault)
		describe_fetch_fault(thread, info, saved);
	else if (is_fault && (uint64_t)info->si_addr == code)
		info->si_addr = (void *)thread->pc;
}

static void on_signal_in_runtime(int number, const siginfo_t *info, ucontext_t *context,
                                 bool is_fault)
{
	struct thread *thread = current_thread();
	greg_t *code = &context->uc_mcontext.gregs[REG_RIP];

	if (is_fault && *code == (greg_t)copying) {
		*code = (greg_t)copy_failed;
	} else if (is_fault && number == SIGSYS) {
		fail("the command's seccomp filter traps a system call that the translator makes");
	} else if (is_fault) {
		fail_at("the translator crashed", (uint64_t)*code);
	} else {
		send_again(number, info);
		*mask_of(context) |= bit_of(number);
		thread->deferred |= bit_of(number);
		thread->has_deferred_signal = true;
	}
}

bool on_signal(int number, siginfo_t *info, ucontext_t *context)
{
	struct thread *thread = current_thread();
	const char *code = (const char *)context->uc_mcontext.gregs[REG_RIP];
	const bool is_fault = (is_fault_signal(number) || number == SIGSYS) && info->si_code > 0;
	const struct signal_action action = thread->process->actions[number];

	if (!cache_unit_at((uint64_t)code) && (code < leaving || code > syscall_done)) {
		on_signal_in_runtime(number, info, context, is_fault);
		return false;
	}
	if (!has_handler(&action)) {
		/* The kernel does the rest. A core dump then shows the program's own state. */
		if (is_fault)
			recover_frame(thread, info, context, true);
		SYSTEM_CALL(rt_sigaction, number, &action, 0, MASK_BYTES);
		send_again(number, info);
		return false;
	}
	recover_frame(thread, info, context, is_fault);
	thread->deferred &= ~(action.mask | (action.flags & SA_NODEFER ? 0 : bit_of(number)));
	thread->has_deferred_signal = false;
	thread->altstack.start = (uint64_t)context->uc_stack.ss_sp;
	thread->altstack.end = thread->altstack.start + context->uc_stack.ss_size;
	thread->is_on_altstack = range_has(thread->altstack, (uint64_t)context);
	thread->pc = action.handler;
	return true;
}
