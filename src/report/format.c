#include "report/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

#define LARGEST_IN_FULL 1e21L
enum { LONGEST_ESCAPE = 6 };

const char *format_fixed(struct arena *arena, long double value, int decimals)
{
	char text[64];
	long double least = 10;

	if (!isfinite(value))
		return "-";
	for (int i = 0; i < decimals; i++)
		least /= 10;
	/* Prints a whole number as an integer, which is faster and has no minus zero. */
	if (is_uint64(value))
		snprintf(text, sizeof text, "%" PRIu64 "%s%.*d", (uint64_t)value,
		         decimals ? "." : "", decimals, 0);
	else if (fabsl(value) >= LARGEST_IN_FULL || (decimals && fabsl(value) < least))
		snprintf(text, sizeof text, "%.3Le", value);
	else
		snprintf(text, sizeof text, "%.*Lf", decimals, value);
	return arena_strdup(arena, text);
}

const char *format_real(struct arena *arena, double value)
{
	const double size = fabs(value);

	return format_fixed(arena, value, size >= 1e4 ? 0 : size >= 1e3 ? 2 : size >= 0.1 ? 4 : 6);
}

const char *format_count(struct arena *arena, long double value, const char *unit)
{
	if (value == rintl(value) || is_nanoseconds(dimension_of_unit(unit)) ||
	    (!*unit && value >= 1000))
		return format_fixed(arena, value, 0);
	return format_fixed(arena, value, *unit ? 4 : 2);
}

const char *group_digits(struct arena *arena, const char *text)
{
	const size_t sign = *text == '-' || *text == '+',
		     digits = strspn(text + sign, "0123456789");
	char *const grouped = arena_alloc(arena, strlen(text) + digits / 3 + 1, 1), *end = grouped;

	for (size_t i = 0; text[i]; i++) {
		if (i > sign && i < sign + digits && (sign + digits - i) % 3 == 0)
			*end++ = ',';
		*end++ = text[i];
	}
	return grouped;
}

/* All whole digits, and at least three in all. */
static const char *format_briefly(struct arena *arena, long double value)
{
	const long double size = fabsl(value);
	const int decimals = size >= 99.95L || value == rintl(value) ? 0
	                     : size >= 9.995L                        ? 1
	                     : size >= 0.9995L                       ? 2
	                                                             : 3;

	return group_digits(arena, size > 0 && size < 0.1 ? arena_format(arena, "%.3Lg", value)
	                                                  : format_fixed(arena, value, decimals));
}

/* The units ascend by `step`, and their list ends with NULL. */
static const char *format_in_steps(struct arena *arena, long double value, int step,
                                   const char *const *units)
{
	for (; fabsl(value) >= step - 0.5L && units[1]; units++)
		value /= step;
	return arena_format(arena, "%s %s", format_briefly(arena, value), *units);
}

const char *format_size(struct arena *arena, long double bytes)
{
	static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};

	return isfinite(bytes) && bytes != 0 ? format_in_steps(arena, bytes, 1024, sizes)
	                                     : format_briefly(arena, bytes);
}

const char *format_quantity(struct arena *arena, long double value, const char *unit)
{
	static const char *const times[] = {"ns", "us", "ms", "s", NULL};
	const struct dimension dimension = dimension_of_unit(unit);

	if (!isfinite(value) || dimension.kind == DIMENSION_COUNT || value == 0)
		return format_briefly(arena, value);
	if (dimension.kind == DIMENSION_TIME)
		return format_in_steps(arena, value * round(dimension.scale * NS_PER_S), 1000,
		                       times);
	if (dimension.kind == DIMENSION_BYTES)
		return format_size(arena, value * dimension.scale);
	return arena_format(arena, "%s %s", format_briefly(arena, value),
	                    dimension.kind == DIMENSION_ENERGY ? "J" : unit);
}

const char *format_rate(struct arena *arena, double per_second, const char *unit)
{
	static const char *const rates[] = {"/s", "k/s", "M/s", "G/s", "T/s", NULL};

	if (!isfinite(per_second))
		return "-";
	if (dimension_of_unit(unit).kind == DIMENSION_ENERGY)
		return format_quantity(arena, per_second, "W");
	if (!*unit)
		return format_in_steps(arena, per_second, 1000, rates);
	return arena_format(arena, "%s/s", format_quantity(arena, per_second, unit));
}

const char *format_whole(struct arena *arena, uint64_t value)
{
	return arena_format(arena, "%" PRIu64, value);
}

const char *format_value(struct arena *arena, const struct column *column, long double value)
{
	return column->is_real ? format_real(arena, (double)value)
	                       : format_count(arena, value, column->unit);
}

const char *format_change(struct arena *arena, double fraction)
{
	return isfinite(fraction) ? arena_format(arena, "%+.2f%%", 100 * fraction) : "-";
}

const char *format_brief_change(struct arena *arena, double fraction)
{
	const double size = fabs(fraction);

	if (size < 0.1 || !isfinite(size))
		return format_change(arena, fraction);
	return group_digits(arena, arena_format(arena, "%+.*f%%", size < 1, 100 * fraction));
}

const char *format_noise(struct arena *arena, const struct spread *spread)
{
	const double share = spread ? stats_stddev(&spread->stats) / fabs(spread->stats.mean) : NAN;

	return isfinite(share) ? arena_format(arena, "%.1f%%", 100 * share) : "-";
}

/* Rounded up, so that it never claims more than is known. */
static const char *format_bound(struct arena *arena, double value, double error95)
{
	if (!isfinite(error95) || !isfinite(value))
		return "no-bound";
	if (value == 0)
		return arena_format(arena, "+-%.3g", error95);
	return arena_format(arena, "+-%.1f%%",
	                    fabs(ceil(1000 * error95 / fabs(value) - 1e-6)) / 10);
}

static const char *format_accuracy(struct arena *arena, const struct column *column,
                                   const struct cell *cell)
{
	const char *name = status_names[cell->status];

	if (cell->status != STATUS_ESTIMATED)
		return cell->status == STATUS_EXACT ? "" : name;
	const char *bound = format_bound(arena, (double)cell->value, cell->error95);

	if (column->kind != COLUMN_EVENT)
		return arena_format(arena, "%s %s", name, bound);
	return arena_format(arena, "%s %.1f%% %s", name,
	                    cell->coverage < 1 ? fmin(fmax(100 * cell->coverage, 0.1), 99.9) : 100,
	                    bound);
}

const char *format_status(struct arena *arena, const struct column *column, const struct cell *cell)
{
	const char *accuracy = format_accuracy(arena, column, cell);

	if (!column->narrowed || !status_has_value(cell->status))
		return accuracy;
	return arena_format(arena, "%s%suser-only", accuracy, *accuracy ? " " : "");
}

const char *last_folder_and_file(const char *word)
{
	const char *last = strrchr(word, '/');
	const char *before = last ? memrchr(word, '/', (size_t)(last - word)) : NULL;

	return before && before > word && !strpbrk(word, " =") ? before + 1 : word;
}

const char *name_in_region(struct arena *arena, const char *name, const char *region)
{
	return region ? arena_format(arena, "%s@%s", name, region) : name;
}

const char *column_heading(struct arena *arena, const struct column *column, const char *region)
{
	const char *name = name_in_region(arena, column->name, region);

	return column->is_real && *column->unit ? arena_format(arena, "%s[%s]", name, column->unit)
	                                        : name;
}

const char *row_label(struct arena *arena, const struct row *row)
{
	switch (row->kind) {
	case ROW_CPU:
		return arena_format(arena, "CPU%ld", row->id);
	case ROW_CORE:
		return arena_format(arena, "S%ld-D%ld-C%ld", row->socket, row->die, row->id);
	case ROW_DIE:
		return arena_format(arena, "S%ld-D%ld", row->socket, row->die);
	case ROW_SOCKET:
		return arena_format(arena, "S%ld", row->id);
	case ROW_NODE:
		return arena_format(arena, "N%ld", row->id);
	case ROW_CORE_TYPE:
		return escape_word(arena, row->name ?: "");
	default:
		return row_types[row->kind].has_id
		               ? arena_format(arena, "%s-%ld", row->name ?: "", row->id)
		               : row->name;
	}
}

bool column_is_event(const struct column *column, const char *event)
{
	static const char *const aliases[][2] = {{"cycles", "cpu-cycles"},
	                                         {"branches", "branch-instructions"},
	                                         {"task-clock", "cpu-clock"}};
	const size_t length = strcspn(column->name, ":");

	for (size_t i = 0; i < LENGTH(aliases); i++)
		if (!strcmp(event, aliases[i][0]) && column_is_event(column, aliases[i][1]))
			return true;
	return length == strlen(event) && !strncasecmp(column->name, event, length);
}

bool column_is_cpus_busy(const struct result *result, const struct column *column)
{
	return column->implied && column->formula->event_count == 1 &&
	       column_is_event(&result->columns[*column->formula->events], "task-clock");
}

/* Includes U+0080 to U+009F, which start escape sequences on some terminals. */
static bool is_control(const unsigned char *bytes)
{
	return *bytes < ' ' || *bytes == 0x7f || (*bytes == 0xc2 && bytes[1] < 0xa0);
}

static bool is_printable_ascii(const char *text)
{
	while (*text >= ' ' && *text <= '~')
		text++;
	return !*text;
}

const char *escape_with(struct arena *arena, const char *text, const char *special,
                        const char *const replacements[])
{
	if (is_printable_ascii(text) && !strpbrk(text, special))
		return text;

	char *const escaped = arena_alloc(arena, strlen(text) + 1, LONGEST_ESCAPE);

	for (char *end = escaped; *text;) {
		const size_t length = utf8_length(text);
		const char *found = strchr(special, *text);

		if (!length) {
			end = stpcpy(end, UTF8_REPLACEMENT);
			text++;
			continue;
		}
		if (is_control((const unsigned char *)text)) {
			for (size_t i = 0; i < length; i++)
				end += sprintf(end, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		end = found ? stpcpy(end, replacements[found - special])
		            : mempcpy(end, text, length);
		text += length;
	}
	return escaped;
}

const char *escape_text(struct arena *arena, const char *text)
{
	return escape_with(arena, text, "", (const char *[]){""});
}

const char *escape_word(struct arena *arena, const char *text)
{
	return text && *text ? escape_with(arena, text, " ", (const char *[]){"_"}) : "-";
}
