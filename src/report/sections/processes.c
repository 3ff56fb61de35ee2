/* The sections that say which process was which, and when each ran. */
#include <stdlib.h>
#include <string.h>

#include "base/shell.h"
#include "report/document.h"

enum { LONGEST_ARGUMENTS = 48, MOST_SPANS = 2000 };

/* A name or an argument, and how many processes of that name have it. */
struct word_use {
	struct named key;
	size_t count;
	const struct row *latest;
};

/* `word` is NULL for the name itself. */
static struct word_use *find_use(struct arena *arena, struct names *uses, const struct row *row,
                                 const char *word)
{
	SCRATCH_ARENA(scratch);
	const char *key =
		arena_format(&scratch, "%s%c%s", row->name ?: "", word ? '\n' : '\t', word ?: "");

	return names_get(arena, uses, key, sizeof(struct word_use));
}

static struct names count_uses(struct arena *arena, struct rows processes)
{
	struct names uses = names_make(arena);

	for (size_t i = 0; i < processes.count; i++) {
		const struct row *row = processes.items[i];

		for (size_t k = 0; k < row->arguments.count; k++) {
			struct word_use *use =
				find_use(arena, &uses, row, k ? row->arguments.items[k] : NULL);

			use->count += use->latest != row;
			use->latest = row;
		}
	}
	return uses;
}

/* The name, and the arguments that at most half of its namesakes have; all if there are none. */
static const char *short_command(struct arena *arena, struct names *uses, const struct row *row)
{
	const size_t namesakes = find_use(arena, uses, row, NULL)->count;
	struct strings rare = {0}, all = {0};

	for (size_t i = 1; i < row->arguments.count; i++) {
		const char *word = row->arguments.items[i];

		strings_add(arena, &all, word);
		if (2 * find_use(arena, uses, row, word)->count <= namesakes)
			strings_add(arena, &rare, last_folder_and_file(word));
	}
	const char *text = command_line(arena, rare.count ? &rare : &all);
	size_t length = 0;

	while (text[length] && length < LONGEST_ARGUMENTS)
		length += MAX(utf8_length(text + length), 1);
	return arena_format(arena, "%s%s%.*s%s", row->name ?: "", length ? " " : "", (int)length,
	                    text, text[length] ? "..." : "");
}

static double start_of(const struct row *row)
{
	return row_resource(row, RESOURCE_START);
}

static int earliest_first(const void *a, const void *b)
{
	const struct row *x = *(struct row *const *)a, *y = *(struct row *const *)b;

	return COMPARE(start_of(x), start_of(y)) ?: COMPARE(x->id, y->id);
}

static int longest_first(const void *a, const void *b)
{
	const struct row *x = *(struct row *const *)a, *y = *(struct row *const *)b;

	return COMPARE(row_seconds(y), row_seconds(x)) ?: earliest_first(a, b);
}

/* Those whose lives are known, which they are not in older runs. */
static struct rows timed_processes(const struct document *document)
{
	struct rows rows = rows_of_kind(document->arena, &document->result->rows, ROW_PROCESS);
	size_t kept = 0;

	for (size_t i = 0; i < rows.count; i++)
		if (isfinite(start_of(rows.items[i]) + row_seconds(rows.items[i])))
			rows.items[kept++] = rows.items[i];
	rows.count = kept;
	return rows;
}

void add_process_commands(struct document *document, struct rows shown, size_t column)
{
	const struct rows all = timed_processes(document);
	const struct column *order = &document->result->columns[column];
	struct arena *arena = document->arena;

	if (all.count < 2)
		return;
	struct names uses = count_uses(arena, all);
	struct table *table = table_begin(document, "what those processes ran");

	for (size_t i = 0; i < shown.count; i++) {
		const struct row *row = shown.items[i];

		table_add_row(table);
		table_add(table, "process", NAMES, arena_format(arena, "%ld", row->id));
		table_add(table, "parent", NAMES,
		          row->parent_id ? arena_format(arena, "%ld", row->parent_id) : "-");
		table_add_seconds(table, "start", start_of(row), 6);
		table_add_seconds(table, "time", row_seconds(row), 6);
		if (order->kind == COLUMN_EVENT)
			table_add_measure(table, order, row->cells[column].value,
			                  row->cells[column].status);
		table_add(table, "command", PHRASES, short_command(arena, &uses, row));
	}
}

static const char *describe_process(struct arena *arena, const struct row *row)
{
	const char *parent =
		row->parent_id ? arena_format(arena, ", child of %ld", row->parent_id) : "";
	const char *command =
		row->arguments.count ? command_line(arena, &row->arguments) : row->name;

	return arena_format(arena, "%ld%s, from %.3f s for %.3f s: %s", row->id, parent,
	                    start_of(row), row_seconds(row), command ?: "");
}

/* Each process goes on the first line that is free. `ends` has the time when each line is. */
static size_t take_line(struct plot *plot, double *ends, const struct row *row)
{
	size_t line = 0;

	while (line < plot->line_count && ends[line] > start_of(row))
		line++;
	ends[line] = start_of(row) + row_seconds(row);
	plot->line_count = MAX(plot->line_count, line + 1);
	return line;
}

void add_process_spans(struct document *document)
{
	struct arena *arena = document->arena;
	struct rows rows = timed_processes(document);

	if (rows.count < 2)
		return;
	struct block *block = block_add(document, BLOCK_PLOTS, "Processes over time");
	struct plot *plot = ARENA_PUSH(arena, block->plots, block->plot_count);
	struct names uses = count_uses(arena, rows);
	double *ends = ARENA_NEW(arena, double, MOST_SPANS), end_s = 0;

	fact_add(block, NULL,
	         "Each bar is the life of a process. Point at it, or use the arrow keys, for the "
	         "whole command.");
	if (rows.count > MOST_SPANS)
		fact_format(block, NULL, "The %d longest of %zu are shown.", MOST_SPANS,
		            rows.count);
	qsort(rows.items, rows.count, sizeof *rows.items, longest_first);
	rows.count = MIN(rows.count, MOST_SPANS);
	qsort(rows.items, rows.count, sizeof *rows.items, earliest_first);
	for (size_t i = 0; i < rows.count; i++) {
		const struct row *row = rows.items[i];
		const size_t line = take_line(plot, ends, row);

		*ARENA_PUSH(arena, plot->spans, plot->span_count) =
			(struct plot_span){.start_s = start_of(row),
		                           .end_s = ends[line],
		                           .line = line,
		                           .family = row->name ?: "",
		                           .label = short_command(arena, &uses, row),
		                           .detail = describe_process(arena, row)};
		end_s = fmax(end_s, ends[line]);
	}
	plot_set_time_axis(plot, end_s);
}
