/* Reads the events, metrics, #literals and functions of perf's dialect for the formula parser. */
#include "metric/vendor_names.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/dimension.h"
#include "base/error.h"
#include "event/names.h"
#include "event/vendor/vendor.h"
#include "machine/topology.h"

struct named_event {
	struct named named;
	size_t index; /* in the array of events */
};

/* The type of core that the metric is for. */
static const struct pmu *core_of(const struct vendor_names *names)
{
	struct catalog *catalog = names->selection->catalog;

	return (names->pmu ? pmu_find(&catalog->tree, names->pmu) : NULL)
	               ?: catalog_cores(catalog)->items[0];
}

/* The parts of NAME:MODIFIERS, NAME@TERMS@MODIFIERS or PMU@NAME,TERMS@MODIFIERS. */
struct perf_event_text {
	const char *pmu, *name, *terms, *modifiers; /* all but the name may be NULL */
};

static struct perf_event_text split_event(struct catalog *catalog, const char *word)
{
	char *rest = arena_strdup(catalog->arena, word);
	const bool has_terms = strchr(word, '@');
	struct perf_event_text parts = {.name = strsep(&rest, has_terms ? "@" : ":")};
	char *inside = has_terms ? strsep(&rest, "@") : NULL;

	parts.modifiers = rest && *rest ? rest : NULL;
	if (inside && !strchr(parts.name, '.') && inside[strcspn(inside, "=,")] != '=') {
		parts.pmu = parts.name;
		parts.name = strsep(&inside, ",");
	}
	parts.terms = inside;
	return parts;
}

static const char *join_event(struct arena *arena, struct perf_event_text parts)
{
	const char *modifiers = parts.modifiers ?: "";

	if (parts.pmu)
		return arena_format(arena, "%s/%s%s%s/%s", parts.pmu, parts.name,
		                    parts.terms ? "," : "", parts.terms ?: "", modifiers);
	if (parts.terms)
		return arena_format(arena, "%s/%s/%s", parts.name, parts.terms, modifiers);
	return arena_format(arena, "%s%s%s", parts.name, *modifiers ? ":" : "", modifiers);
}

static int try_event(struct catalog *catalog, struct perf_event_text parts, struct event *event)
{
	return catalog_try(catalog, join_event(catalog->arena, parts), event);
}

/* On a hybrid CPU, a core event in a metric is counted on the metric's type of core. */
static int try_on_core_type(const struct vendor_names *names, struct perf_event_text parts,
                            struct event *event)
{
	struct catalog *catalog = names->selection->catalog;

	if (parts.pmu && !strcmp(parts.pmu, "cpu") && !parts.terms)
		parts.pmu = NULL;
	if (!parts.pmu && !strcasecmp(parts.name, "tsc"))
		parts = (struct perf_event_text){"msr", "tsc", .modifiers = parts.modifiers};
	/* While a task runs on one type of core, that core's ref-cycles are the TSC's ticks. */
	if (same_text(parts.pmu, "msr") && !strcmp(parts.name, "tsc") && parts.terms &&
	    starts_with(parts.terms, "cpu=cpu_") && !names->selection->on_cpus)
		parts = (struct perf_event_text){parts.terms + strlen("cpu="), "ref-cycles",
		                                 .modifiers = parts.modifiers};

	const int outcome = try_event(catalog, parts, event);

	/* In cha@UNC_CHA_X@ the vendor's name already says which PMU it is on. */
	if (outcome == -ENOENT && parts.pmu && strchr(parts.name, '.') &&
	    !starts_with(parts.pmu, "cpu")) {
		parts.pmu = NULL;
		return try_event(catalog, parts, event);
	}
	if (outcome || !names->pmu || event->one_core_type || !event_is_on_core(event))
		return outcome;
	if (!parts.pmu && parts.terms && !strcmp(parts.name, "cpu"))
		parts.name = names->pmu;
	else
		parts.pmu = names->pmu;
	return try_event(catalog, parts, event);
}

static struct event resolve_operand(const struct vendor_names *names, const char *word)
{
	struct catalog *catalog = names->selection->catalog;
	struct perf_event_text parts = split_event(catalog, word);
	const char *name = join_event(catalog->arena, parts);
	struct event event;

	if (*word == '#')
		return absent_event(catalog->arena, word, "its value is not known on this machine");
	if (same_text(parts.modifiers, "R"))
		return absent_event(catalog->arena, name,
		                    "a retirement latency cannot be counted, and the list gives no "
		                    "typical value");

	const int outcome = try_on_core_type(names, parts, &event);

	if (outcome == -ENOENT)
		error_set("%s", catalog_lacks_pmu(catalog)
		                        ? NO_PMU
		                        : "neither the kernel nor the lists have it for this CPU");
	if (outcome)
		return absent_event(catalog->arena, name, error_message());
	/* Intel's formulas for power multiply by the unit of one model's register. */
	if (!event.absent && dimension_of_unit(event.unit).kind == DIMENSION_ENERGY)
		return absent_event(catalog->arena, word,
		                    "the formula expects energy in another unit than the kernel's; "
		                    "use -g ENERGY");
	return event;
}

static size_t find_event(struct vendor_names *names, const char *word)
{
	struct arena *arena = names->selection->arena;
	const char *key = arena_format(arena, "%s %s", names->pmu ?: "", word);

	if (!names->event_count)
		names->by_text = names_make(arena);

	struct named_event *found = names_find(&names->by_text, key);

	if (!found) {
		found = names_add(arena, &names->by_text, key, sizeof *found);
		found->index = names->event_count;
		*ARENA_PUSH(arena, names->events, names->event_count) =
			resolve_operand(names, word);
	}
	return found->index;
}

static bool has_persistent_memory(const struct machine *machine)
{
	return !access(
		arena_format(machine->arena, "%s/sys/firmware/acpi/tables/NFIT", machine->root),
		F_OK);
}

/* The value of #NAME, or NAN. */
static double literal(const struct vendor_names *names, const char *name)
{
	struct machine *machine = names->selection->catalog->machine;

	if (same_name(name, "smt_on"))
		return machine_has_smt(machine);
	if (same_name(name, "core_wide"))
		return names->selection->all_cpus ||
		       (names->selection->on_cpus && !machine_has_smt(machine));
	if (same_name(name, "target_cpu"))
		return names->selection->on_cpus;
	if (same_name(name, "has_pmem"))
		return has_persistent_memory(machine);
	if (same_name(name, "slots") && pmu_capability(core_of(names), "slots"))
		return pmu_capability(core_of(names), "slots");
	if (same_name(name, "system_tsc_freq"))
		return machine_identity(machine)->mhz > 0 ? machine->identity.mhz * 1e6 : NAN;
	if (same_name(name, "num_packages"))
		return (double)machine_division(machine, LEVEL_SOCKET)->count;
	if (same_name(name, "num_dies"))
		return (double)machine_division(machine, LEVEL_DIE)->count;
	if (same_name(name, "num_cores"))
		return (double)machine_division(machine, LEVEL_CORE)->count;
	if (same_name(name, "num_cpus"))
		return (double)MAX(machine_read_cpus(machine, CPU_FOLDER "/present").count,
		                   machine_online(machine)->count);
	return same_name(name, "num_cpus_online") ? (double)machine_online(machine)->count : NAN;
}

/* Takes a name, in which a backslash protects '-', ',' and '='. Returns it without those. */
static const char *take_word(struct arena *arena, const char **text)
{
	const char *start = *text, *end = start + (*start == '#');

	while (end += strspn(end, WORD_LETTERS ".:@?="),
	       *end == '\\' && end[1] && strchr("-,=", end[1]))
		end += 2;
	*text = end;

	char *word = ARENA_NEW(arena, char, (size_t)(end - start) + 1);

	for (char *out = word; start < end; start++)
		if (*start != '\\')
			*out++ = *start;
	return word;
}

static int call_function(struct vendor_names *names, const char *function, const char *argument,
                         struct operand *operand)
{
	if (!strcmp(function, "strcmp_cpuid_str")) {
		const int matches =
			cpuid_matches(names->selection->catalog, core_of(names), argument);

		operand->number = matches;
		return MIN(matches, 0);
	}
	if (strcmp(function, "has_event") && strcmp(function, "source_count"))
		return FAIL(EINVAL, "there is no function '%.80s'", function);

	const size_t index = find_event(names, argument);
	const struct event *event = &names->events[index];

	if (!strcmp(function, "has_event"))
		operand->number = !event->absent;
	else if (event->absent || !event->encodings)
		operand->event = index;
	else
		operand->number = (double)event->encodings[event->encoding_count - 1].term + 1;
	return 0;
}

/* From the opening parenthesis on. */
static int read_function(struct vendor_names *names, const char *function, const char **text,
                         struct operand *operand)
{
	*text += 1 + strspn(*text + 1, " ");

	const char *argument = take_word(names->selection->arena, text);

	*text += strspn(*text, " ");
	if (!*argument || **text != ')')
		return FAIL(EINVAL, "expected a name and ')' after '%.80s('", function);
	++*text;
	return call_function(names, function, argument, operand);
}

/* The list's typical latency stands for EVENT:R, however the event is written. */
static const struct vendor_metric *find_metric(const struct vendor_names *names, const char *word)
{
	struct catalog *catalog = names->selection->catalog;

	if (!glob_matches("*[@:]R", word))
		return strchr(word, '@') ? NULL : catalog_find_metric(catalog, word, names->pmu);

	const struct vendor_metric *latency = catalog_find_metric(
		catalog, arena_format(catalog->arena, "%s:R", split_event(catalog, word).name),
		names->pmu);

	if (latency)
		strings_add_once(
			catalog->arena, &names->selection->notes,
			"some metrics use the vendor's typical retirement latencies, which "
			"may not be this program's");
	return latency;
}

static void read_word(struct vendor_names *names, const char *word, struct operand *operand)
{
	const struct vendor_metric *metric = find_metric(names, word);

	operand->number = *word == '#' ? literal(names, word + 1) : NAN;
	if (metric) {
		operand->formula = metric->formula;
		operand->name = metric->name;
		operand->origin = metric->origin;
	} else if (!strcmp(word, "duration_time")) {
		operand->is_time = true;
	} else if (!strcmp(word, "user_time") || !strcmp(word, "system_time")) {
		/* perf's formulas have these in seconds. The colon makes it the event's name. */
		operand->formula = arena_format(names->selection->arena, "%s:/1e9", word);
		operand->name = operand->origin = word;
	} else if (isnan(operand->number) && strcmp(word, "NaN")) {
		operand->event = find_event(names, word);
	}
}

static int read_name(void *context, const char *text, struct operand *operand)
{
	struct vendor_names *names = context;
	const char *end = text, *word = take_word(names->selection->arena, &end);

	if (!*word || strlen(word) > MAX_EVENT_TEXT)
		return FAIL(EINVAL, "expected a name at '%.24s'", text);
	if (end[strspn(end, " ")] == '(') {
		end += strspn(end, " ");
		TRY(read_function(names, word, &end, operand));
	} else {
		read_word(names, word, operand);
	}
	return (int)(end - text);
}

int vendor_formula_parse(struct vendor_names *names, const struct vendor_metric *metric,
                         const char *text, const struct formula **formula)
{
	names->pmu = metric->pmu;
	return formula_parse_perf(names->selection->arena, text, metric->origin, read_name, names,
	                          formula);
}
