/* The sections of --profile on wall time: the threads' states, and where they were blocked. */
#include "base/text.h"
#include "report/profile/views.h"

/* With less of the threads' time than this, a state is a detail. */
#define NOTABLE_SHARE 0.05

/* The blocked time of the threads that did the work. Its total includes the idle threads. */
static struct view view_of_waiting(struct view view)
{
	const struct result *result = view.document->result;
	struct view working;

	view.count = blocked_index(result);
	view.total = row_resource(result->total, RESOURCE_BLOCKED_TIME) * NS_PER_S;
	if (!view.profile->sample_count || result->runs > 1)
		return view;
	working = view;
	working.profile = profile_select(view.document->arena, result,
	                                 (struct profile_filter){.skips_idle_threads = true});
	return view_sum(&working) > 0 ? working : view;
}

static bool is_notable(const struct view *view, double share)
{
	return share >= NOTABLE_SHARE || document_shows(view->document, DETAIL_FULL);
}

/* Returns the share of the time that was blocked. */
static double add_thread_states(struct view view)
{
	static const char *const states[] = {"running", "waiting for a CPU", "blocked"};
	struct document *document = view.document;
	const struct cell *times = &document->result->total->resources[RESOURCE_RUNNING_TIME];
	const double whole = (double)(times[0].value + times[1].value + times[2].value);
	struct strings shares = {0};

	if (!(whole > 0) || !is_notable(&view, 1 - (double)times[0].value / whole))
		return 0;
	view.count = blocked_index(document->result);
	view.total = whole * NS_PER_S;
	if (document_shows(document, DETAIL_FULL)) {
		struct table *table = &begin_view(&view, "wall time of all threads")->table;

		for (size_t i = 0; i < LENGTH(states); i++) {
			table_add_row(table);
			table_add(table, "state", NAMES, states[i]);
			table_add_part(&view, table, (double)times[i].value * NS_PER_S);
		}
	} else {
		for (size_t i = 0; i < LENGTH(states); i++)
			strings_add_format(document->arena, &shares, "%.0Lf%% %s",
			                   100 * times[i].value / whole, states[i]);
		if (waiting_status(document->result) != STATUS_EXACT)
			strings_add_format(document->arena, &shares, "all %s",
			                   status_names[waiting_status(document->result)]);
		fact_add(block_add(document, BLOCK_FACTS, NULL), "Wall time of all threads",
		         strings_join(document->arena, &shares, ", "));
	}
	return (double)times[2].value / whole;
}

void add_waiting(const struct view *view)
{
	struct document *document = view->document;

	if (!is_notable(view, add_thread_states(*view)) ||
	    !count_is_profiled(document->result, blocked_index(document->result)))
		return;

	const struct view working = view_of_waiting(*view);
	struct view all = working;

	all.profile = view->profile;

	const double idle = view_sum(&all) - view_sum(&working);
	const bool has_idle = idle > LEAST_LISTED * all.total;

	if (document_shows(document, DETAIL_FULL)) {
		struct table *table = add_own_counts(&working, "functions that blocked");

		if (has_idle) {
			add_function_row(table, "(idle threads)", "");
			table_add_part(&all, table, idle);
		}
	}
	struct table *paths = add_call_tree(&working);

	if (has_idle) {
		table_add_row(paths);
		table_add_part(&all, paths, idle);
		table_add(paths, "path", PATHS, "(idle threads)");
	}
}
