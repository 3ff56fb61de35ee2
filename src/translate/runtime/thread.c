/* Starts and ends the threads and processes of the command. */
#include "translate/runtime/thread.h"

#include <asm/prctl.h>
#include <sched.h>
#include <sys/mman.h>

#include "translate/runtime/code/translate.h"
#include "translate/runtime/counting/counts.h"
#include "translate/runtime/counting/paths.h"
#include "translate/runtime/counting/slots.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"
#include "translate/runtime/syscalls.h"

/* Each signal that is deferred puts a frame on it, which can take 11 KiB. */
enum { STACK_BYTES = 256 << 10 };

#define CLONE_RESETS_HANDLERS 0x100000000 /* CLONE_CLEAR_SIGHAND */

/* The start of clone3's struct clone_args. */
struct clone_arguments {
	uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size;
};

struct shared_header *shared;
struct thread *threads;
char program_path[sizeof threads->slot.program];

struct thread *thread_make(void)
{
	struct thread *thread = threads;

	while (thread && thread->is_used)
		thread = thread->next_thread;
	if (!thread) {
		const size_t size = shared->counts_paths        ? sizeof *thread
		                    : shared->follows_functions ? offsetof(struct thread, paths)
		                                                : offsetof(struct thread, calls);
		char *stack = reserve_memory(STACK_BYTES + size);

		thread = (struct thread *)(stack + STACK_BYTES);
		thread->self = thread;
		thread->next_thread = threads;
		threads = thread;
	}
	thread->is_used = true;
	thread->is_vfork_child = thread->has_deferred_signal = false;
	thread->is_on_altstack = thread->was_on_altstack = false;
	thread->top_frame = NULL;
	reset_returns(thread);
	return thread;
}

void thread_adopt(struct thread *thread)
{
	SYSTEM_CALL(arch_prctl, ARCH_SET_GS, thread);
}

void free_exec_room(struct thread *thread)
{
	if (thread->exec_room)
		SYSTEM_CALL(munmap, thread->exec_room, thread->exec_room_size);
	thread->exec_room = NULL;
}

static bool read_clone_arguments(const uint64_t *registers, struct clone_arguments *arguments)
{
	*arguments = (struct clone_arguments){0};
	switch ((int)registers[RAX]) {
	case SYS_vfork:
		arguments->flags = CLONE_VM | CLONE_VFORK;
		return true;
	case SYS_clone:
		arguments->flags = (uint32_t)registers[RDI];
		arguments->stack = registers[RSI];
		return true;
	case SYS_clone3:
		return copy_safely(arguments, (const void *)registers[RDI], sizeof *arguments);
	default:
		return true;
	}
}

static void begin_process(struct thread *child)
{
	struct process *process = child->process;

	process->parent = process->id;
	process->id = (int32_t)SYSTEM_CALL(getpid);
	process->serial = ++shared->last_process_serial;
	process->is_traced = false;
	if (child->clone_flags & CLONE_RESETS_HANDLERS)
		signals_init(process);
}

void clone_child(struct thread *child)
{
	if (child->clone_flags & CLONE_VM) {
		thread_adopt(child);
	} else {
		/* Only this thread came along, and it holds the lock. */
		for (struct thread *thread = threads; thread; thread = thread->next_thread) {
			thread->is_used = thread == child;
			thread->is_in_cache = thread->uses_lock = false;
		}
		unlock();
		if (shared->counts_paths)
			paths_inherit(child, child);
	}
	if (!(child->clone_flags & CLONE_THREAD))
		begin_process(child);
	task_begin(child);
	child->registers[RAX] = 0;
	child->registers[RSP] = child->first_stack;
	child->own_stack = (struct range){0};
	child->has_deferred_signal = child->is_paused = false;
	child->paused = (struct translator_counts){0};
	add_event_counters(&child->paused, &child->slot, 1);
	start_thread(child);
}

/* The child gets a copy of the program's state, and of the process if it is no thread. */
static struct thread *make_child(const struct thread *parent, uint64_t flags)
{
	struct thread *child = thread_make();

	memcpy(child->registers, parent->registers, sizeof child->registers);
	child->flags = parent->flags;
	child->pc = parent->pc;
	child->deferred = parent->deferred;
	child->is_vfork_child = flags & CLONE_VFORK;
	child->process = parent->process;
	if (!(flags & CLONE_THREAD)) {
		slots_release(child, parent->process);
		child->own_process = *parent->process;
		child->process = &child->own_process;
	}
	return child;
}

long thread_clone(struct thread *thread)
{
	struct clone_arguments arguments;

	if (!read_clone_arguments(thread->registers, &arguments))
		return -EFAULT;

	const bool shares_memory = arguments.flags & CLONE_VM;

	defer_signals(thread);
	lock();

	struct thread *child = shares_memory ? make_child(thread, arguments.flags) : thread;

	child->clone_flags = arguments.flags;
	child->first_stack =
		arguments.stack ? arguments.stack + arguments.stack_size : thread->registers[RSP];
	if (shares_memory)
		unlock();
	if (shared->counts_paths && shares_memory && !arguments.stack)
		paths_inherit(child, thread);

	const long result = clone_to(thread->registers, child);

	if (!shares_memory) {
		unlock();
	} else if (result < 0 || arguments.flags & CLONE_VFORK) {
		/* The lock would stay taken, and what it guards may be half changed. */
		if (child->uses_lock)
			fail("a child of vfork was killed while the translator worked in its "
			     "parent's memory");
		free_exec_room(child);
		child->is_in_cache = false;
		child->is_used = false;
	}
	return result;
}

void thread_exit(struct thread *thread, long status)
{
	task_end(thread);
	/* The parent of a vfork child frees it. */
	exit_thread(status, thread->is_vfork_child ? &thread->is_in_cache : &thread->is_used);
}

void process_exit(struct thread *thread, long status)
{
	for (struct thread *other = threads; other; other = other->next_thread)
		if (other->is_used && other->slot_owner == thread->process->serial)
			task_end(other);
	for (;;)
		SYSTEM_CALL(exit_group, status);
}
