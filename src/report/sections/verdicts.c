/* The sections that give the answer first: a comparison in a sentence, and the main figures. */
#include <string.h>

#include "base/shell.h"
#include "report/document.h"
#include "result/findings.h"

enum { MOST_NAMES_IN_A_LINE = 12 };
/* With no interval to go by, a change is shown if it is over this fraction. */
#define NOTABLE_CHANGE 0.01
/* More runs are advised only if they would take at most this long. */
enum { LONGEST_ADVISED_S = 3600 };

static const char *name_before(struct arena *arena, const struct result *result,
                               const struct comparison *comparison)
{
	if (comparison->baseline)
		return comparison->baseline_name ?: comparison->baseline;
	return result->name ?: command_line(arena, &result->command);
}

static const char *name_after(struct arena *arena, const struct comparison *comparison)
{
	if (comparison->name)
		return comparison->name;
	return comparison->command.count ? command_line(arena, &comparison->command) : "this run";
}

static bool is_resource(const struct result *result, const struct change *change,
                        enum resource resource)
{
	return !change->region && change->kind == COLUMN_RESOURCE &&
	       !strcmp(change->name, resource_column(result, resource)->name);
}

static const struct change *find_time(const struct result *result,
                                      const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->change_count; i++)
		if (is_resource(result, &comparison->changes[i], RESOURCE_TIME))
			return &comparison->changes[i];
	return NULL;
}

/* How many times faster or slower, with enough digits to tell the ends of the interval apart. */
static const char *describe_factor(struct arena *arena, const struct change *time)
{
	const double power = time->verdict == VERDICT_LOWER ? -1 : 1;
	const double one = pow(fmax(1 + time->ci95.low, 0), power);
	const double other = pow(1 + time->ci95.high, power);
	const int decimals = fabs(one - other) < 0.01 ? 3 : 2;

	return arena_format(arena, "is %.*f times %s (95%%: %.*f to %.*f)", decimals,
	                    pow(1 + time->change, power), power < 0 ? "faster" : "slower", decimals,
	                    fmin(one, other), decimals, fmax(one, other));
}

static const char *describe_time(struct arena *arena, const struct change *time)
{
	if (isnan(time->ci95.low + time->ci95.high))
		return arena_format(arena,
		                    "took %.2f times as long, but a single run proves nothing",
		                    1 + time->change);
	if (change_is_clear(time))
		return describe_factor(arena, time);

	const char *figures = arena_format(
		arena, "%s (95%%: %s to %s)", format_change(arena, time->change),
		format_change(arena, time->ci95.low), format_change(arena, time->ci95.high));

	if (time->verdict == VERDICT_SAME)
		return arena_format(arena, "takes the same time: %s", figures);
	if (time->caveat == CAVEAT_LOAD)
		figures = arena_format(arena, "%s, under the load of other programs", figures);
	if (time->runs_needed &&
	    (double)time->runs_needed * (time->before + time->after) <= LONGEST_ADVISED_S)
		figures = arena_format(arena, "%s; about %s runs would tell", figures,
		                       format_whole(arena, time->runs_needed));
	return arena_format(arena, "shows no clear change in time: %s", figures);
}

static const char *describe_count(struct arena *arena, const struct change *count)
{
	if (change_is_clear(count))
		return arena_format(arena, "has %.2f%% %s %s", 100 * fabs(count->change),
		                    count->change > 0 ? "more" : "fewer", count->name);
	return arena_format(arena, "shows no %schange in %s: %s",
	                    count->verdict == VERDICT_SAME ? "" : "clear ", count->name,
	                    format_change(arena, count->change));
}

/* The time, or the first count if the time is not the program's own. It may be NULL. */
static const struct change *find_headline(const struct result *result,
                                          const struct comparison *comparison)
{
	const struct change *time = find_time(result, comparison);

	if (!time || time->caveat != CAVEAT_TRANSLATOR)
		return time;
	for (const struct change *count = comparison->changes; count < time; count++)
		if (count->kind == COLUMN_EVENT && isfinite(count->ci95.low))
			return count;
	return NULL;
}

/* Opens with the gates that failed. A change that is not clear would only distract from them. */
void add_verdicts(struct document *document)
{
	static const enum colour colours[] = {[VERDICT_SAME] = COLOUR_BOLD,
	                                      [VERDICT_LOWER] = COLOUR_GREEN,
	                                      [VERDICT_HIGHER] = COLOUR_RED,
	                                      [VERDICT_INCONCLUSIVE] = COLOUR_BOLD};
	const struct result *result = document->result;
	struct arena *arena = document->arena;
	struct block *block = block_add(document, BLOCK_MESSAGES, NULL);
	struct strings broken = {0};

	for (size_t i = 0; result->comparison_count && i < result->gate_count; i++)
		if (result->gates[i].outcome == GATE_FAILED)
			strings_add(arena, &broken, result->gates[i].rule);
	if (broken.count)
		message_add(block, "verdict",
		            arena_format(arena, "failed, because %s",
		                         strings_join(arena, &broken, " and ")),
		            COLOUR_RED);
	for (size_t i = 0; i < result->comparison_count; i++) {
		const struct comparison *comparison = &result->comparisons[i];
		const struct change *change = find_headline(result, comparison);

		if (!change || !isfinite(change->change) ||
		    (broken.count && change->verdict == VERDICT_INCONCLUSIVE))
			continue;
		message_add(
			block, "verdict",
			arena_format(arena, "compared with %s, %s %s",
		                     name_before(arena, result, comparison),
		                     name_after(arena, comparison),
		                     (change->kind == COLUMN_EVENT ? describe_count
		                                                   : describe_time)(arena, change)),
			colours[change->verdict]);
	}
}

static bool has_changed(const struct change *change)
{
	if (change->caveat > CAVEAT_LOAD)
		return true;
	if (change->verdict != VERDICT_INCONCLUSIVE)
		return change->verdict != VERDICT_SAME;
	return isnan(change->ci95.low) && fabs(change->change) > NOTABLE_CHANGE;
}

/* Time, then memory, then what else changed. The rest comes last, and gets no row. */
enum precedence { TIME_FIRST, MEMORY_SECOND, CHANGED, UNCHANGED, LEFT_OUT };

static enum precedence precedence_of(const struct result *result, const struct change *change)
{
	if (change->caveat == CAVEAT_TRANSLATOR)
		return LEFT_OUT;
	if (is_resource(result, change, RESOURCE_TIME))
		return TIME_FIRST;
	if (is_resource(result, change, RESOURCE_PEAK_MEMORY))
		return MEMORY_SECOND;
	return has_changed(change) ? CHANGED : UNCHANGED;
}

static void add_unchanged(struct document *document, const struct comparison *comparison)
{
	struct arena *arena = document->arena;
	struct block *block = block_add(document, BLOCK_FACTS, NULL);
	struct strings names = {0};

	block->indented = true;
	for (size_t i = 0; i < comparison->change_count; i++) {
		const struct change *change = &comparison->changes[i];

		if (precedence_of(document->result, change) == UNCHANGED &&
		    status_has_value(change->status))
			strings_add(arena, &names,
			            name_in_region(arena, change->name, change->region));
	}
	if (names.count)
		fact_format(block, NULL, "no clear change: %s",
		            names.count > MOST_NAMES_IN_A_LINE ? strings_summary(arena, &names)
		                                               : strings_join(arena, &names, ", "));
}

void add_main_changes(struct document *document)
{
	const struct result *result = document->result;

	for (size_t i = 0; i < result->comparison_count; i++) {
		const struct comparison *comparison = &result->comparisons[i];
		const char *whose = result->comparison_count > 1
		                            ? name_after(document->arena, comparison)
		                            : NULL;
		struct table *table = table_begin(document, whose);

		table->keys = 1;
		for (enum precedence precedence = TIME_FIRST; precedence < UNCHANGED; precedence++)
			for (size_t k = 0; k < comparison->change_count; k++)
				if (precedence_of(result, &comparison->changes[k]) == precedence)
					add_change(table, &comparison->changes[k]);
		add_unchanged(document, comparison);
	}
}

void add_main_figures(struct document *document)
{
	const struct result *result = document->result;
	struct table *table = table_begin(document, NULL);

	for (size_t i = 0; i < result->column_count; i++) {
		const struct column *column = &result->columns[column_at(result, i)];
		const struct cell *cell = &result->total->cells[column_at(result, i)];

		if (!column->is_compared || (column->kind == COLUMN_RESOURCE && isnan(cell->value)))
			continue;
		table_add_row(table);
		table_add(table, "measure", NAMES, table_name_of(table, column, NULL));
		table_add_value(table, result->runs > 1 ? "mean" : "value", column, cell->value,
		                STATUS_EXACT);
		table_add(table, "std.dev.", NUMBERS,
		          format_noise(table->arena, result->runs ? cell->spread : NULL));
		table_add(table, "status", PHRASES, format_status(table->arena, column, cell));
	}
}
