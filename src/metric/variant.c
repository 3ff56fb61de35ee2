#include "metric/variant.h"

#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "metric/likwid.h"

static bool has_table(const struct variant_attempt *attempt, const char *table)
{
	struct catalog *catalog = attempt->selection->catalog;
	const struct pmus *cores = catalog_cores(catalog);

	for (size_t i = 0; i < cores->count; i++)
		if ((!attempt->core || attempt->core == cores->items[i]) &&
		    strings_has(&catalog_model(catalog, cores->items[i])->names, table))
			return true;
	return false;
}

static bool meets(const struct variant_attempt *attempt, const char *condition)
{
	if (!strcmp(condition, "smt"))
		return machine_has_smt(attempt->selection->catalog->machine);
	if (!strcmp(condition, "all-cpus"))
		return attempt->selection->all_cpus;
	return has_table(attempt, condition);
}

/* A word is conditions joined by "+". */
bool variant_applies(const struct variant_attempt *attempt)
{
	const struct strings *words = &attempt->variant->tables;

	for (size_t i = 0; i < words->count; i++) {
		const struct strings conditions =
			strings_split(attempt->arena, words->items[i], '+');
		size_t met = 0;

		while (met < conditions.count && meets(attempt, conditions.items[met]))
			met++;
		if (met == conditions.count)
			return true;
	}
	return !words->count;
}

/* In a formula a condition has _ for -, and is 1 or 0. */
static bool read_condition(const struct variant_attempt *attempt, const char *word, double *value)
{
	char *name = arena_strdup(attempt->arena, word);

	for (char *dash; (dash = strchr(name, '_'));)
		*dash = '-';
	if (strcmp(name, "smt") && strcmp(name, "all-cpus") &&
	    !model_has_table(attempt->arena, name))
		return false;
	*value = meets(attempt, name);
	return true;
}

/* A formula may also name a line by its event. An event that has no line gets one. */
static int use_event(struct variant_attempt *attempt, const char *text, struct operand *operand)
{
	size_t i = 0;

	while (i < attempt->count && strcmp(attempt->candidates[i].line.text, text))
		i++;
	if (i == MAX_EVENTS)
		return FAIL(E2BIG, "more than the limit of %d events", MAX_EVENTS);
	if (i == attempt->count)
		ARENA_PUSH(attempt->arena, attempt->candidates, attempt->count)->line =
			(struct group_event){.line = attempt->parsing->line, .text = text};
	operand->event = attempt->candidates[i].is_missing_box ? NO_INDEX : i;
	return 0;
}

static bool read_definition(const struct variant_attempt *attempt, const char *word,
                            struct operand *operand)
{
	const struct group_formula *found =
		group_formula_named(&attempt->variant->definitions, word)
			?: group_formula_named(&attempt->variant->metrics.definitions, word);

	if (!found)
		return false;
	operand->formula = found->text;
	operand->name = found->name;
	operand->origin =
		arena_format(attempt->arena, "in %s of line %u", found->name, found->line);
	return true;
}

/* The line that has this alias, or else this event. A missing box reads as 0, as in LIKWID. */
static bool read_line(const struct variant_attempt *attempt, const char *word, bool by_alias,
                      struct operand *operand)
{
	for (size_t i = 0; i < attempt->variant->event_count; i++) {
		const struct event_candidate *candidate = &attempt->candidates[i];

		if (same_name(word, by_alias ? candidate->line.alias : candidate->line.text)) {
			operand->event = candidate->is_missing_box ? NO_INDEX : i;
			return true;
		}
	}
	return false;
}

static int unknown_name(const struct variant_attempt *attempt, const char *word)
{
	struct strings aliases = {0};

	for (size_t i = 0; i < attempt->variant->event_count; i++)
		strings_add(attempt->arena, &aliases, attempt->candidates[i].line.alias);
	return FAIL(EINVAL, "'%.80s' is not an alias of the EVENTSET, which has %s", word,
	            aliases.count ? strings_summary(attempt->arena, &aliases) : "none");
}

static int read_name(void *context, const char *text, struct operand *operand)
{
	struct variant_attempt *attempt = context;
	const int length = (int)(*text == '{' ? strcspn(text, "}") : strspn(text, WORD_LETTERS));
	char *word = arena_strndup(attempt->arena, text, (size_t)MAX(length, 1));

	if (*text == '{')
		return use_event(attempt, trim(word + 1), operand) ?: length + 1;
	/* An alias may repeat its options: PMC0:EDGEDETECT. */
	if (read_line(attempt, word, true, operand))
		return text[length] == ':' ? (int)strspn(text, WORD_LETTERS ":=") : length;
	if (read_definition(attempt, word, operand) ||
	    machine_variable(attempt->selection->catalog->machine, word, &operand->number) ||
	    read_line(attempt, word, false, operand) ||
	    read_condition(attempt, word, &operand->number))
		return length;
	if (!likwid_fixed_counter(word))
		return unknown_name(attempt, word);
	return use_event(attempt, likwid_fixed_counter(word), operand) ?: length;
}

/* Drops the encodings on other types of core, and names the event as perf would. */
static void keep_core(const struct variant_attempt *attempt, struct event *event)
{
	const size_t head = strcspn(event->name, "/:");
	const char *rest = event->name + head;
	size_t kept = 0;

	if (!event_is_on_core(event) || event->one_core_type)
		return;
	for (size_t i = 0; i < event->encoding_count; i++)
		if (event->encodings[i].pmu == attempt->core)
			event->encodings[kept++] = event->encodings[i];
	event->encoding_count = kept;
	event->one_core_type = true;
	event->name = arena_format(attempt->arena, "%s/%.*s%c%s", attempt->core->name, (int)head,
	                           event->name, *rest == '/' ? ',' : '/', rest + (*rest != '\0'));
	if (!kept) {
		event->absent = "that type of core does not have it";
		event->absent_errno = ENOENT;
	}
}

static void keep_box(const struct variant_attempt *attempt, struct event_candidate *candidate,
                     struct likwid_box box)
{
	struct event *event = &candidate->event;
	size_t kept = 0;

	for (size_t i = 0; i < event->encoding_count; i++)
		if (likwid_is_box(attempt->selection->catalog, box, event->encodings[i].pmu))
			event->encodings[kept++] = event->encodings[i];
	candidate->all_boxes = event->encoding_count;
	candidate->is_missing_box = !kept && !event->absent;
	event->encoding_count = kept;
	event->name =
		arena_format(attempt->arena, "%s:%s", candidate->line.text, candidate->line.alias);
}

/* Another line with the same event, or NULL. */
static const struct group_event *find_repeat(const struct variant *variant,
                                             const struct group_event *line)
{
	for (size_t i = 0; i < variant->event_count; i++)
		if (variant->events[i].line != line->line &&
		    same_name(variant->events[i].text, line->text))
			return &variant->events[i];
	return NULL;
}

/*
 * An uncore event is the sum over all boxes. It is one box's if it has LIKWID's name, or is
 * repeated under aliases that name boxes.
 */
static int resolve_line(const struct variant_attempt *attempt, struct event_candidate *candidate)
{
	struct catalog *catalog = attempt->selection->catalog;
	const struct group_event *line = &candidate->line;
	const struct likwid_box box = likwid_box_of(attempt->arena, line->alias ?: "");
	const char *on_box = likwid_box_event(catalog, box, line->text);
	const struct event *event = &candidate->event;

	candidate->is_resolved = true;
	TRY(catalog_resolve(catalog, on_box ?: line->text, &candidate->event));

	const bool is_summed =
		event->encoding_count > 1 && event->encodings->pmu->kind == PMU_SHARED;
	const struct group_event *repeat = is_summed ? find_repeat(attempt->variant, line) : NULL;

	if (on_box || (repeat && box.kind && strstr(box.kind, "BOX")))
		keep_box(attempt, candidate, box);
	else if (repeat && repeat->line < line->line)
		return FAIL(EINVAL, "%s is the sum over all boxes, and line %u has it already",
		            event->name, repeat->line);
	if (attempt->core)
		keep_core(attempt, &candidate->event);
	return 0;
}

static int resolve(const struct variant_attempt *attempt, struct event_candidate *candidate)
{
	if (!candidate->is_resolved && resolve_line(attempt, candidate))
		return group_error_at(attempt->group, candidate->line.line);
	return 0;
}

static int parse(struct variant_attempt *attempt, const struct group_formula *line,
                 const char *text, const struct formula **formula)
{
	attempt->parsing = line;
	if (formula_parse(attempt->arena, text, read_name, attempt, formula))
		return group_error_at(attempt->group, line->line);
	for (size_t i = 0; i < (*formula)->event_count; i++)
		TRY(resolve(attempt, &attempt->candidates[(*formula)->events[i]]));
	return 0;
}

/* Appends :PMU on a hybrid CPU, where each type of core has its own metrics. */
static const char *name_on_core(const struct variant_attempt *attempt, const char *name)
{
	return name && attempt->core
	               ? arena_format(attempt->arena, "%s:%s", name, attempt->core->name)
	               : name;
}

static int parse_metric(struct variant_attempt *attempt, const struct group_formula *line,
                        struct metric *metric)
{
	const struct group_formula *threshold =
		group_formula_named(&attempt->group->thresholds, line->name);

	*metric = (struct metric){.name = name_on_core(attempt, line->name), .unit = line->unit};
	TRY(parse(attempt, line, line->text, &metric->formula));
	if (!attempt->variant->metrics.is_tree)
		return 0;
	metric->node.tree = attempt->core ? attempt->core->name : "";
	metric->node.parent = name_on_core(attempt, line->parent);
	if (!threshold)
		return 0;
	return parse(attempt, threshold,
	             arena_format(attempt->arena, "(%s)>(%s)", line->text, threshold->text),
	             &metric->node.threshold);
}

int variant_prepare(struct variant_attempt *attempt)
{
	const struct variant *variant = attempt->variant;
	const struct group_formulas *shown = &variant->metrics.shown;

	for (size_t i = 0; i < variant->event_count; i++) {
		ARENA_PUSH(attempt->arena, attempt->candidates, attempt->count)->line =
			variant->events[i];
		TRY(resolve(attempt, &attempt->candidates[i]));
	}
	attempt->metrics = ARENA_NEW(attempt->arena, struct metric, shown->count);
	for (size_t i = 0; i < shown->count; i++)
		if (!variant->top_level_only || !shown->items[i].parent)
			TRY(parse_metric(attempt, &shown->items[i], &attempt->metrics[i]));
	return 0;
}
