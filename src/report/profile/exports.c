/* A profile as text for other viewers: folded stacks, and the timed samples of perf script. */
#include <inttypes.h>

#include "base/error.h"
#include "report/profile/views.h"

/* An event that stayed at 0 has no stacks, but then an empty file adds up to its total. */
static bool can_fold(const struct result *result, size_t count)
{
	const struct column *column = &result->columns[count];
	const struct cell *total = &result->total->cells[count];

	if (count == blocked_index(result))
		return !result->instrumentation.cpu && !result->on_cpus;
	if (column->is_unsampled || column_includes_translator(result, column))
		return false;
	if (!result->profile)
		return total->status < STATUS_NOT_SUPPORTED;
	return total->value == 0 || event_is_profiled(result, count);
}

/* Returns NO_INDEX, and leaves a message, if no count of that name has stacks. */
static size_t find_count(const struct result *result, const char *event)
{
	SCRATCH_ARENA(scratch);
	struct strings names = {0};
	bool is_counted = false;

	for (size_t i = 0; i <= blocked_index(result); i++) {
		const bool is_wanted = !strcmp(event, count_name(result, i));

		if (can_fold(result, i) && is_wanted)
			return i;
		if (can_fold(result, i))
			strings_add(&scratch, &names, count_name(result, i));
		is_counted |= is_wanted;
	}
	error_set("--folded: the profile has no '%s', only %s; %s", event,
	          strings_join(&scratch, &names, ", "),
	          is_counted ? "it cannot be counted by function in this run"
	                     : "write a file's name that has '=' as ./NAME");
	return NO_INDEX;
}

int check_folded_event(const struct result *result, const char *event)
{
	return find_count(result, event) == NO_INDEX ? -EINVAL : 0;
}

/* An inlined function ends in _[i], which flamegraph.pl knows. */
void folded_report(struct printer *p)
{
	const struct profile *profile = p->result->profile;

	if (!profile)
		return;
	const size_t count =
		p->event ? find_count(p->result, p->event) : first_profiled_event(p->result);

	if (count == NO_INDEX) {
		p->failure = p->event ? error_message() : NULL;
		return;
	}
	const struct stack_tree calls = profile_call_tree(p->arena, profile);
	const struct stack_visit *visits = walk_by_name(p->arena, profile, &calls);
	const char **names = ARENA_NEW(p->arena, const char *, profile->function_count);
	const char **path = ARENA_NEW(p->arena, const char *, calls.node_count);

	for (size_t i = 0; i < profile->function_count; i++)
		names[i] = arena_format(p->arena, "%s%s",
		                        escape_with(p->arena, profile->functions[i]->name, ";",
		                                    (const char *[]){":"}),
		                        profile->functions[i]->is_inlined ? "_[i]" : "");
	for (const struct stack_visit *visit = visits + 1; visit < visits + calls.node_count;
	     visit++) {
		const struct stack_node *node = &calls.nodes[visit->node];

		path[visit->depth] = names[node->function];
		if (!node->counts || round(node->counts[count]) < 1)
			continue;
		for (size_t depth = 1; depth <= visit->depth; depth++) {
			fputs(path[depth], p->out);
			fputc(depth < visit->depth ? ';' : ' ', p->out);
		}
		fprintf(p->out, "%.0f\n", round(node->counts[count]));
	}
}

/* Viewers end a module at a space or a bracket. As in perf, an inlined function's is "inlined". */
static const char *frame_line(struct arena *arena, const struct profile_function *function)
{
	const char *module =
		escape_with(arena, function->module, " ()", (const char *[]){"_", "_", "_"});

	return arena_format(arena, "\t%16x %s (%s)\n", 0, escape_text(arena, function->name),
	                    function->is_inlined ? "inlined"
	                    : *module            ? module
	                                         : "[unknown]");
}

/* Only the first event is written, since the viewers take every sample for the same kind. */
void perf_script_report(struct printer *p)
{
	const struct profile *profile = p->result->profile;
	const size_t event = profile ? first_profiled_event(p->result) : NO_INDEX;

	if (event == NO_INDEX)
		return;
	if (!profile->thread_count) {
		p->failure = "--perf-script: this profile has no timed samples, as it is exact, "
			     "merged from ranks, or saved by pcount 1; use --pprof or --folded";
		return;
	}
	const char **lines = ARENA_NEW(p->arena, const char *, profile->function_count);
	const char **names = ARENA_NEW(p->arena, const char *, profile->thread_count);
	const char *event_name = escape_word(p->arena, count_name(p->result, event));

	for (size_t i = 0; i < profile->function_count; i++)
		lines[i] = frame_line(p->arena, profile->functions[i]);
	/* Viewers take a '#' for a comment, and a number after a space for the thread's id. */
	for (size_t i = 0; i < profile->thread_count; i++)
		names[i] = escape_with(p->arena, escape_word(p->arena, profile->threads[i].name),
		                       "#", (const char *[]){"_"});
	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct profile_sample *sample = &profile->samples[i];
		const struct profile_thread *thread = &profile->threads[sample->thread];

		if (sample->count != event)
			continue;
		fprintf(p->out, "%-16s %ld/%ld %5" PRIu64 ".%06" PRIu64 ": %10.0f %s:\n",
		        names[sample->thread], thread->process, thread->id,
		        (uint64_t)(sample->time_ns / NS_PER_S),
		        (uint64_t)(sample->time_ns % NS_PER_S / NS_PER_US), sample->weight,
		        event_name);
		for (uint32_t node = sample->node; node != STACK_ROOT;
		     node = profile->stacks.nodes[node].caller)
			fputs(lines[node_frame(profile, node)->function], p->out);
		fputc('\n', p->out);
	}
}
