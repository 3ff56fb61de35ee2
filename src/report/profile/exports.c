/* A profile as text for other viewers: folded stacks, and the timed samples of perf script. */
#include <inttypes.h>

#include "report/profile/views.h"

/* Returns NO_INDEX, and fails the output, if no count has that name. */
static size_t find_count(struct printer *p)
{
	struct strings names = {0};

	if (!p->event)
		return first_profiled_event(p->result);
	for (size_t i = 0; i <= blocked_index(p->result); i++) {
		if (i < blocked_index(p->result) && !count_is_profiled(p->result, i))
			continue;
		if (!strcmp(p->event, count_name(p->result, i)))
			return i;
		strings_add(p->arena, &names, count_name(p->result, i));
	}
	p->failure = arena_format(p->arena,
	                          "--folded: the profile has no '%s', only %s; write a file's name "
	                          "that has '=' as ./NAME",
	                          p->event, strings_join(p->arena, &names, ", "));
	return NO_INDEX;
}

/* An inlined function ends in _[i], which flamegraph.pl knows. */
void folded_report(struct printer *p)
{
	const struct profile *profile = p->result->profile;
	const size_t count = profile ? find_count(p) : NO_INDEX;

	if (count == NO_INDEX)
		return;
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
