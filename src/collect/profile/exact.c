/* The collector for --profile under --instrument. It puts the translator's counts into a profile.
 */
#include "collect/profile/address_tree.h"
#include "collect/translated.h"
#include "translate/paths.h"

struct exact_profile {
	struct path_visitor visitor;
	const struct pass *pass;
	struct address_tree *tree;
	struct scaled_count *counts;
};

static uint32_t extend(struct path_visitor *visitor, uint32_t path, struct code_place place)
{
	return address_tree_call(((struct exact_profile *)visitor)->tree, path, place.file,
	                         place.offset);
}

static void count(struct path_visitor *visitor, uint32_t path,
                  const struct translator_counts *counts, uint64_t arrivals)
{
	const struct exact_profile *self = (struct exact_profile *)visitor;

	schedule_translate(self->pass->plan->schedule, counts, 0, self->counts);
	for (size_t i = 0; i < self->pass->result->event_count; i++)
		if (self->counts[i].value > 0)
			address_tree_count(self->tree, path, i, (double)self->counts[i].value);
	if (arrivals)
		address_tree_add_calls(self->tree, path, (double)arrivals);
}

static bool has_lines(struct path_visitor *visitor, const char *file)
{
	return address_tree_has_lines(((struct exact_profile *)visitor)->tree, file);
}

static void finish(struct collector *collector)
{
	static const char *const causes[PATH_MERGES] = {
		[MERGED_RECURSION] = "where functions recurse",
		[MERGED_TOO_MANY] = "under [truncated], which lowers the counts with callees",
		[MERGED_STACK_SWITCH] = "under [truncated], where the program switched stacks",
	};
	const struct pass *pass = collector->pass;
	struct result *result = pass->result;
	struct address_tree *tree = address_tree_new(result->event_count, NULL);
	struct exact_profile self = {
		{STACK_ROOT, address_tree_truncated(tree), extend, count, has_lines},
		pass,
		tree,
		ARENA_NEW(pass->arena, struct scaled_count, result->event_count)};
	const unsigned merges = translator_visit_paths(pass->translator, &self.visitor);

	address_tree_finish_exact(tree, result);
	address_tree_free(tree);
	for (size_t i = 0; i < PATH_MERGES; i++)
		if (merges >> i & 1)
			NOTE(result, NOTE_PATHS_MERGED, .cause = causes[i]);
}

void exact_profile_add(struct pass *pass)
{
	collector_add(pass, sizeof(struct collector), (struct collector){.finish = finish});
}
