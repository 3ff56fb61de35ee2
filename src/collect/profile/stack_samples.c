#include "collect/profile/stack_samples.h"

#include <stdlib.h>
#include <sys/uio.h>

#include "counter/rings.h"
#include "sys/clock.h"
#include "sys/files.h"

/*
 * A record cannot hold more stack, and a compiler needs this much. A sample always takes it all in
 * its ring, but the kernel copies only what the stack has.
 */
enum { STACK_BYTES = 63 << 10 };
/* The tree's numbers for functions. A real one has FIRST_FUNCTION plus its index. */
enum { FUNCTION_UNSAMPLED, FUNCTION_TRUNCATED, FIRST_FUNCTION };
/* The first words of a sample. */
enum { SAMPLE_IDS, SAMPLE_TIME, SAMPLE_ID, SAMPLE_REST };
enum { SUM_FIELDS = sizeof(struct sample_sum) / sizeof(double) };

struct parsed_sample {
	const struct sampler *sampler; /* NULL if the id is unknown */
	uint64_t period;
	const uint64_t *callchain; /* its length, and then its entries */
	struct user_sample user;
	size_t size_word; /* the index of the word with the stack's size; 0 if there is none */
};

/* RECORD_BLOCKED_STACK. Its copy ends where the stack does. */
struct blocked_stack {
	struct perf_event_header header;
	pid_t process, thread;
	uint64_t sp, pc, size;
	uint8_t bytes[STACK_BYTES];
};

/* Where pcount cannot unwind, the kernel follows the frame pointers. */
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
	attr->exclude_callchain_user = 1;
}

static struct sample_sum *sums_at(struct stack_samples *all, uint32_t node)
{
	return (struct sample_sum *)stack_tree_counts(&all->stacks, node);
}

static void add_blocked_time(void *context, uint32_t stack, uint64_t ns)
{
	struct stack_samples *all = context;
	const uint32_t node =
		stack ?: stack_tree_callee(&all->stacks, STACK_ROOT, FUNCTION_UNSAMPLED);

	sums_at(all, node)[all->event_count].weight += (double)ns;
}

void stack_samples_init(struct stack_samples *all, size_t event_count, struct kallsyms *kallsyms)
{
	all->event_count = event_count;
	all->switch_event = NO_INDEX;
	all->processes = processes_new(kallsyms);
	all->threads.on_blocked = add_blocked_time;
	all->threads.context = all;
	all->stacks = stack_tree_make(&all->arena, SUM_FIELDS * (event_count + 1));
}

static pid_t process_of(pid_t thread)
{
	return (pid_t)sys_read_labelled(thread, "Tgid:", LIVE_ROOT, "/proc/%d/status", thread);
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
			processes_read_maps(all->processes, (pid_t)process);
	}
	for (size_t i = 0; i < target->attached_count; i++)
		processes_read_maps(all->processes, process_of(target->attached[i].id));
	for (size_t i = 0; target->kind == TARGET_TASKS && i < sites->pid_count; i++)
		thread_states_attach(&all->threads, sites->pids[i]);
}

/* The file is "running", or ends with the stack pointer and the program counter. */
static bool read_blocked_registers(struct blocked_stack *blocked)
{
	struct arena scratch = {0};
	const char *line = sys_read(&scratch, LIVE_ROOT, "/proc/%d/syscall", blocked->thread);
	const struct strings words = strings_split(&scratch, line ?: "", ' ');

	if (words.count > 2) {
		blocked->sp = strtoull(words.items[words.count - 2], NULL, 16);
		blocked->pc = strtoull(words.items[words.count - 1], NULL, 16);
	}
	arena_free(&scratch);
	return blocked->pc;
}

/* The time is taken first, so that if the thread runs meanwhile, its switch cancels this stack. */
void stack_samples_queue_blocked(struct record_queue *queue, pid_t thread)
{
	const uint64_t time_ns = monotonic_ns();
	struct blocked_stack blocked = {.header.type = RECORD_BLOCKED_STACK, .thread = thread};

	if (!read_blocked_registers(&blocked))
		return;

	const struct iovec copy = {blocked.bytes, sizeof blocked.bytes};
	const struct iovec stack = {(void *)(uintptr_t)blocked.sp, sizeof blocked.bytes};
	const ssize_t size = process_vm_readv(thread, &copy, 1, &stack, 1, 0);

	blocked.process = process_of(thread);
	blocked.size = size < 0 ? 0 : (uint64_t)size;
	record_queue_add(queue, &blocked.header,
	                 offsetof(struct blocked_stack, bytes) - sizeof blocked.header +
	                         blocked.size,
	                 time_ns);
}

void stack_samples_add_sampler(struct stack_samples *all, struct sampler sampler)
{
	*ARENA_PUSH(&all->arena, all->samplers, all->sampler_count) = sampler;
	if (sampler.at_switch)
		all->switch_event = sampler.event;
}

static int compare_with_id(const void *id, const void *sampler)
{
	const uint64_t a = *(const uint64_t *)id, b = ((const struct sampler *)sampler)->id;

	return (a > b) - (a < b);
}

static struct parsed_sample parse(const struct stack_samples *all, const uint64_t *words)
{
	const uint64_t *next = words + SAMPLE_REST;
	struct parsed_sample sample = {.sampler = bsearch(words + SAMPLE_ID, all->samplers,
	                                                  all->sampler_count, sizeof *all->samplers,
	                                                  compare_with_id)};

	if (!sample.sampler)
		return sample;
	sample.period = sample.sampler->period ?: *next++;
	sample.callchain = next;
	next += 1 + *next;
	if (!unwind_register_mask())
		return sample;
	sample.user.abi = *next++;
	sample.user.registers = next;
	if (sample.user.abi != PERF_SAMPLE_REGS_ABI_NONE)
		next += __builtin_popcountll(unwind_register_mask());
	sample.size_word = (size_t)(next - words);
	sample.user.stack_size = *next;
	sample.user.stack = next + 1;
	return sample;
}

/* In the copy, the stack's size is dyn_size, and the record ends with the stack. */
const struct sampler *stack_samples_queue(const struct stack_samples *all,
                                          struct record_queue *queue,
                                          const struct perf_event_header *header, uint64_t time_ns)
{
	const uint64_t *words = (const void *)(header + 1);
	const struct parsed_sample sample = parse(all, words);
	const size_t reserved = sample.user.stack_size;

	if (reserved) {
		const size_t used = words[sample.size_word + 1 + reserved / sizeof *words];

		record_queue_add(queue, header, (sample.size_word + 1) * sizeof *words + used,
		                 time_ns)
			->words[sample.size_word] = used;
	} else if (sample.sampler) {
		record_queue_add(queue, header, header->size - sizeof *header, time_ns);
	}
	return sample.sampler;
}

/* A return address may lie just past the end of the caller, so the byte before it is looked up. */
static void add_callchain(struct stack_samples *all, pid_t process, const uint64_t *callchain,
                          struct call_stack *stack)
{
	uint64_t context = PERF_CONTEXT_KERNEL, back = 0;

	for (size_t i = 1; i <= *callchain && stack->count < stack->capacity; i++) {
		const uint64_t address = callchain[i];

		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == PERF_CONTEXT_KERNEL)
			stack->functions[stack->count++] =
				processes_kernel_function(all->processes, address - back);
		else if (context == PERF_CONTEXT_USER)
			stack->functions[stack->count++] =
				processes_user_function(all->processes, process, address - back);
		back = address < PERF_CONTEXT_MAX;
	}
}

static uint32_t number_of(struct stack_samples *all, const struct function *function)
{
	const size_t number = FIRST_FUNCTION + function->index;

	while (all->function_count <= number)
		*ARENA_PUSH(&all->arena, all->functions, all->function_count) = NULL;
	all->functions[number] = function;
	return (uint32_t)number;
}

/* The node at which the stack ends. */
static uint32_t add_stack(struct stack_samples *all, const struct call_stack *stack)
{
	uint32_t node = STACK_ROOT;

	if (!stack->count)
		return stack_tree_callee(&all->stacks, node, FUNCTION_UNSAMPLED);
	all->samples++;
	if (stack->end != STACK_COMPLETE) {
		node = stack_tree_callee(&all->stacks, node, FUNCTION_TRUNCATED);
		all->truncated++;
	}
	for (size_t i = stack->count; i--;)
		node = stack_tree_callee(&all->stacks, node, number_of(all, stack->functions[i]));
	return node;
}

static struct call_stack empty_stack(struct stack_samples *all)
{
	return (struct call_stack){all->frames, LENGTH(all->frames), 0, STACK_COMPLETE};
}

static void add_blocked_stack(struct stack_samples *all, const struct record_copy *record)
{
	struct call_stack stack = empty_stack(all);
	const struct blocked_stack *blocked = (const void *)&record->header;

	processes_unwind_from(all->processes, blocked->process, blocked->pc,
	                      (struct elf_range){blocked->bytes, blocked->size, blocked->sp},
	                      &stack);
	thread_states_set_stack(&all->threads, blocked->thread, add_stack(all, &stack));
}

static void add_sample(struct stack_samples *all, const uint64_t *words)
{
	const struct parsed_sample sample = parse(all, words);
	const struct sampler *sampler = sample.sampler;
	const double weight = sampler->weight * (double)sample.period;
	struct call_stack stack = empty_stack(all);
	struct task_ids ids;

	memcpy(&ids, words + SAMPLE_IDS, sizeof ids);
	add_callchain(all, ids.process, sample.callchain, &stack);
	if (sample.user.abi != PERF_SAMPLE_REGS_ABI_NONE)
		processes_unwind(all->processes, ids.process, &sample.user, &stack);

	const uint32_t node = add_stack(all, &stack);

	if (sampler->at_switch)
		thread_states_set_stack(&all->threads, ids.thread, node);
	if (sampler->event == NO_INDEX || all->stacks.nodes[node].function == FUNCTION_UNSAMPLED)
		return;

	struct sample_sum *sum = &sums_at(all, node)[sampler->event];

	sum->weight += weight;
	sum->squares += weight * weight;
	sum->samples++;
}

void stack_samples_consume(void *context, const struct record_copy *record)
{
	struct stack_samples *all = context;
	const uint32_t type = record->header.type;

	if (type == PERF_RECORD_SAMPLE) {
		add_sample(all, record->words);
	} else if (type == RECORD_BLOCKED_STACK) {
		add_blocked_stack(all, record);
	} else if (type == RECORD_COUNTING_ON || type == RECORD_COUNTING_OFF) {
		thread_states_count(&all->threads, type == RECORD_COUNTING_ON, record->time_ns);
	} else {
		processes_apply(all->processes, &record->header);
		thread_states_apply(&all->threads, record);
	}
}

struct function_label {
	const char *name, *module;
};

/* The state of moving the stacks into a profile. */
struct naming {
	struct stack_samples *all;
	struct profile *profile;
	const struct function_label *names; /* for each number here */
	uint32_t *functions; /* for each number here, 1 + the index in the profile; 0 if not yet */
	uint32_t *nodes;     /* for each node here, the profile's; 0 if not yet */
};

/* Closes the processes' files then, so that they and the profile are never in memory together. */
static const struct function_label *take_names(struct stack_samples *all, size_t count)
{
	struct function_label *names = ARENA_NEW(&all->arena, struct function_label, count);

	names[FUNCTION_UNSAMPLED] = (struct function_label){UNSAMPLED, ""};
	names[FUNCTION_TRUNCATED] = (struct function_label){TRUNCATED, ""};
	for (size_t i = FIRST_FUNCTION; i < count; i++) {
		const struct function *function = all->functions[i];

		if (function)
			names[i] = (struct function_label){
				arena_strdup(&all->arena, function_name(all->processes, function)),
				arena_strdup(&all->arena, function->module)};
	}
	processes_free(all->processes);
	all->processes = NULL;
	return names;
}

static uint32_t named_function(const struct naming *naming, uint32_t number)
{
	const struct function_label *function = &naming->names[number];

	if (!naming->functions[number])
		naming->functions[number] =
			1 + profile_function(naming->profile, function->name, function->module);
	return naming->functions[number] - 1;
}

static uint32_t named_node(const struct naming *naming, uint32_t index)
{
	const struct stack_node *node = &naming->all->stacks.nodes[index];

	if (index != STACK_ROOT && !naming->nodes[index]) {
		const uint32_t caller = named_node(naming, node->caller);

		naming->nodes[index] = stack_tree_callee(&naming->profile->stacks, caller,
		                                         named_function(naming, node->function));
	}
	return naming->nodes[index];
}

/* A C library makes its system calls in helpers that have no symbol, or that many calls share. */
static bool is_libc_helper(const struct function_label *function)
{
	static const char *const helpers[] = {"__syscall_c", "__internal_syscall_c",
	                                      "__futex_abstimed_wait", "__lll_lock_wait"};
	static const char *const libraries[] = {"libc.so", "libc-2.", "libpthread", "ld-musl"};

	for (size_t i = 0; i < LENGTH(helpers); i++)
		if (starts_with(function->name, helpers[i]))
			return true;
	for (size_t i = 0; i < LENGTH(libraries); i++)
		if (starts_with(function->module, libraries[i]))
			return strstr(function->name, function->module);
	return false;
}

/* The function that blocked is the one that called the helpers, such as pthread_cond_wait. */
static uint32_t skip_helpers(const struct naming *naming, uint32_t index)
{
	const struct stack_node *nodes = naming->all->stacks.nodes;
	const char *module = naming->names[nodes[index].function].module;

	for (uint32_t at = index; at != STACK_ROOT; at = nodes[at].caller) {
		const struct function_label *function = &naming->names[nodes[at].function];

		if (strcmp(function->module, module))
			break;
		if (!is_libc_helper(function))
			return at;
	}
	return index;
}

const struct sample_sum *stack_samples_name(struct stack_samples *all, struct profile *profile)
{
	const size_t width = profile->stacks.width,
		     numbers = MAX(all->function_count, FIRST_FUNCTION);
	const struct naming naming = {all, profile, take_names(all, numbers),
	                              ARENA_NEW(&all->arena, uint32_t, numbers),
	                              ARENA_NEW(&all->arena, uint32_t, all->stacks.node_count)};
	struct sample_sum *functions = ARENA_NEW(&all->arena, struct sample_sum, numbers * width);

	named_function(&naming, FUNCTION_UNSAMPLED);
	for (uint32_t i = 1; i < all->stacks.node_count; i++) {
		for (size_t k = 0; all->stacks.nodes[i].counts && k < width; k++) {
			const struct sample_sum *part = &sums_at(all, i)[k];
			const bool at_switch = k == all->event_count || k == all->switch_event;

			if (!(part->weight > 0))
				continue;
			const uint32_t node =
				named_node(&naming, at_switch ? skip_helpers(&naming, i) : i);
			struct sample_sum *sum =
				&functions[profile->stacks.nodes[node].function * width + k];

			stack_tree_counts(&profile->stacks, node)[k] += part->weight;
			sum->weight += part->weight;
			sum->squares += part->squares;
			sum->samples += part->samples;
		}
	}
	return functions;
}

void stack_samples_free(struct stack_samples *all)
{
	thread_states_free(&all->threads);
	processes_free(all->processes);
	arena_free(&all->arena);
	all->processes = NULL;
}
