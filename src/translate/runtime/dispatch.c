/* Does what a thread left the cache for, and finds the code that it goes on with. */
#include "translate/request.h"
#include "translate/runtime/code/recover.h"
#include "translate/runtime/code/translate.h"
#include "translate/runtime/counting/counts.h"
#include "translate/runtime/counting/functions.h"
#include "translate/runtime/counting/paths.h"
#include "translate/runtime/cpuid.h"
#include "translate/runtime/mappings.h"
#include "translate/runtime/signals.h"
#include "translate/runtime/support.h"
#include "translate/runtime/switch.h"
#include "translate/runtime/syscalls.h"

/* The link that a thread came through. It is gone if the cache has been flushed since. */
struct departure {
	struct link *link;
	uint32_t generation;
};

static void set_in_cache(struct thread *thread, bool is_in_cache)
{
	atomic_store_explicit(&thread->is_in_cache, is_in_cache, memory_order_release);
}

/* Translates the code at thread->pc if need be, and lets the same branch go straight there. */
static void resume_translating(struct thread *thread, enum arrival arrival, struct departure from)
{
	lock();

	const bool has_link = from.link && from.generation == cache.generation;
	const uint64_t function = has_link ? cache.units[from.link->unit].function : 0;
	struct entry *entry = translate(thread->pc, arrival, function, &thread->fault_address);

	if (entry && has_link && from.generation == cache.generation)
		cache_connect(from.link, entry);
	if (entry && arrival >= BY_CALL)
		entry = translate(thread->pc, BY_JUMP, function, &thread->fault_address);
	thread->next = entry ? entry->code : (uint64_t)raise_fault;
	set_in_cache(thread, entry);
	unlock();
}

/* It takes no lock if the code is there. A flush waits for the thread once the flag is set. */
static void resume(struct thread *thread)
{
	thread->is_in_cache = true;

	const struct entry *entry = cache_find(thread->pc, BY_JUMP);

	if (entry) {
		thread->next = entry->code;
		return;
	}
	set_in_cache(thread, false);
	resume_translating(thread, BY_JUMP, (struct departure){0});
}

static void show_fixed_cpuid(uint64_t *registers)
{
	const struct cpuid_result result =
		fixed_cpuid(shared->level, (uint32_t)registers[RAX], (uint32_t)registers[RCX]);

	registers[RAX] = result.eax;
	registers[RBX] = result.ebx;
	registers[RCX] = result.ecx;
	registers[RDX] = result.edx;
}

static void answer_request(struct thread *thread)
{
	const uint64_t request = thread->registers[RAX];
	struct translator_counts counts = {0};

	if (!counts_by_event) {
		lock();
		if (!counts_by_event)
			translate_afresh();
		counts_by_event = true;
		unlock();
	}
	/* While it is paused, `paused` holds the counts at the pause, negated. */
	if (thread->is_paused != (request == TRANSLATOR_PAUSE)) {
		thread->is_paused = !thread->is_paused;
		add_event_counters(&thread->paused, &thread->slot, thread->is_paused ? -1 : 1);
	}
	if (request == TRANSLATOR_PAUSE && thread->registers[RDI]) {
		translator_counts_add(&counts, &thread->paused, -1);
		*(struct translator_counts *)thread->registers[RDI] = counts;
	}
	thread->registers[RAX] = 0;
}

/* Returns only if the code has changed since it was found to be untranslatable. */
static void refuse_instruction(uint64_t address)
{
	const size_t size = MIN(code_at(address).end - address, LONGEST_INSTRUCTION);
	const uint8_t *bytes = (const uint8_t *)address;
	struct instruction instruction;
	char cause[MESSAGE_BYTES];
	struct message text = message_begin(cause, sizeof cause);

	decode_instruction(bytes, size, &instruction);
	if (instruction.kind != INSTRUCTION_UNKNOWN && instruction.kind != INSTRUCTION_UNSUPPORTED)
		return;

	const bool is_known = instruction.kind == INSTRUCTION_UNSUPPORTED;

	message_append(&text,
	               is_known ? "cannot translate the instruction" : "unknown instruction");
	for (size_t i = 0; i < (is_known ? instruction.length : size); i++) {
		message_append(&text, bytes[i] < 16 ? " 0" : " ");
		message_append_number(&text, bytes[i], 16);
	}
	fail_at(cause, address);
}

static void drop_unit(struct departure from, enum link_reason reason)
{
	lock();
	if (from.generation == cache.generation && !cache.units[from.link->unit].is_dead) {
		if (reason == LINK_UNTRANSLATABLE)
			refuse_instruction(from.link->address);
		cache_kill(&cache.units[from.link->unit]);
	}
	unlock();
}

/* Does what made a check of prologue.c fail. */
static void pass_check(struct thread *thread, enum link_reason reason, struct departure from)
{
	const uint64_t functions = thread->registers[RCX];

	restore_saved(thread);
	if (reason == LINK_STALE)
		drop_unit(from, reason);
	else if (reason == LINK_FUNCTION)
		functions_enter(thread, functions);
	else if (reason == LINK_RESOLVER)
		functions_enter_resolver(thread, functions);
	else if (reason == LINK_STACK_SWITCH)
		functions_abandon(thread, CALL_END_MISSED, now_ns());
	else
		follow_unwinding(thread, reason == LINK_STRAY_RETURN);
}

/* This is frequent and takes no lock, so the thread stays in the cache. */
static void prepare_path(struct thread *thread, const struct entry *entry)
{
	restore_saved(thread);
	paths_prepare(thread, entry->block);
	thread->next = entry->code;
}

static void follow_link(struct thread *thread, struct link *link)
{
	const struct departure from = {link, cache.generation};
	const enum link_reason reason = link->reason;

	thread->pc = link->address;
	if (reason == LINK_PATH) {
		prepare_path(thread, &cache.entries[link->entry]);
		return;
	}
	set_in_cache(thread, false);
	switch (reason) {
	case LINK_JUMP:
	case LINK_LOOP:
		resume_translating(thread, (enum arrival)reason, from);
		return;
	case LINK_CALL:
		thread->registers[RSP] += sizeof(uint64_t);
		resume_translating(thread, BY_CALL, from);
		return;
	case LINK_SYSCALL:
		if (handle_syscall(thread))
			break;
		thread->next = (uint64_t)make_syscall;
		return;
	case LINK_CPUID:
		show_fixed_cpuid(thread->registers);
		break;
	case LINK_XGETBV:
		thread->registers[RAX] = fixed_xcr0(shared->level);
		thread->registers[RDX] = 0;
		break;
	case LINK_REQUEST:
		answer_request(thread);
		break;
	case LINK_UNTRANSLATABLE:
		drop_unit(from, reason);
		break;
	default:
		pass_check(thread, reason, from);
	}
	resume(thread);
}

static void follow_altstack(struct thread *thread)
{
	thread->was_on_altstack = thread->is_on_altstack;
	if (shared->follows_functions)
		functions_watch_stack(thread);
	if (shared->counts_paths)
		paths_follow_altstack(thread);
}

void dispatch(struct thread *thread)
{
	if (thread->is_on_altstack && thread->exit != EXIT_RESUME)
		signals_left_altstack(thread);
	if (thread->was_on_altstack != thread->is_on_altstack)
		follow_altstack(thread);
	if (thread->exit > EXIT_INDIRECT_CALL) {
		follow_link(thread, (struct link *)thread->exit);
		return;
	}
	set_in_cache(thread, false);
	switch (thread->exit) {
	case EXIT_INDIRECT_JUMP:
		thread->pc = thread->target;
		follow_unwinding(thread, false);
		resume_translating(thread, BY_INDIRECT_JUMP, (struct departure){0});
		return;
	case EXIT_INDIRECT_CALL:
		thread->pc = thread->target;
		thread->registers[RSP] += sizeof(uint64_t);
		resume_translating(thread, BY_INDIRECT_CALL, (struct departure){0});
		return;
	case EXIT_SYSCALL_DONE:
		thread->registers[RCX] = thread->pc;
		break;
	case EXIT_SIGNAL:
		signal_delivered(thread, (int)thread->registers[RDI]);
		break;
	case EXIT_SIGRETURN:
		thread->deferred &= ~thread->sigreturn_mask;
		break;
	}
	resume(thread);
}
