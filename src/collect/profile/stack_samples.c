#include "collect/profile/stack_samples.h"

#include <stdlib.h>
#include <sys/uio.h>

#include "collect/tasks/records.h"
#include "sys/clock.h"
#include "sys/files.h"

/*
 * A record cannot hold more stack, and a compiler needs this much. A sample always takes it all in
 * its ring, but the kernel copies only what the stack has.
 */
enum { STACK_BYTES = 63 << 10 };
/* The first words of a sample. */
enum { SAMPLE_IDS, SAMPLE_TIME, SAMPLE_ID, SAMPLE_REST };
/* Stacks are read from /proc for waits of this length, and for so many threads at a time. */
enum { LONG_WAIT_MS = 10, MOST_READ_AT_ONCE = 256 };

struct parsed_sample {
	uint64_t period;
	const uint64_t *callchain; /* its length, and then its entries */
	struct user_sample user;   /* with the size that was reserved for the stack */
};

/* The kernel follows the frame pointers too, for where pcount's own unwinding ends. */
void stack_samples_prepare(struct perf_event_attr *attr, bool at_switch)
{
	rings_prepare(attr);
	attr->sample_type |= PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN;
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	/* Every switch happens in the scheduler, so only the user's frames tell anything. */
	attr->exclude_callchain_kernel = at_switch || attr->exclude_kernel;
	if (!unwind_register_mask())
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = unwind_register_mask();
	attr->sample_stack_user = STACK_BYTES;
}

uint64_t sample_id(const struct record *sample)
{
	return sample->words[SAMPLE_ID];
}

static struct parsed_sample parse(const struct sampler *sampler, const struct record *record)
{
	const uint64_t *next = record->words + SAMPLE_REST;
	struct parsed_sample sample = {.user.time_ns = record->time_ns};

	sample.period = sampler->period ?: *next++;
	sample.callchain = next;
	next += 1 + *next;
	if (!unwind_register_mask())
		return sample;
	sample.user.abi = *next++;
	sample.user.registers = next;
	if (sample.user.abi != PERF_SAMPLE_REGS_ABI_NONE)
		next += __builtin_popcountll(unwind_register_mask());
	sample.user.stack_size = *next;
	sample.user.stack = next + 1;
	return sample;
}

static size_t stack_offset(const struct record *record, const struct user_sample *user)
{
	return (size_t)((const char *)user->stack - (const char *)record->header);
}

/* The stack comes last, but for the word that says how much of it was filled. */
size_t sample_used_size(const struct sampler *sampler, const struct record *sample)
{
	const struct user_sample user = parse(sampler, sample).user;

	if (!user.stack_size)
		return sample->header->size;
	return stack_offset(sample, &user) + ((const uint64_t *)user.stack)[user.stack_size / 8];
}

static void add_count(struct stack_samples *all, struct log_entry entry)
{
	address_tree_count(all->tree, entry.node, entry.count, entry.weight);
	sample_log_add(&all->log, entry);
}

static void add_blocked_time(void *context, struct followed_thread *thread, uint32_t stack,
                             uint64_t ns)
{
	struct stack_samples *all = context;

	if (!all->on_cpus)
		add_count(all, (struct log_entry){thread->since_ns, (double)ns, thread,
		                                  stack ?: address_tree_unsampled(all->tree),
		                                  (uint32_t)all->tree->event_count, 0});
}

void stack_samples_init(struct stack_samples *all, size_t event_count, struct kallsyms *kallsyms)
{
	all->tree = address_tree_new(event_count, kallsyms);
	all->log = sample_log_make(&all->arena, event_count + 1);
	all->threads.on_blocked = add_blocked_time;
	all->threads.context = all;
}

void stack_samples_attach(struct stack_samples *all, const struct target *target,
                          const struct sites *sites)
{
	const struct strings entries = target->kind == TARGET_CPUS
	                                       ? sys_list(&all->arena, LIVE_ROOT, "/proc")
	                                       : (struct strings){0};

	for (size_t i = 0; i < entries.count; i++) {
		const long process = strtol(entries.items[i], NULL, 10);

		if (process > 0)
			processes_read_maps(all->tree->processes, (pid_t)process);
	}
	for (size_t i = 0; i < target->attached_count; i++)
		processes_read_maps(all->tree->processes, tgid_of(target->attached[i].id));
	for (size_t i = 0; target->kind == TARGET_TASKS && i < sites->pid_count; i++)
		thread_states_attach(&all->threads,
		                     (struct task_ids){tgid_of(sites->pids[i]), sites->pids[i]});
	all->on_cpus = target->kind == TARGET_CPUS;
}

static struct call_stack empty_stack(struct stack_samples *all)
{
	memset(all->sites, 0, sizeof all->sites);
	return (struct call_stack){all->functions, LENGTH(all->functions), 0, STACK_COMPLETE,
	                           all->sites};
}

/* The node at which the stack ends, or 0 if it is empty. */
static uint32_t add_stack(struct stack_samples *all, const struct call_stack *stack)
{
	if (!stack->count)
		return 0;
	all->samples++;
	all->truncated += stack->end != STACK_COMPLETE;
	return address_tree_add_stack(all->tree, stack);
}

/* The file is "running", or ends with the stack pointer and the program counter. */
static void read_blocked_stack(struct stack_samples *all, struct followed_thread *thread)
{
	SCRATCH_ARENA(scratch);
	const char *line = sys_read(&scratch, LIVE_ROOT, "/proc/%d/syscall", thread->ids.thread);
	const struct strings words = strings_split(&scratch, line ?: "", ' ');
	struct call_stack stack = empty_stack(all);

	if (words.count > 2) {
		const uint64_t sp = strtoull(words.items[words.count - 2], NULL, 16);
		const uint64_t pc = strtoull(words.items[words.count - 1], NULL, 16);
		const struct iovec copy = {arena_alloc(&scratch, 1, STACK_BYTES), STACK_BYTES};
		const struct iovec original = {(void *)(uintptr_t)sp, STACK_BYTES};
		const ssize_t size =
			process_vm_readv(thread->ids.thread, &copy, 1, &original, 1, 0);

		if (pc)
			processes_unwind_from(
				all->tree->processes, thread->ids.process, pc,
				(struct elf_range){copy.iov_base, (size_t)MAX(size, 0), sp},
				&stack);
	}
	thread->stack = add_stack(all, &stack);
	thread->stack_read_ns = monotonic_ns();
}

/*
 * A wait has no sample if it began before pcount attached or while the samples at switches paused,
 * or if those need privilege. Before counting begins, every blocked thread is read.
 */
static void read_blocked_stacks(struct stack_samples *all, uint64_t counted_ns)
{
	size_t left = counted_ns ? MOST_READ_AT_ONCE : SIZE_MAX;

	for (size_t i = 0; left && i < all->threads.count; i++) {
		struct followed_thread *thread = all->threads.all[i];

		if (!thread->has_ended && thread->state == THREAD_BLOCKED && !thread->stack &&
		    !thread->stack_read_ns &&
		    (!counted_ns ||
		     thread->since_ns < counted_ns - MIN(counted_ns, LONG_WAIT_MS * NS_PER_MS))) {
			read_blocked_stack(all, thread);
			left--;
		}
	}
}

/* A return address may lie just past the end of the caller, so the byte before it is looked up. */
static void add_callchain(struct processes *processes, pid_t process, struct parsed_sample *sample,
                          struct call_stack *stack)
{
	const uint64_t *callchain = sample->callchain;
	uint64_t context = PERF_CONTEXT_KERNEL, back = 0;

	for (size_t i = 1; i <= *callchain && stack->count < stack->capacity; i++) {
		const uint64_t address = callchain[i];

		if (address == PERF_CONTEXT_USER && unwind_register_mask()) {
			sample->user.chain = &callchain[i + 1];
			sample->user.chain_length = *callchain - i;
			return;
		}
		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == PERF_CONTEXT_KERNEL)
			stack->functions[stack->count++] =
				processes_kernel_function(processes, address - back);
		else if (context == PERF_CONTEXT_USER)
			stack->functions[stack->count++] =
				processes_user_function(processes, process, address - back);
		back = address < PERF_CONTEXT_MAX;
	}
}

static uint32_t unwind(struct stack_samples *all, const struct record *record,
                       struct parsed_sample *sample)
{
	struct call_stack stack = empty_stack(all);

	add_callchain(all->tree->processes, record->task.process, sample, &stack);
	if (sample->user.abi != PERF_SAMPLE_REGS_ABI_NONE) {
		sample->user.stack_size =
			record->header->size - stack_offset(record, &sample->user);
		processes_unwind(all->tree->processes, record->task.process, &sample->user, &stack);
	}
	return add_stack(all, &stack);
}

/* A thread that holds a stack must have a count there, or pruning would not tell where it went. */
static void prune(struct stack_samples *all)
{
	struct address_tree *tree = all->tree;
	SCRATCH_ARENA(scratch);

	if (tree->stacks.node_count < tree->most_nodes)
		return;
	for (size_t i = 0; i < all->threads.count; i++)
		if (all->threads.all[i]->stack)
			stack_tree_counts(&tree->stacks, all->threads.all[i]->stack);

	const uint32_t *moved = address_tree_prune(tree, &scratch);

	for (size_t i = 0; i < all->threads.count; i++)
		all->threads.all[i]->stack = moved[all->threads.all[i]->stack];
	for (size_t i = 0; i < all->log.entry_count; i++)
		all->log.entries[i].node = moved[all->log.entries[i].node];
}

static void add_sample(struct stack_samples *all, const struct record *record, uint64_t counted_ns)
{
	const struct sampler *sampler = record->owner;
	struct parsed_sample sample = parse(sampler, record);
	struct followed_thread *thread = thread_states_find(&all->threads, record->task.thread);

	if (!thread && sampler->whole_cpu)
		return;
	if (!thread) {
		/* No record has told of it, so its state is not known and it gets no times. */
		thread = thread_states_attach(&all->threads, record->task);
		thread->since_ns = UINT64_MAX;
	}
	prune(all);

	const uint32_t node = unwind(all, record, &sample);

	if (sampler->at_switch)
		thread->stack = node;
	if (node && sampler->event != NO_INDEX)
		add_count(all,
		          (struct log_entry){counted_ns, sampler->weight * (double)sample.period,
		                             thread, node, (uint32_t)sampler->event, 0});
}

void stack_samples_consume(void *context, const struct record *record, uint64_t counted_ns)
{
	struct stack_samples *all = context;

	if (record->type == PERF_RECORD_SAMPLE) {
		add_sample(all, record, counted_ns);
	} else if (record->type == RECORD_CLOCK_PERIOD) {
		all->threads.clock_period_ns = record->tag;
	} else if (record->type == RECORD_READ_BLOCKED_STACKS) {
		prune(all);
		read_blocked_stacks(all, counted_ns);
	} else {
		if (record->type != PERF_RECORD_SWITCH && record->type != RECORD_THREAD_READING)
			processes_apply(all->tree->processes, record->header);
		thread_states_apply(&all->threads, record, counted_ns);
	}
}

void stack_samples_free(struct stack_samples *all)
{
	thread_states_free(&all->threads);
	address_tree_free(all->tree);
	arena_free(&all->arena);
	all->tree = NULL;
}
