#include "translate/runtime/counting/functions.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <time.h>

#include "base/search.h"
#include "translate/exec.h"
#include "translate/runtime/code/cache.h"
#include "translate/runtime/proc_maps.h"
#include "translate/runtime/support.h"

/*
 * If the stack pointer drops by more than this, assume that the thread switched to another
 * coroutine. This is only for coroutines' stacks, whose bounds are unknown.
 */
enum { LARGEST_FRAME = 4096 };

static struct call_hook hooks[MOST_HOOKS];
static size_t hook_count;
uint64_t program_entry;
bool has_new_code = true;

static size_t hooks_before(uint64_t address)
{
	return COUNT_LEADING(i, hook_count, hooks[i].address < address);
}

size_t hooks_within(struct range range, const struct call_hook **first)
{
	const size_t before = hooks_before(range.start);

	*first = hooks + before;
	return hooks_before(range.end) - before;
}

void functions_forget_hooks(uint64_t start, uint64_t end)
{
	const size_t first = hooks_before(start), after = hooks_before(end);

	memmove(hooks + first, hooks + after, (hook_count - after) * sizeof *hooks);
	hook_count -= after - first;
}

static void add_hook(struct call_hook added)
{
	const size_t before = hooks_before(added.address), after = hook_count - before;
	struct call_hook *hook = hooks + before;

	if (!after || hook->address != added.address) {
		if (hook_count++ == MOST_HOOKS)
			fail("the names of --function match too many symbols");
		memmove(hook + 1, hook, after * sizeof *hook);
		*hook = (struct call_hook){.address = added.address};
	}
	if (added.entered & ~hook->entered || added.resolved & ~hook->resolved ||
	    added.switches_stack > hook->switches_stack)
		cache_invalidate(added.address, added.address + 1);
	hook->entered |= added.entered;
	hook->resolved |= added.resolved;
	hook->switches_stack |= added.switches_stack;
}

static void wake_pcount(void)
{
	shared->wakeups++;
	SYSTEM_CALL(futex, &shared->wakeups, FUTEX_WAKE, 1);
}

/* Returns false if pcount has ended, as it does before a daemon that the command left. */
static bool wait_for_pcount(struct thread *thread, uint64_t entry)
{
	const struct timespec patience = {.tv_nsec = 100 * NS_PER_MS};
	struct slot_calls *calls = &thread->calls;

	calls->program_entry = entry;
	calls->is_waiting = true;
	wake_pcount();
	while (calls->is_waiting) {
		struct flock range = {.l_type = F_WRLCK, .l_start = LISTENER_LOCK, .l_len = 1};

		SYSTEM_CALL(fcntl, thread->process->shared_fd, F_GETLK, &range);
		if (range.l_type == F_UNLCK || thread->slot_index == NO_SLOT)
			return false;
		SYSTEM_CALL(futex, &calls->is_waiting, FUTEX_WAIT, true, &patience);
	}
	return true;
}

void functions_update_hooks(void)
{
	struct thread *thread = current_thread();

	if (!has_new_code || thread->slot_index == NO_SLOT)
		return;
	has_new_code = false;
	if (wait_for_pcount(thread, program_entry))
		for (size_t i = 0; i < thread->calls.hook_count; i++)
			add_hook(thread->calls.hooks[i]);
}

/* The first thread's stack grows up to its limit. Another's is the mapping that it began on. */
static void find_own_stack(struct thread *thread)
{
	const uint64_t far_from_other_mappings = 1ULL << 40;
	struct mapping mapping;
	struct rlimit limit = {0};

	if (!find_mapping(thread->first_stack - 1, &mapping)) {
		thread->own_stack = (struct range){1, 1}; /* empty, and not looked for again */
		return;
	}
	thread->own_stack = mapping.range;
	if (starts_with(mapping.path, "[stack]") && !SYSTEM_CALL(getrlimit, RLIMIT_STACK, &limit))
		thread->own_stack.start =
			mapping.range.end - MIN(limit.rlim_cur, far_from_other_mappings);
}

void functions_watch_stack(struct thread *thread)
{
	struct range unwatched = {0, thread->resolver_stack ?: UINT64_MAX};

	if (thread->is_on_altstack)
		unwatched = thread->altstack;
	for (uint64_t set = thread->calls.inside; set; set &= set - 1) {
		const uint64_t caller = thread->caller_stacks[__builtin_ctzll(set)];

		if (caller > unwatched.start)
			unwatched.end = MIN(unwatched.end, caller);
	}
	if (thread->calls.inside && !thread->is_on_altstack)
		unwatched.start = range_has(thread->own_stack, unwatched.end)
		                          ? thread->own_stack.start
		                          : thread->deepest_stack - LARGEST_FRAME;
	thread->unwatched_stack = unwatched.start;
	thread->unwatched_size = unwatched.end - unwatched.start;
}

void functions_enter(struct thread *thread, uint64_t functions)
{
	struct slot_calls *calls = &thread->calls;

	if (!thread->own_stack.end)
		find_own_stack(thread);
	thread->deepest_stack = thread->registers[RSP];

	const uint64_t start_ns = now_ns();

	for (uint64_t set = functions & ~calls->inside; set; set &= set - 1) {
		const int function = __builtin_ctzll(set);

		thread->caller_stacks[function] = thread->registers[RSP] + sizeof(uint64_t);
		calls->open[function] = (struct open_call){.start_ns = start_ns};
		add_event_counters(&calls->open[function].counts, &thread->slot, -1);
	}
	calls->inside |= functions;
	functions_watch_stack(thread);
}

void functions_enter_resolver(struct thread *thread, uint64_t functions)
{
	thread->resolver_stack = thread->registers[RSP] + sizeof(uint64_t);
	thread->resolved = functions;
	functions_watch_stack(thread);
}

static void end_call(struct thread *thread, unsigned function, enum call_ending ending,
                     uint64_t end_ns)
{
	struct slot_calls *calls = &thread->calls;
	struct translator_call *call = &calls->ring[calls->written % CALL_RING];

	if (calls->written - calls->read >= CALL_RING && !wait_for_pcount(thread, 0))
		calls->read = calls->written;
	read_call(&thread->slot, calls, function, end_ns, call);
	call->ending = ending;
	calls->inside &= ~(1ULL << function);
	if (++calls->written % (CALL_RING / 2) == 0)
		wake_pcount();
}

void functions_unwind(struct thread *thread)
{
	const uint64_t stack = thread->registers[RSP];

	if (thread->resolver_stack && thread->resolver_stack <= stack) {
		thread->resolver_stack = 0;
		lock();
		add_hook((struct call_hook){.address = thread->registers[RAX],
		                            .entered = thread->resolved});
		unlock();
	}
	for (uint64_t set = thread->calls.inside; set; set &= set - 1) {
		const unsigned function = (unsigned)__builtin_ctzll(set);
		const uint64_t caller = thread->caller_stacks[function];
		const bool is_own = range_has(thread->own_stack, caller);

		/* A signal handler on another stack has not left the call. */
		if (thread->is_on_altstack && !range_has(thread->altstack, caller))
			continue;
		if (is_own ? !range_has(thread->own_stack, stack)
		           : stack > caller + MOST_POPPED_BYTES ||
		                     stack + 2 * LARGEST_FRAME < thread->deepest_stack)
			end_call(thread, function, CALL_END_MISSED, now_ns());
		else if (stack >= caller)
			end_call(thread, function, CALL_RETURNED, now_ns());
	}
	thread->deepest_stack = MIN(thread->deepest_stack, stack);
	functions_watch_stack(thread);
}

void functions_abandon(struct thread *thread, enum call_ending ending, uint64_t end_ns)
{
	while (thread->calls.inside)
		end_call(thread, (unsigned)__builtin_ctzll(thread->calls.inside), ending, end_ns);
	thread->resolver_stack = 0;
	functions_watch_stack(thread);
}
