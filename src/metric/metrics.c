/* Adds to a selection the metrics of groups and of --metric, and obvious ratios such as IPC. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "event/names.h"
#include "machine/topology.h"
#include "metric/select.h"

enum { MAX_BARE_NAME = 256, MAX_SAME_NAME = 16 };

const struct obvious_ratio obvious_ratios[] = {
	{"CPUs_utilised", "", "1e-9*", "task-clock", NULL},
	{"clock", "GHz", "", "cycles", "task-clock"},
	{"IPC", "", "", "instructions", "cycles"},
	{"branch_miss_ratio", "%", "100*", "branch-misses", "branches"},
	{"cache_miss_ratio", "%", "100*", "cache-misses", "cache-references"},
	{"frontend_stall_ratio", "%", "100*", "stalled-cycles-frontend", "cycles"},
	{"backend_stall_ratio", "%", "100*", "stalled-cycles-backend", "cycles"},
	{"L1d_load_miss_ratio", "%", "100*", "L1-dcache-load-misses", "L1-dcache-loads"},
	{"L1d_prefetch_miss_ratio", "%", "100*", "L1-dcache-prefetch-misses",
         "L1-dcache-prefetches"},
	{"L1i_load_miss_ratio", "%", "100*", "L1-icache-load-misses", "L1-icache-loads"},
	{"LLC_load_miss_ratio", "%", "100*", "LLC-load-misses", "LLC-loads"},
	{"dTLB_load_miss_ratio", "%", "100*", "dTLB-load-misses", "dTLB-loads"},
	{"iTLB_load_miss_ratio", "%", "100*", "iTLB-load-misses", "iTLB-loads"},
	{0},
};

static const struct metric *find_metric(const struct selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->metric_count; i++)
		if (same_name(selection->metrics[i].name, name))
			return &selection->metrics[i];
	return NULL;
}

static bool is_taken(const struct selection *selection, const char *name)
{
	return find_metric(selection, name) || selection_find(selection, name) != NO_INDEX;
}

static int append_metric(struct selection *selection, struct metric metric)
{
	if (selection->metric_count == MAX_METRICS)
		return FAIL(E2BIG, "more than the limit of %d metrics", MAX_METRICS);
	*ARENA_PUSH(selection->arena, selection->metrics, selection->metric_count) = metric;
	return 0;
}

int select_group_metric(struct selection *selection, const char *group, struct metric metric)
{
	const char *const own_name = metric.name;

	for (unsigned copy = 1; is_taken(selection, metric.name); copy++) {
		const struct metric *other = find_metric(selection, metric.name);

		if (other && !strcmp(other->formula->text, metric.formula->text))
			return 0;
		if (copy > MAX_SAME_NAME)
			return FAIL(EINVAL, "more than %d metrics are named %s", MAX_SAME_NAME,
			            own_name);
		metric.name =
			copy == 1 ? arena_format(selection->arena, "%s:%s",
		                                 without_spaces(selection->arena, group), own_name)
				  : arena_format(selection->arena, "%s:%u", own_name, copy);
	}
	return append_metric(selection, metric);
}

bool machine_variable(struct machine *machine, const char *word, double *value)
{
	if (same_name(word, "inverseClock")) {
		const double mhz = machine_identity(machine)->mhz;

		*value = mhz > 0 ? 1 / (mhz * 1e6) : NAN;
	} else if (same_name(word, "num_sockets")) {
		*value = (double)machine_division(machine, LEVEL_SOCKET)->count;
	} else if (same_name(word, "num_numadomains")) {
		*value = (double)MAX(machine_division(machine, LEVEL_MEMORY)->count, 1);
	} else {
		return false;
	}
	return true;
}

/* Reads a name in --metric. A '-' is part of the name if that makes a known one, else a minus. */
static int read_event_name(void *context, const char *text, struct operand *operand)
{
	struct selection *selection = context;
	const size_t whole = *text == '{' ? strcspn(text, "}") : strspn(text, WORD_LETTERS ".:-");
	char *name = arena_strndup(selection->arena, text,
	                           *text == '{' ? whole : MIN(whole, MAX_BARE_NAME));

	if (*text == '{')
		return selection_add(selection, trim(name + 1), &operand->event) ?: (int)whole + 1;
	for (char *minus = name + strlen(name); minus; minus = strrchr(name, '-')) {
		struct event event;

		*minus = '\0';
		if (machine_variable(selection->catalog->machine, name, &operand->number))
			return (int)strlen(name);
		if (selection_find(selection, name) != NO_INDEX ||
		    !catalog_try(selection->catalog, name, &event)) {
			TRY(selection_add(selection, name, &operand->event));
			return (int)strlen(name);
		}
	}
	catalog_unknown(selection->catalog, arena_strndup(selection->arena, text, MAX(whole, 1)));
	return FAIL(ENOENT, "%s%s", error_message(),
	            text[whole] == '/' ? " (in a formula, write PMU/EVENT/ in braces)" : "");
}

static int select_metric(struct selection *selection, const char *text)
{
	char *formula = arena_strdup(selection->arena, text);
	const char *title = strsep(&formula, "=");
	struct metric metric = {0};

	if (!formula)
		return FAIL(EINVAL, "write NAME=FORMULA");
	TRY(parse_metric_title(selection->arena, title, &metric.name, &metric.unit));
	TRY(formula_parse(selection->arena, formula, read_event_name, selection, &metric.formula));
	if (find_metric(selection, metric.name))
		return FAIL(EINVAL, "another metric has that name");
	return append_metric(selection, metric);
}

int select_metrics(struct selection *selection, const struct strings *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		if (select_metric(selection, texts->items[i]))
			return FAIL(EINVAL, "--metric '%.200s': %s", texts->items[i],
			            error_message());
	for (size_t i = 0; i < selection->metric_count; i++)
		if (selection_find(selection, selection->metrics[i].name) != NO_INDEX)
			return FAIL(EINVAL, "the metric '%s' has the name of an event",
			            selection->metrics[i].name);
	return 0;
}

static bool is_generic(const struct event *event, const char *name)
{
	return event->generic && !event->absent && !strcmp(event->generic, name);
}

/* Whether two events cover the same work. A clock covers all of it, whatever its modes. */
static bool are_comparable(const struct event *a, const struct event *b)
{
	if (is_generic(b, "task-clock"))
		return !a->one_core_type && (!a->modes || a->modes == (MODE_USER | MODE_KERNEL));
	if (a->one_core_type || b->one_core_type)
		return a->modes == b->modes && a->encoding_count == b->encoding_count &&
		       a->encodings->pmu == b->encodings->pmu;
	return a->modes == b->modes;
}

static bool share_a_bundle(const struct selection *selection, size_t a, size_t b)
{
	for (size_t i = 0; i < selection->bundle_count; i++)
		if (bundle_has(&selection->bundles[i], a) && bundle_has(&selection->bundles[i], b))
			return true;
	return false;
}

/* NULL unless that event is the numerator, and a denominator is there to match. */
static const char *ratio_formula(const struct selection *selection,
                                 const struct obvious_ratio *ratio, size_t numerator, bool bundled)
{
	const struct event *events = selection->events;

	if (!is_generic(&events[numerator], ratio->numerator))
		return NULL;
	if (!ratio->denominator)
		return arena_format(selection->arena, "%s$%zu/time", ratio->factor, numerator);
	for (size_t i = 0; i < selection->event_count; i++)
		if (is_generic(&events[i], ratio->denominator) &&
		    are_comparable(&events[numerator], &events[i]) &&
		    (!bundled || share_a_bundle(selection, numerator, i)))
			return arena_format(selection->arena, "%s$%zu/$%zu", ratio->factor,
			                    numerator, i);
	return NULL;
}

/* The suffix that tells instructions:u from instructions:k, or cpu_atom's from cpu_core's. */
static const char *qualifier(struct arena *arena, const struct event *event)
{
	const char *colon = strrchr(event->name, ':');

	if (event->one_core_type)
		return arena_format(arena, ":%s", event->encodings->pmu->name);
	return colon ? colon : "";
}

/* Returns whether it found the events. */
static bool select_ratio(struct selection *selection, const struct obvious_ratio *ratio,
                         bool bundled)
{
	struct metric found[MAX_SAME_NAME];
	size_t count = 0;

	for (size_t i = 0; i < selection->event_count && count < LENGTH(found); i++) {
		const char *text = ratio_formula(selection, ratio, i, bundled);

		if (text && !formula_load(selection->arena, text, selection->event_count,
		                          &found[count].formula))
			found[count++].name = qualifier(selection->arena, &selection->events[i]);
	}
	for (size_t i = 0; i < count; i++) {
		const char *name = count == 1 ? ratio->name
		                              : arena_format(selection->arena, "%s%s", ratio->name,
		                                             found[i].name);

		if (!is_taken(selection, name))
			append_metric(selection,
			              (struct metric){name, ratio->unit, found[i].formula,
			                              .implied = true});
	}
	return count;
}

/* Prefers two events from the same bundle, since they are counted over the same time. */
int select_obvious_metrics(struct selection *selection)
{
	for (size_t i = 0; obvious_ratios[i].name; i++)
		if (!selection->bundle_count || !select_ratio(selection, &obvious_ratios[i], true))
			select_ratio(selection, &obvious_ratios[i], false);
	return 0;
}
