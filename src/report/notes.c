/* Puts notes into words. */
#include <string.h>

#include "report/format.h"
#include "report/report.h"

static const char *const wordings[NOTE_CODES] = {
#define WORDS(code, words) [code] = (words),
#include "result/notes.def"
#undef WORDS
};

static const char *format_figure(struct arena *arena, double figure)
{
	return figure >= 1000 ? arena_format(arena, "%.0f", figure)
	                      : arena_format(arena, "%.4g", figure);
}

/* "445 instructions", or "12 ns of task-clock" */
static const char *format_cost(struct arena *arena, const struct result *result,
                               const struct remark *remark)
{
	const char *unit = "";

	for (size_t i = 0; i < result->event_count; i++)
		if (!strcmp(result->columns[i].name, remark->subject))
			unit = result->columns[i].unit;
	return arena_format(arena, "%s %s%s%s", format_figure(arena, remark->figures[0]), unit,
	                    *unit ? " of " : "", remark->subject);
}

/* `field` is what follows the opening brace. */
static const char *fill_in(struct arena *arena, const struct result *result,
                           const struct note *note, const char *field)
{
	const bool costs = starts_with(field, "costs}"), times = starts_with(field, "times}");
	struct strings subjects = {0};

	if (starts_with(field, "cause}"))
		return note->remarks->cause ?: "";
	if (starts_with(field, "or-exact}"))
		return result->excludes_exact ? "" : ", or use --exact";
	if (*field == '0' || *field == '1')
		return format_figure(arena, note->remarks->figures[*field - '0']);
	if (!costs && !times && !starts_with(field, "subjects}"))
		return "{unknown field}";
	for (const struct remark *remark = note->remarks; remark < note->remarks + note->count;
	     remark++)
		if (remark->subject)
			strings_add(arena, &subjects,
			            costs   ? format_cost(arena, result, remark)
			            : times ? arena_format(arena, "'%s' (%.0f)", remark->subject,
			                                   remark->figures[0])
			                    : remark->subject);
	return costs ? strings_join(arena, &subjects, ", ") : strings_summary(arena, &subjects);
}

static const char *note_in_words(struct arena *arena, const struct result *result,
                                 const struct note *note)
{
	struct strings pieces = strings_split(arena, wordings[note->remarks->code], '{');

	for (size_t i = 1; i < pieces.count; i++)
		pieces.items[i] =
			arena_format(arena, "%s%s", fill_in(arena, result, note, pieces.items[i]),
		                     strchr(pieces.items[i], '}') + 1);
	return strings_join(arena, &pieces, "");
}

struct strings notes_in_words(struct arena *arena, const struct result *result)
{
	struct strings sentences = {0};

	for (size_t i = 0; i < result->notes.count; i++)
		strings_add(arena, &sentences,
		            note_in_words(arena, result, &result->notes.items[i]));
	return sentences;
}
