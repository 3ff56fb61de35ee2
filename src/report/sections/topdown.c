/* The section that shows top-down metrics as trees, with the path to the bottleneck. */
#include <fnmatch.h>
#include <string.h>

#include "base/shell.h"
#include "report/document.h"

enum { MAX_TREE_DEPTH = 16, LONGEST_COMMAND = 60 };

/* What to try for a bottleneck, by its name. One that is not here gets its parent's advice. */
static const struct advice {
	const char *names; /* globs, separated by spaces */
	const char *text;
	const char *options; /* of a run that looks closer; NULL if the topology tells more */
} advice_list[] = {
	{"retiring",
         "Most slots do useful work. To go faster, run fewer instructions: vectorise the hot "
         "loops, or find a better algorithm.",
         "--profile -e instructions"},
	{"heavy_operations *microcode*",
         "Many instructions become several micro-operations. Look for denormal numbers, gathers, "
         "and string instructions on short data.",
         "--profile"},
	{"bad_speculation *mispredicts",
         "Work is thrown away after wrong guesses. Make the hot branches predictable, for example "
         "by sorting the data, or replace them with arithmetic.",
         "-g BRANCH"},
	{"machine_clears *pipeline_restarts",
         "The pipeline is often flushed. Look for threads that write to the same cache line, and "
         "for code that changes as it runs.",
         "--profile"},
	{"frontend_bound *fetch_latency frontend_latency frontend_mem_bound",
         "The core waits for instructions. Make the hot code smaller and keep it together: try "
         "profile-guided and link-time optimisation, and huge pages for the code.",
         "-g TLB,BRANCH"},
	{"*fetch_bandwidth frontend*_bandwidth frontend_core_bound",
         "The core decodes too slowly. Unroll and inline less, and align the hot loops.",
         "-g BRANCH"},
	{"backend_bound resource_bound",
         "The core waits for data or for a busy unit. See first whether the caches miss.",
         "-g CACHE"},
	{"memory_bound backend_mem_bound backend*_memory",
         "The core waits for data. Keep data that is used together close, walk it in order, and "
         "work on blocks that fit in a cache.",
         "-g CACHE,TLB"},
	{"dram_bound",
         "The core waits for main memory. Move less data, prefetch it, and keep it on the memory "
         "node of the thread that uses it.",
         "-g MEM"},
	{"*tlb_*", "The core waits for address translation. Try huge pages.", "-g TLB"},
	{"core_bound cpu_bound backend_core_bound backend*_cpu",
         "Instructions wait for each other or for a busy unit. Shorten chains of dependent "
         "operations, avoid divisions, and vectorise.",
         "--profile"},
	{"smt_contention", "The core's other thread takes the slots. Try one thread on each core.",
         NULL},
};

/* A metric in the order of printing. Its bar starts where those of its earlier siblings end. */
struct tree_line {
	size_t column;
	unsigned depth;
	double bar_start, bar_length;
	bool on_path;
};

struct tree {
	const struct result *result;
	struct arena *arena;
	const char *name;
	struct tree_line *lines;
	size_t line_count;
	bool *is_listed; /* one for each column */
};

static double share_of(const struct result *result, size_t column)
{
	const double value = (double)result->total->cells[column].value;

	return result->columns[column].dimension.kind == DIMENSION_PERCENT ? value / 100 : value;
}

static bool has_parent_in_tree(const struct result *result, const struct tree_node *node)
{
	for (size_t i = result->event_count; node->parent && i < result->measure_count; i++)
		if (!strcmp(result->columns[i].name, node->parent) &&
		    same_text(result->columns[i].node.tree, node->tree))
			return true;
	return false;
}

/* With no parent, whether it is at the top. So is a metric whose parent was not asked for. */
static bool is_child(const struct tree *tree, size_t column, const char *parent)
{
	const struct tree_node *node = &tree->result->columns[column].node;

	if (tree->is_listed[column] || !same_text(node->tree, tree->name))
		return false;
	return parent ? same_text(node->parent, parent) : !has_parent_in_tree(tree->result, node);
}

static bool is_past_threshold(const struct result *result, size_t column)
{
	const struct formula *threshold = result->columns[column].node.threshold;
	SCRATCH_ARENA(scratch);

	return share_of(result, column) > 0 &&
	       (!threshold ||
	        formula_eval(threshold, row_event_values(&scratch, result, result->total),
	                     row_seconds(result->total)) > 0);
}

/* The largest child that is past its threshold. There is none if a sibling's value is unknown. */
static size_t find_bottleneck(const struct tree *tree, const char *parent)
{
	const struct result *result = tree->result;
	size_t found = NO_INDEX;

	for (size_t i = result->event_count; i < result->measure_count; i++) {
		if (!is_child(tree, i, parent))
			continue;
		if (result->total->cells[i].status == STATUS_NOT_COUNTED)
			return NO_INDEX;
		if (is_past_threshold(result, i) &&
		    (found == NO_INDEX || share_of(result, i) > share_of(result, found)))
			found = i;
	}
	return found;
}

/*
 * What makes the children's bars fit into their parent's. They may add up to more, since Arm's are
 * shares of the parent, and many of Intel's are shares of the cycles and overlap.
 */
static double bar_scale(const struct tree *tree, const char *parent, double room)
{
	double sum = 0;

	for (size_t i = tree->result->event_count; i < tree->result->measure_count; i++)
		if (is_child(tree, i, parent))
			sum += fmax(share_of(tree->result, i), 0);
	return sum > room ? room / sum : 1;
}

/* `place` has the depth of the children, the room for their bars, and if the path leads to them. */
static void list_children(struct tree *tree, const char *parent, struct tree_line place)
{
	const struct result *result = tree->result;
	const size_t bottleneck = place.on_path ? find_bottleneck(tree, parent) : NO_INDEX;
	const double scale = bar_scale(tree, parent, place.bar_length);

	for (size_t i = result->event_count; i < result->measure_count; i++) {
		if (!is_child(tree, i, parent))
			continue;

		struct tree_line line = {i, place.depth, place.bar_start,
		                         scale * fmax(share_of(result, i), 0), i == bottleneck};

		*ARENA_PUSH(tree->arena, tree->lines, tree->line_count) = line;
		tree->is_listed[i] = true;
		line.depth = MIN(line.depth + 1, MAX_TREE_DEPTH);
		list_children(tree, result->columns[i].name, line);
		place.bar_start += line.bar_length;
	}
}

static struct tree make_tree(const struct document *document, const char *name)
{
	const struct result *result = document->result;
	struct tree tree = {result, document->arena, name,
	                    .is_listed = ARENA_NEW(document->arena, bool, result->measure_count)};

	list_children(&tree, NULL, (struct tree_line){.bar_length = 1, .on_path = true});
	/* Metrics that are their own ancestors were not reached, and must not be lost. */
	for (size_t i = result->event_count; i < result->measure_count; i++)
		if (!tree.is_listed[i] && same_text(result->columns[i].node.tree, name))
			*ARENA_PUSH(tree.arena, tree.lines, tree.line_count) =
				(struct tree_line){.column = i};
	return tree;
}

/* Looks up the name without Intel's prefix tma_ and a hybrid CPU's suffix :PMU. */
static const struct advice *find_advice(struct arena *arena, const char *metric)
{
	char *rest = arena_strdup(arena, metric + (starts_with(metric, "tma_") ? 4 : 0));
	const char *name = strsep(&rest, ":");

	for (const struct advice *advice = advice_list; advice < advice_list + LENGTH(advice_list);
	     advice++)
		for (char *globs = arena_strdup(arena, advice->names); globs;)
			if (!fnmatch(strsep(&globs, " "), name, FNM_CASEFOLD))
				return advice;
	return NULL;
}

static const char *closer_look(const struct tree *tree, const struct advice *advice)
{
	const char *command = command_line(tree->arena, &tree->result->command);

	if (!advice->options)
		return "pcount --topology";
	if (!*command || tree->result->target || strlen(command) > LONGEST_COMMAND)
		command = "COMMAND";
	return arena_format(tree->arena, "pcount %s %s", advice->options, command);
}

static void add_verdict(struct document *document, const struct tree *tree)
{
	struct block *block = block_add(document, BLOCK_FACTS, NULL);
	const struct advice *advice = NULL;
	struct strings path = {0};

	for (const struct tree_line *line = tree->lines; line < tree->lines + tree->line_count;
	     line++) {
		const char *name = tree->result->columns[line->column].name;

		if (!line->on_path)
			continue;
		strings_add(tree->arena, &path, name);
		advice = find_advice(tree->arena, name) ?: advice;
	}
	fact_add(block, "Bottleneck", strings_join(tree->arena, &path, " > "));
	if (!advice)
		return;
	fact_add(block, "What to try", advice->text);
	fact_add(block, "Look closer", closer_look(tree, advice));
}

static void add_tree_line(struct table *table, const char *heading, const struct tree_line *line)
{
	const enum colour colour = line->on_path ? COLOUR_RED : COLOUR_PLAIN;

	add_total(table, (struct total_headings){heading, "Value", "Unit", UNITS}, line->column,
	          table->result->columns[line->column].unit);

	struct table_cell *name = table->rows[table->row_count - 1].cells;

	name->depth = line->depth;
	name->colour = colour;
	if (document_shows(table->document, DETAIL_EXTRA)) {
		*table_add(table, NULL, BARS, NULL) =
			(struct table_cell){.colour = colour,
		                            .bar_start = line->bar_start,
		                            .bar_length = line->bar_length};
		table_last_column(table)->is_filled |= line->bar_length > 0;
	}
	table_add(table, NULL, PHRASES, line->on_path ? "<==" : NULL)->colour = colour;
	table_last_column(table)->position = STATUS_START;
}

static void add_tree(struct document *document, const struct tree *tree)
{
	struct arena *arena = document->arena;
	const char *heading =
		*tree->name ? arena_format(arena, "Top-down:%s", escape_word(arena, tree->name))
			    : "Top-down";
	struct table *table = table_begin(
		document,
		*tree->name ? arena_format(arena, "top-down on %s", tree->name) : "top-down");

	for (size_t i = 0; i < tree->line_count; i++)
		add_tree_line(table, heading, &tree->lines[i]);
	add_verdict(document, tree);
}

static bool has_values(const struct result *result, const char *tree)
{
	for (size_t i = result->event_count; i < result->measure_count; i++)
		if (same_text(result->columns[i].node.tree, tree) &&
		    !isnan(result->total->cells[i].value))
			return true;
	return false;
}

/* Names the metrics outside the trees that their vendor's threshold marks. */
static void add_past_thresholds(struct document *document)
{
	const struct result *result = document->result;
	struct strings names = {0};

	for (size_t i = result->event_count; i < result->measure_count; i++) {
		const struct column *column = &result->columns[i];

		if (column->node.threshold && !column->node.tree && is_past_threshold(result, i))
			strings_add(document->arena, &names, column->name);
	}
	fact_add(block_add(document, BLOCK_FACTS, NULL), "Past the vendor's threshold",
	         strings_join(document->arena, &names, ", "));
}

/* Adds a tree for each type of core that has values, or for all if none has. */
void add_topdown(struct document *document)
{
	const struct result *result = document->result;
	struct strings all = {0}, with_values = {0};

	if (!has_totals(result))
		return;
	add_past_thresholds(document);
	for (size_t i = result->event_count; i < result->measure_count; i++) {
		const char *name = result->columns[i].node.tree;

		if (!name || strings_has(&all, name))
			continue;
		strings_add(document->arena, &all, name);
		if (has_values(result, name))
			strings_add(document->arena, &with_values, name);
	}
	const struct strings *shown = with_values.count ? &with_values : &all;

	for (size_t i = 0; i < shown->count; i++) {
		const struct tree tree = make_tree(document, shown->items[i]);

		add_tree(document, &tree);
	}
}
