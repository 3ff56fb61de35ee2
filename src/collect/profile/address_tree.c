#include "collect/profile/address_tree.h"

#include <stdlib.h>

#include "symbol/demangle/demangle.h"
#include "symbol/jit.h"

enum { FRAME_UNSAMPLED, FRAME_TRUNCATED, FIRST_FRAME };
enum { SUM_FIELDS = sizeof(struct sample_sum) / sizeof(double) };
enum { MOST_NODES = 1 << 18 };
/* Pruning keeps the paths that have some share of a count. It lies between these two. */
#define FIRST_LEAST_SHARE 1e-6
#define GREATEST_LEAST_SHARE 0.01
/* A module with this share of the first event gets a note if it lacks lines or names. */
#define NOTABLE_MODULE 0.1
enum { FEWEST_NOTABLE_SAMPLES = 20, FEWEST_SAMPLES_FOR_LINES = 200 };

struct address_tree *address_tree_new(size_t event_count, struct kallsyms *kallsyms)
{
	struct address_tree *tree = allocate_zeroed(1, sizeof *tree);

	tree->processes = processes_new(kallsyms);
	tree->event_count = event_count;
	tree->addresses = ARENA_NEW(&tree->arena, struct code_address, FIRST_FRAME);
	tree->address_count = FIRST_FRAME;
	tree->stacks = stack_tree_make(&tree->stacks_arena, SUM_FIELDS * (event_count + 2));
	tree->most_nodes = MOST_NODES;
	return tree;
}

void address_tree_free(struct address_tree *tree)
{
	if (!tree)
		return;
	processes_free(tree->processes);
	number_map_free(&tree->frames);
	arena_free(&tree->stacks_arena);
	arena_free(&tree->arena);
	free(tree);
}

static uint32_t add_callee(struct address_tree *tree, uint32_t caller, struct code_address address)
{
	const uintptr_t key = (uintptr_t)address.site ?: (uintptr_t)address.function;
	uintptr_t frame = (uintptr_t)number_map_get(&tree->frames, key);

	if (!frame) {
		frame = tree->address_count;
		*ARENA_PUSH(&tree->arena, tree->addresses, tree->address_count) = address;
		number_map_put(&tree->frames, key, (void *)frame);
	}
	return stack_tree_callee(&tree->stacks, caller, (uint32_t)frame);
}

uint32_t address_tree_call(struct address_tree *tree, uint32_t caller, const char *path,
                           uint64_t offset)
{
	return add_callee(tree, caller,
	                  processes_file_address(tree->processes, path ?: "", offset));
}

uint32_t address_tree_truncated(struct address_tree *tree)
{
	return stack_tree_callee(&tree->stacks, STACK_ROOT, FRAME_TRUNCATED);
}

uint32_t address_tree_unsampled(struct address_tree *tree)
{
	return stack_tree_callee(&tree->stacks, STACK_ROOT, FRAME_UNSAMPLED);
}

bool address_tree_has_lines(struct address_tree *tree, const char *path)
{
	return path && processes_file_has_lines(tree->processes, path);
}

uint32_t address_tree_add_stack(struct address_tree *tree, const struct call_stack *stack)
{
	uint32_t node = stack->end == STACK_COMPLETE ? STACK_ROOT : address_tree_truncated(tree);

	for (size_t i = stack->count; i--;)
		node = add_callee(tree, node,
		                  (struct code_address){stack->functions[i], stack->sites[i]});
	return node;
}

static struct sample_sum *sums_at(struct address_tree *tree, uint32_t node)
{
	return (struct sample_sum *)stack_tree_counts(&tree->stacks, node);
}

void address_tree_count(struct address_tree *tree, uint32_t node, size_t event, double count)
{
	struct sample_sum *sum = &sums_at(tree, node)[event];

	sum->weight += count;
	sum->squares += count * count;
	sum->samples++;
}

void address_tree_add_calls(struct address_tree *tree, uint32_t node, double times)
{
	const uint32_t frame = tree->stacks.nodes[node].frame;

	if (frame >= FIRST_FRAME && is_function_entry(tree->addresses[frame]))
		address_tree_count(tree, node, tree->event_count + 1, times);
}

/* Every sampled address stays, so a program with very many of them gets a higher limit. */
const uint32_t *address_tree_prune(struct address_tree *tree, struct arena *arena)
{
	uint32_t *moved = ARENA_NEW(arena, uint32_t, tree->stacks.node_count);
	struct arena pruned_arena = {0};
	struct stack_tree pruned;

	for (tree->least_share = fmax(tree->least_share / 2, FIRST_LEAST_SHARE);;
	     tree->least_share *= 4) {
		pruned = stack_tree_prune(&pruned_arena, &tree->stacks, SUM_FIELDS,
		                          tree->least_share, FRAME_TRUNCATED, moved);
		if (pruned.node_count < tree->most_nodes / 4 ||
		    tree->least_share > GREATEST_LEAST_SHARE)
			break;
		arena_free(&pruned_arena);
	}
	arena_free(&tree->stacks_arena);
	tree->stacks_arena = pruned_arena;
	tree->stacks = pruned;
	tree->stacks.arena = &tree->stacks_arena;
	tree->most_nodes = MAX(MOST_NODES, 2 * pruned.node_count);
	return moved;
}

/* An address as frames of the profile: its real function's, and then those inlined there. */
struct named_address {
	uint32_t first, count; /* in naming.frames; the count is 0 until it is named */
};

/* The state of moving the stacks into a profile. */
struct naming {
	struct address_tree *tree;
	struct profile *profile;
	struct named_address *addresses;
	uint32_t *frames;
	size_t frame_count;
	struct number_map functions;  /* the profile's, by the symbol folder's */
	struct strings without_lines; /* modules */
	uint32_t *nodes;              /* for each node here, the profile's; 0 if not yet */
	uint16_t *depths;             /* of those, in frames */
};

static void add_frame(struct naming *naming, uint32_t frame)
{
	*ARENA_PUSH(&naming->tree->arena, naming->frames, naming->frame_count) = frame;
}

static uint32_t real_function_of(struct naming *naming, struct code_address address,
                                 const struct code_names *names)
{
	struct profile_function *function =
		number_map_get(&naming->functions, (uintptr_t)address.function);
	struct arena *arena = &naming->tree->arena;

	if (function)
		return function->index;
	function = profile_function(naming->profile,
	                            &(struct profile_function){.name = names->name,
	                                                       .module = names->module,
	                                                       .symbol = names->symbol});
	number_map_put(&naming->functions, (uintptr_t)address.function, function);
	if (names->lacks_lines && !strings_has(&naming->without_lines, names->module))
		strings_add(arena, &naming->without_lines, function->module);
	return function->index;
}

static void add_frames_of(struct naming *naming, struct code_address address)
{
	struct profile *profile = naming->profile;
	struct code_names names;
	char plain[MAX_PLAIN_NAME];

	processes_describe(naming->tree->processes, address, &names);

	uint32_t function = real_function_of(naming, address, &names);

	if (!names.frame_count)
		add_frame(naming, profile_frame(profile, function, NULL, 0));
	for (size_t i = names.frame_count; i--;) {
		const struct source_frame *source = &names.frames[i];

		if (i + 1 < names.frame_count) {
			plain_name(source->symbol ?: "[unknown]", plain);
			function =
				profile_function(profile,
			                         &(struct profile_function){.name = plain,
			                                                    .module = names.module,
			                                                    .is_inlined = true})
					->index;
		}
		add_frame(naming,
		          profile_frame(profile, function,
		                        source->file && source->line
		                                ? profile_file(profile, source->file,
		                                               source->is_library, names.built_at)
		                                : NULL,
		                        source->line));
	}
}

static struct named_address named_address(struct naming *naming, uint32_t index)
{
	struct named_address *named = &naming->addresses[index];

	if (named->count)
		return *named;
	named->first = (uint32_t)naming->frame_count;
	if (index < FIRST_FRAME)
		add_frame(naming,
		          profile_placeholder(naming->profile,
		                              index == FRAME_UNSAMPLED ? UNSAMPLED : TRUNCATED));
	else
		add_frames_of(naming, naming->tree->addresses[index]);
	named->count = (uint32_t)naming->frame_count - named->first;
	return *named;
}

static const struct profile_function *function_at(struct naming *naming, uint32_t node)
{
	const struct named_address named =
		named_address(naming, naming->tree->stacks.nodes[node].frame);

	return naming->profile
	        ->functions[naming->profile->frames[naming->frames[named.first]]->function];
}

/* A run of frames with no names, as in the kernel, says no more than one of them. */
static bool repeats_nameless_caller(const struct profile *profile, uint32_t caller, uint32_t frame)
{
	const struct profile_function *function =
		profile->functions[profile->frames[frame]->function];

	return caller && profile->stacks.nodes[caller].frame == frame && *function->name == '[' &&
	       !strcmp(function->name, function->module);
}

static uint32_t named_node(struct naming *naming, uint32_t index)
{
	const struct stack_node *node = &naming->tree->stacks.nodes[index];

	if (index == STACK_ROOT || naming->nodes[index])
		return naming->nodes[index];

	uint32_t at = named_node(naming, node->caller);
	const struct named_address named = named_address(naming, node->frame);
	const uint32_t depth = naming->depths[node->caller];
	/* Inlined frames are left out once only the real ones are sure to fit. */
	const uint32_t count =
		depth + named.count + DEEPEST_STACK < MOST_FRAMES_IN_STACK ? named.count : 1;

	for (const uint32_t *frame = &naming->frames[named.first];
	     frame < &naming->frames[named.first + count]; frame++)
		if (!repeats_nameless_caller(naming->profile, at, *frame))
			at = stack_tree_callee(&naming->profile->stacks, at, *frame);
	naming->depths[index] = (uint16_t)(depth + count);
	return naming->nodes[index] = at;
}

/* A C library makes its system calls in helpers that have no symbol, or that many calls share. */
static bool is_libc_helper(const struct profile_function *function)
{
	static const char *const helpers[] = {"__syscall_c", "__internal_syscall_c",
	                                      "__futex_abstimed_wait", "__lll_lock_wait"};
	static const char *const libraries[] = {"libc.so", "libc-2.", "libpthread", "ld-musl"};
	const char *module = strrchr(function->module, '/') ? strrchr(function->module, '/') + 1
	                                                    : function->module;

	for (size_t i = 0; i < LENGTH(helpers); i++)
		if (starts_with(function->name, helpers[i]))
			return true;
	for (size_t i = 0; i < LENGTH(libraries); i++)
		if (starts_with(module, libraries[i]))
			return strstr(function->name, module);
	return false;
}

/* The function that blocked is the one that called the helpers, such as pthread_cond_wait. */
static uint32_t skip_helpers(struct naming *naming, uint32_t index)
{
	const struct stack_node *nodes = naming->tree->stacks.nodes;
	const char *module = function_at(naming, index)->module;

	for (uint32_t at = index; at != STACK_ROOT; at = nodes[at].caller) {
		const struct profile_function *function = function_at(naming, at);

		if (strcmp(function->module, module))
			break;
		if (!is_libc_helper(function))
			return at;
	}
	return index;
}

/* A module's share of the first event that has enough samples; 0 if none has. */
static double share_of_module(const struct result *result, const struct sample_sum *sums,
                              const char *module)
{
	const struct profile *profile = result->profile;

	for (size_t event = 0; event < result->event_count; event++) {
		double all = 0, own = 0, samples = 0;

		for (size_t i = 0; i < profile->function_count; i++) {
			const struct sample_sum *sum = &sums[i * sums_per_function(result) + event];

			all += sum->weight;
			samples += sum->samples;
			own += strcmp(profile->functions[i]->module, module) ? 0 : sum->weight;
		}
		if (samples >= FEWEST_NOTABLE_SAMPLES)
			return own / all;
	}
	return 0;
}

static void note_missing_names(const struct naming *naming, struct result *result,
                               const struct sample_sum *sums)
{
	const struct profile *profile = result->profile;
	struct strings runtimes = {0};

	for (size_t i = 0; i < naming->without_lines.count; i++)
		if (!jit_flags_for(naming->without_lines.items[i]) &&
		    share_of_module(result, sums, naming->without_lines.items[i]) >= NOTABLE_MODULE)
			NOTE(result, NOTE_NO_LINES, .subject = naming->without_lines.items[i]);
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = profile->functions[i];

		if (!strcmp(function->module, "[jit]") && strcmp(function->name, "[jit]"))
			return;
		if (jit_flags_for(function->module) && !strings_has(&runtimes, function->module))
			strings_add(&naming->tree->arena, &runtimes, function->module);
	}
	for (size_t i = 0; !profile->is_exact && i < runtimes.count; i++)
		if (share_of_module(result, sums, runtimes.items[i]) +
		            share_of_module(result, sums, "[jit]") >=
		    NOTABLE_MODULE)
			NOTE(result, NOTE_TEXT,
			     .cause = arena_format(&naming->tree->arena,
			                           "%s names the program's own functions only if "
			                           "it is run with %s",
			                           runtimes.items[i],
			                           jit_flags_for(runtimes.items[i])));
}

static bool is_at_switch(const struct address_tree *tree, size_t count, size_t switch_event)
{
	return count == tree->event_count || count == switch_event;
}

/* A run with few samples has no hot module. */
static void weigh_addresses(struct address_tree *tree, size_t switch_event)
{
	SCRATCH_ARENA(scratch);
	double *samples = ARENA_NEW(&scratch, double, tree->address_count), all = 0;

	for (uint32_t i = 1; i < tree->stacks.node_count; i++) {
		for (size_t k = 0; tree->stacks.nodes[i].counts && k < tree->event_count; k++) {
			const double own = k == switch_event ? 0 : sums_at(tree, i)[k].samples;

			samples[tree->stacks.nodes[i].frame] += own;
			all += own;
		}
	}
	for (size_t i = FIRST_FRAME; i < tree->address_count; i++)
		weigh_address(tree->addresses[i], samples[i] / fmax(all, FEWEST_SAMPLES_FOR_LINES));
}

/* Only the nodes that lead to a count are named. Returns the switch_nodes of struct named_tree. */
static const uint32_t *name_nodes(struct naming *naming, size_t switch_event)
{
	struct address_tree *tree = naming->tree;
	uint32_t *switch_nodes = ARENA_NEW(&tree->arena, uint32_t, tree->stacks.node_count);

	for (uint32_t i = 1; i < tree->stacks.node_count; i++) {
		for (size_t k = 0; tree->stacks.nodes[i].counts && k < tree->event_count + 2; k++) {
			if (!(sums_at(tree, i)[k].samples > 0))
				continue;
			if (is_at_switch(tree, k, switch_event))
				switch_nodes[i] = named_node(naming, skip_helpers(naming, i));
			else
				named_node(naming, i);
		}
	}
	return switch_nodes;
}

struct named_tree address_tree_name(struct address_tree *tree, struct result *result,
                                    size_t switch_event)
{
	struct profile *profile = result->profile;
	const size_t node_count = tree->stacks.node_count, width = sums_per_function(result);
	struct naming naming = {tree,
	                        profile,
	                        ARENA_NEW(&tree->arena, struct named_address, tree->address_count),
	                        .frames = ARENA_NEW(&tree->arena, uint32_t, 1),
	                        .nodes = ARENA_NEW(&tree->arena, uint32_t, node_count),
	                        .depths = ARENA_NEW(&tree->arena, uint16_t, node_count)};

	if (!profile->is_exact) {
		weigh_addresses(tree, switch_event);
		named_address(&naming, FRAME_UNSAMPLED);
	}

	const uint32_t *switch_nodes = name_nodes(&naming, switch_event);

	/* The files are closed now, so that they and the rows are never in memory together. */
	number_map_free(&naming.functions);
	processes_free(tree->processes);
	tree->processes = NULL;
	profile_number_namesakes(profile);

	struct sample_sum *functions =
		ARENA_NEW(&tree->arena, struct sample_sum, profile->function_count * width);

	for (uint32_t i = 1; i < node_count; i++) {
		for (size_t k = 0; tree->stacks.nodes[i].counts && k < width; k++) {
			const struct sample_sum *part = &sums_at(tree, i)[k];
			const uint32_t node =
				(is_at_switch(tree, k, switch_event) ? switch_nodes
			                                             : naming.nodes)[i];

			if (!(part->weight > 0))
				continue;

			struct sample_sum *sum =
				&functions[node_frame(profile, profile_real_node(profile, node))
			                                   ->function *
			                           width +
			                   k];

			if (k < profile->stacks.width)
				stack_tree_counts(&profile->stacks, node)[k] += part->weight;
			sum->weight += part->weight;
			sum->squares += part->squares;
			sum->samples += part->samples;
		}
	}
	note_missing_names(&naming, result, functions);
	if (tree->least_share > 0)
		NOTE(result, NOTE_STACKS_MERGED);
	return (struct named_tree){functions, naming.nodes, switch_nodes};
}

void address_tree_finish_exact(struct address_tree *tree, struct result *result)
{
	result->profile = profile_make(result);
	result->profile->is_exact = true;
	profile_add_rows(result, address_tree_name(tree, result, NO_INDEX).sums, NULL);
}
