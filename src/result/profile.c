#include "result/profile.h"

#include "result/saved.h"

struct profile *profile_make(const struct result *result)
{
	struct profile *profile = ARENA_NEW(result->arena, struct profile, 1);

	profile->by_name = names_make(result->arena);
	profile->stacks = stack_tree_make(result->arena, blocked_index(result) + 1);
	return profile;
}

const char *function_key(struct arena *arena, const char *name, const char *module)
{
	return arena_format(arena, "%zu %s%s", strlen(module), module, name);
}

const struct profile_function *profile_find(const struct profile *profile, const char *name,
                                            const char *module)
{
	struct arena scratch = {0};
	const struct profile_function *function =
		names_find(&profile->by_name, function_key(&scratch, name, module));

	arena_free(&scratch);
	return function;
}

uint32_t profile_function(struct profile *profile, const char *name, const char *module)
{
	struct arena *arena = profile->stacks.arena, scratch = {0};
	const char *key = function_key(&scratch, name, module);
	struct profile_function *function = names_find(&profile->by_name, key);

	if (!function) {
		function = names_add(arena, &profile->by_name, key, sizeof *function);
		function->name = function->key.name + strlen(key) - strlen(name);
		function->module = arena_strdup(arena, module);
		function->index = (uint32_t)profile->function_count;
		*ARENA_PUSH(arena, profile->functions, profile->function_count) = function;
	}
	arena_free(&scratch);
	return function->index;
}

bool event_is_profiled(const struct result *result, size_t event)
{
	for (size_t i = 0; i < result->rows.count; i++)
		if (result->rows.items[i]->kind == ROW_FUNCTION &&
		    result->rows.items[i]->cells[event].value > 0)
			return true;
	return false;
}

size_t first_profiled_event(const struct result *result)
{
	size_t found = NO_INDEX;

	for (size_t i = 0; i < result->event_count; i++) {
		if (!event_is_profiled(result, i))
			continue;
		if (!i || !strcmp(result->columns[i].unit, "ns"))
			return i;
		found = MIN(found, i);
	}
	return found;
}

static void code_functions(struct codec *codec, struct profile *profile)
{
	const size_t count = codec_list(codec, "frames", profile->function_count);

	for (size_t i = 0; i < count && !codec->error; i++) {
		struct profile_function function =
			codec->writer ? *profile->functions[i] : (struct profile_function){0};

		codec_fixed_list(codec, NULL, 2);
		codec_one_line(codec);
		codec_text(codec, NULL, &function.name);
		codec_text(codec, NULL, &function.module);
		codec_end(codec);
		/* Names that differed only in bytes that are not UTF-8 come back alike. */
		function.index = (uint32_t)i;
		if (!codec->writer &&
		    profile_function(profile, function.name, function.module) < i) {
			struct profile_function *twin =
				arena_copy(codec->arena, &function, 1, sizeof function);

			*ARENA_PUSH(codec->arena, profile->functions, profile->function_count) =
				twin;
		}
	}
	codec_end(codec);
}

/* A node is its caller and its function, and then its counts if it has any. */
static void code_node(struct codec *codec, struct profile *profile, uint32_t index)
{
	struct stack_tree *tree = &profile->stacks;
	struct stack_node node = codec->writer ? tree->nodes[index] : (struct stack_node){0};
	const size_t length = codec_list(codec, NULL, 2 + (node.counts ? tree->width : 0));

	codec_one_line(codec);
	codec_require(codec, length == 2 || length == 2 + tree->width,
	              "a stack has %zu elements instead of 2 or %zu", length, 2 + tree->width);
	node.caller = (uint32_t)codec_index(codec, NULL, node.caller, index);
	node.function = (uint32_t)codec_index(codec, NULL, node.function, profile->function_count);
	if (!codec->writer && !codec->error)
		codec_require(codec, stack_tree_callee(tree, node.caller, node.function) == index,
		              "a stack is repeated");
	for (size_t i = 0; i + 2 < length && !codec->error; i++) {
		double *count = &stack_tree_counts(tree, index)[i];

		codec_number(codec, NULL, count);
		codec_require(codec, *count >= 0 && *count < 0x1p64,
		              "a stack's count is impossible");
	}
	codec_end(codec);
}

/* Work for each stack grows with its depth. */
static bool is_shallow(const struct stack_tree *tree)
{
	struct arena scratch = {0};
	uint32_t *depths = ARENA_NEW(&scratch, uint32_t, tree->node_count), deepest = 0;

	for (size_t i = 1; i < tree->node_count; i++) {
		depths[i] = depths[tree->nodes[i].caller] + 1;
		deepest = MAX(deepest, depths[i]);
	}
	arena_free(&scratch);
	return deepest <= DEEPEST_STACK;
}

void code_profile(struct codec *codec, struct result *result)
{
	if (!codec_has(codec, "profile", result->profile))
		return;
	struct profile *profile = codec->writer ? result->profile : profile_make(result);

	result->profile = profile;
	codec_object(codec, "profile");
	profile->rate_hz = codec_whole(codec, "rate_hz", profile->rate_hz);
	for (enum resource time = RESOURCE_RUNNING_TIME; time <= RESOURCE_BLOCKED_TIME; time++)
		code_resource(codec, result, result->total, time);
	codec_flag(codec, "user_only", &profile->user_only);
	codec_flag(codec, "lost_switches", &profile->lost_switches);
	code_functions(codec, profile);

	const size_t count = codec_list(codec, "stacks", profile->stacks.node_count - 1);

	for (uint32_t i = 1; i <= count && !codec->error; i++)
		code_node(codec, profile, i);
	codec_require(codec, is_shallow(&profile->stacks), "a stack is deeper than %d",
	              DEEPEST_STACK);
	codec_end(codec);
	codec_end(codec);
}
