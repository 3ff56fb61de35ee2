/* The report of --focus: one function's callers, its callees, and its source with counts. */
#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"
#include "report/profile/views.h"
#include "result/findings.h"
#include "sys/files.h"

enum { CONTEXT_LINES = 2, TAB_WIDTH = 4, LARGEST_SOURCE = 64 << 20 };
/* A line with less of the function's count than this is shown only beside a hotter one. */
#define LEAST_SHARE 0.005

/* "parse" ends "json::parse" and "main.parse", and stands for "parse#2" and "parse<T>" too. */
static bool ends_name(const char *name, const char *wanted)
{
	for (const char *at = name; (at = strstr(at, wanted)); at++) {
		const char *rest = at + strlen(wanted);

		if ((at == name || at[-1] == ':' || at[-1] == '.') &&
		    (!*rest || *rest == '#' || *rest == '<'))
			return true;
	}
	return false;
}

/* For each function, whether it is meant. A whole name leaves out those that only end in it. */
static bool *find_functions(struct arena *arena, const struct profile *profile, const char *wanted,
                            struct strings *names)
{
	bool *is_meant = ARENA_NEW(arena, bool, profile->function_count);

	for (int pass = 0; pass < 2 && !names->count && *wanted; pass++) {
		for (size_t i = 0; i < profile->function_count; i++) {
			const char *name = profile->functions[i]->name;

			is_meant[i] = pass ? ends_name(name, wanted) : !strcmp(name, wanted);
			if (is_meant[i])
				strings_add_once(arena, names, "%s", name);
		}
	}
	return is_meant;
}

const char *focus_failure(struct arena *arena, const struct result *result, const char *wanted)
{
	const struct profile *other = result->comparison_count ? result->comparisons->other : NULL;
	struct strings names = {0}, known = {0};

	for (size_t i = 0; result->profile && i < result->profile->function_count; i++)
		strings_add(arena, &known, result->profile->functions[i]->name);
	if (result->profile)
		find_functions(arena, result->profile, wanted, &names);
	if (other)
		find_functions(arena, other, wanted, &names);
	return names.count ? NULL
	                   : arena_format(arena, "--focus: the profile has no function '%s'%s",
	                                  wanted, suggest_nearest(arena, wanted, &known));
}

/* A stack counts once, at the function's outermost call. Returns the count with callees. */
static double split_calls(const struct view *view, const bool *is_meant, struct stack_tree *callers,
                          struct stack_tree *callees)
{
	struct arena *arena = view->document->arena;
	const struct stack_tree calls = profile_call_tree(arena, view->profile);
	const double *sums = stack_tree_sums(arena, &calls, view->count);
	uint32_t *below = ARENA_NEW(arena, uint32_t, calls.node_count);
	double total = 0;

	*callers = stack_tree_make(arena, calls.width);
	*callees = stack_tree_make(arena, calls.width);
	for (uint32_t i = 1; i < calls.node_count; i++) {
		const struct stack_node *node = &calls.nodes[i];
		uint32_t above = STACK_ROOT;

		if (!below[node->caller] && !is_meant[node->function])
			continue;
		below[i] = stack_tree_callee(callees, below[node->caller], node->function);
		if (node->counts)
			stack_tree_counts(callees, below[i])[view->count] +=
				node->counts[view->count];
		if (below[node->caller])
			continue;
		for (uint32_t at = node->caller; at != STACK_ROOT; at = calls.nodes[at].caller)
			above = stack_tree_callee(callers, above, calls.nodes[at].function);
		stack_tree_counts(callers, above)[view->count] += sums[i];
		total += sums[i];
	}
	return total;
}

struct source_line {
	const char *file;
	uint32_t number;
	double own;
	double *counts; /* with callees */
};

struct source_lines {
	struct source_line *items;
	size_t count;
};

static bool is_same_line(const struct profile_frame *frame, const char *file, uint32_t number)
{
	return frame->file == file && frame->line == number;
}

static struct source_line *find_line(struct arena *arena, struct source_lines *lines,
                                     const struct profile_frame *frame, size_t width)
{
	for (size_t i = lines->count; i--;)
		if (is_same_line(frame, lines->items[i].file, lines->items[i].number))
			return &lines->items[i];
	*ARENA_PUSH(arena, lines->items, lines->count) = (struct source_line){
		frame->file, frame->line, .counts = ARENA_NEW(arena, double, width)};
	return &lines->items[lines->count - 1];
}

/* Whether a caller is at the same line of the function, and so has this node's counts already. */
static bool repeats_line(const struct profile *profile, const bool *is_meant, uint32_t node)
{
	const struct profile_frame *frame = node_frame(profile, node);

	while ((node = profile->stacks.nodes[node].caller) != STACK_ROOT)
		if (is_meant[node_frame(profile, node)->function] &&
		    is_same_line(node_frame(profile, node), frame->file, frame->line))
			return true;
	return false;
}

static int by_place(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;

	return strcmp(a->file, b->file) ?: COMPARE(a->number, b->number);
}

static struct source_lines count_lines(const struct view *view, const bool *is_meant)
{
	struct arena *arena = view->document->arena;
	const struct profile *profile = view->profile;
	const struct stack_tree *stacks = &profile->stacks;
	const double **sums = ARENA_NEW(arena, const double *, stacks->width);
	struct source_lines lines = {0};

	for (size_t k = 0; k < stacks->width; k++)
		sums[k] = stack_tree_sums(arena, stacks, k);
	for (uint32_t i = 1; i < stacks->node_count; i++) {
		const struct profile_frame *frame = node_frame(profile, i);
		const struct profile_frame *own =
			stacks->nodes[i].counts ? profile_own_frame(profile, i) : NULL;

		if (own && own->file && own->line && is_meant[own->function])
			find_line(arena, &lines, own, stacks->width)->own +=
				stacks->nodes[i].counts[view->count];
		if (!frame->file || !frame->line || !is_meant[frame->function] ||
		    repeats_line(profile, is_meant, i))
			continue;

		double *counts = find_line(arena, &lines, frame, stacks->width)->counts;

		for (size_t k = 0; k < stacks->width; k++)
			counts[k] += sums[k][i];
	}
	if (lines.count)
		qsort(lines.items, lines.count, sizeof *lines.items, by_place);
	return lines;
}

/* Returns no lines if the file cannot be read, and says why. */
static struct strings read_source(const struct view *view, struct block *block, const char *file)
{
	struct arena *arena = view->document->arena;
	const time_t built_at = profile_built_at(view->profile, file);
	struct stat status;
	char *text;

	if (stat(file, &status) || !S_ISREG(status.st_mode)) {
		message_add(block, NULL, "The source file is missing here.", COLOUR_WARNING);
		return (struct strings){0};
	}
	if (read_text_file(arena, file, LARGEST_SOURCE, &text) < 0) {
		message_add(block, NULL, arena_strdup(arena, error_message()), COLOUR_WARNING);
		return (struct strings){0};
	}
	if (built_at && status.st_mtime > built_at)
		message_add(
			block, NULL,
			"The source file is newer than the program, so its lines may have moved.",
			COLOUR_WARNING);
	return strings_lines(arena, text);
}

/* Indentation becomes the cell's depth, so that every back end keeps it. */
static void add_source_text(struct table *table, const char *text)
{
	unsigned columns = 0;

	for (; isblank((unsigned char)*text); text++)
		columns += *text == '\t' ? TAB_WIDTH : 1;

	const struct strings pieces = strings_split(table->arena, text, '\t');

	table_add(table, "text", PHRASES, strings_join(table->arena, &pieces, " "));
	table_last(table)->depth = (columns + TAB_WIDTH - 1) / TAB_WIDTH;
}

/* `line` is NULL for one that has no counts. */
static void add_line_counts(const struct view *view, struct table *table, struct indexes shown,
                            const struct source_line *line)
{
	table_add(table, "with callees", NUMBERS,
	          line ? format_share(table->arena, line->counts[view->count], view->total) : "");
	table_add(table, "own", NUMBERS,
	          line && line->own > 0 ? format_share(table->arena, line->own, view->total) : "");
	table_add_measures(view, table, shown,
	                   line ? profile_row_of(table->arena, table->result, line->counts) : NULL);
}

/* The lines are those of one file, in order. Hot ones are shown with their neighbours. */
static void add_source(const struct view *view, struct source_lines lines, double least)
{
	struct arena *arena = view->document->arena;
	struct block *block =
		begin_view(view, arena_format(arena, "source of %s%s", lines.items->file,
	                                      view->count == blocked_index(view->document->result)
	                                              ? ", by blocked time"
	                                              : ""));
	struct table *table = &block->table;
	const struct strings source = read_source(view, block, lines.items->file);
	const struct source_line *const end = lines.items + lines.count, *counted = lines.items;
	struct indexes shown = shown_measures(view);
	uint64_t next = 1;

	/* A terminal gives the room of the events, which come last there, to the text. */
	while (!document_shows(view->document, DETAIL_FULL) && shown.count &&
	       shown.items[shown.count - 1] < table->result->event_count)
		shown.count--;
	for (const struct source_line *hot = lines.items; hot < end; hot++) {
		const uint64_t context = hot->number <= source.count ? CONTEXT_LINES : 0;
		const uint64_t last = MIN(hot->number + context, MAX(source.count, hot->number));

		if (hot->counts[view->count] < least)
			continue;
		for (next = MAX(next + context, hot->number) - context; next <= last; next++) {
			while (counted < end && counted->number < next)
				counted++;
			table_add_row(table);
			table_add(table, "line", NAMES, format_whole(arena, next));
			add_line_counts(view, table, shown,
			                counted < end && counted->number == next ? counted : NULL);
			add_source_text(table, next <= source.count ? source.items[next - 1] : "");
		}
	}
}

/* Returns whether any line is known. */
static bool add_sources(const struct view *view, const bool *is_meant, double total)
{
	const struct source_lines lines = count_lines(view, is_meant);

	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		while (end < lines.count && lines.items[end].file == lines.items[first].file)
			end++;
		add_source(view, (struct source_lines){lines.items + first, end - first},
		           LEAST_SHARE * total);
	}
	return lines.count;
}

static const char *describe_part(const struct view *view, double value)
{
	const struct result *result = view->document->result;
	struct arena *arena = view->document->arena;
	const double bound = profile_bound(result, view->profile, view->count, value);

	return arena_format(arena, "%s%s%s of %s", format_share(arena, value, view->total),
	                    bound > 0 ? " +-" : "",
	                    bound > 0 ? format_share(arena, bound, view->total) : "",
	                    count_name(result, view->count));
}

void add_focus(const struct view *view)
{
	struct document *document = view->document;
	struct arena *arena = document->arena;
	struct strings names = {0};
	const bool *is_meant = find_functions(arena, view->profile, document->focus, &names);
	struct stack_tree callers, callees;
	const double total = split_calls(view, is_meant, &callers, &callees);

	if (!names.count)
		return;

	struct block *summary = block_add(document, BLOCK_FACTS, NULL);

	fact_format(summary, *view->side ? arena_format(arena, "Focus (%s)", view->side) : "Focus",
	            "%s: %s, with callees", strings_summary(arena, &names),
	            describe_part(view, total));
	if (total > 0) {
		add_tree(view, "callers", &callers, true);
		add_tree(view, "callees", &callees, false);
		if (!add_sources(view, is_meant, total))
			fact_add(summary, NULL, "Its lines are not known; build it with -g.");
	}

	struct view waiting = *view;

	waiting.count = blocked_index(document->result);
	waiting.total = view_sum(&waiting);

	const double blocked = split_calls(&waiting, is_meant, &callers, &callees);

	if (view->count == waiting.count || !(blocked > LEAST_SHARE * waiting.total))
		return;
	add_tree(&waiting, "callers, by blocked time", &callers, true);
	add_tree(&waiting, "callees, by blocked time", &callees, false);
	add_sources(&waiting, is_meant, blocked);
}
