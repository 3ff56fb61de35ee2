#include "cli/perf_events.h"

#include <assert.h>
#include <linux/perf_event.h>
#include <string.h>

#include "base/error.h"
#include "metric/select.h"

static const struct perf_choice *perf_of(const struct selection *selection)
{
	assert(selection->rules->finish == perf_stat_rules.finish);
	return (const struct perf_choice *)selection->rules;
}

static const char *default_events(struct selection *selection)
{
	const struct pmu *core = catalog_cores(selection->catalog)->items[0];
	const bool is_cpu = !strcmp(core->name, "cpu");
	const bool front = is_cpu && pmu_has_alias(core, "stalled-cycles-frontend");
	const bool back = is_cpu && pmu_has_alias(core, "stalled-cycles-backend");

	return arena_format(selection->arena,
	                    "%s,context-switches,cpu-migrations,page-faults,cycles,%s%s"
	                    "instructions,branches,branch-misses",
	                    selection->on_cpus ? "cpu-clock" : "task-clock",
	                    front ? "stalled-cycles-frontend," : "",
	                    back ? "stalled-cycles-backend," : "");
}

/* Also adds what the default top-down lines need, on the CPUs where perf prints them. */
static int add_defaults(struct selection *selection)
{
	const struct pmus *cores = catalog_cores(selection->catalog);
	const struct pmu *core = cores->items[0];
	struct group group;

	if (perf_of(selection)->no_defaults)
		return 0;
	TRY(select_list(selection, default_events(selection), NO_INDEX));
	if (!pmu_has_alias(core, "topdown-retiring"))
		return 0;

	const size_t first = selection->event_count;
	const bool has_level_2 = cores->count == 1 && pmu_has_alias(core, "topdown-heavy-ops");

	TRY(group_find(selection->arena, has_level_2 ? "TMA2" : "TMA", &group));

	const int outcome = select_group(selection, &group, group.name);

	for (size_t i = first; i < selection->event_count; i++)
		selection->events[i].is_hidden = true;
	return outcome == -ENODEV ? 0 : outcome;
}

/* --cputype may leave out the "cpu_" of Intel's names. */
static bool is_chosen_core(const struct pmu *pmu, const char *type)
{
	return !type || !strcmp(pmu->name, type) ||
	       (starts_with(pmu->name, "cpu_") && !strcmp(pmu->name + strlen("cpu_"), type));
}

static int check_core_type(struct selection *selection)
{
	const char *type = perf_of(selection)->core_type;

	for (size_t i = 0; type && i < catalog_cores(selection->catalog)->count; i++)
		if (is_chosen_core(selection->catalog->cores.items[i], type))
			return 0;
	return type ? FAIL(ENODEV, "--cputype: this machine has no core PMU named %s", type) : 0;
}

static bool is_split(const struct selection *selection, const struct event *event)
{
	const struct perf_choice *perf = perf_of(selection);

	if (!event->encoding_count)
		return false;
	if (event->encodings->pmu->kind == PMU_CORE)
		return catalog_cores(selection->catalog)->count > 1 && !event->one_core_type &&
		       (!perf->merges_core_types || perf->core_type);
	return perf->splits_boxes && event->encodings->pmu->kind == PMU_SHARED &&
	       event->encodings->pmu != event->encodings[event->encoding_count - 1].pmu;
}

/* The names of the event's PMUs that get a row, in the order of the alphabet, as in perf. */
static struct strings pmus_with_rows(const struct selection *selection, const struct event *event)
{
	struct strings names = {0};

	for (size_t i = 0; i < event->encoding_count; i++) {
		const struct pmu *pmu = event->encodings[i].pmu;

		if (strings_has(&names, pmu->name) ||
		    (pmu->kind == PMU_CORE && !is_chosen_core(pmu, perf_of(selection)->core_type)))
			continue;
		strings_add(selection->arena, &names, pmu->name);
		for (size_t j = names.count - 1; j && strverscmp(names.items[j - 1], pmu->name) > 0;
		     j--) {
			names.items[j] = names.items[j - 1];
			names.items[j - 1] = pmu->name;
		}
	}
	return names;
}

/* "cycles:u" becomes "cpu_core/cycles/u". */
static const char *on_pmu(struct arena *arena, const char *text, const char *pmu,
                          const struct event *event)
{
	struct event_spec spec;

	parse_spec(arena, text, &spec);
	if (!spec.has_slashes)
		return arena_format(arena, "%s/%s/%s", pmu, spec.head, spec.modifiers);

	const char *terms = strchr(text, '/') + 1;

	if (event->encodings->pmu->kind != PMU_CORE || !strcmp(spec.head, "cpu"))
		return arena_format(arena, "%s/%s", pmu, terms);
	return arena_format(arena, "%s/%s%s%s", pmu, spec.head, *terms == '/' ? "" : ",", terms);
}

/* Scripts take perf's exit status to tell whether the machine has an event, or a PMU. */
static bool is_unknown_to_perf(struct selection *selection, const char *text,
                               const struct event *event)
{
	struct event_spec spec;
	struct event head;
	uint64_t code;

	if (!event->absent || parse_raw_code(text, &code))
		return false;
	parse_spec(selection->arena, text, &spec);
	return !event->generic ||
	       (spec.has_slashes && catalog_try(selection->catalog, spec.head, &head) < 0);
}

/* Gives the event the --filter of its -e, and the first -G if that is for its -e. */
static int add_row(struct selection *selection, const struct listed_event *listed,
                   struct event event)
{
	const struct perf_choice *perf = perf_of(selection);

	event.filter =
		listed->list < perf->filters.count ? perf->filters.items[listed->list] : NULL;
	if (event.filter && event.encoding_count && event.encodings->type != PERF_TYPE_TRACEPOINT)
		return FAIL(EINVAL, "--filter: %s is not a tracepoint", event.name);
	if (listed->list < perf->lists_in_first_cgroup)
		event.cgroup = *perf->cgroups.items;
	/* perf leaves the braces' modifiers out of the name. */
	if (listed->typed && !strcmp(event.name, without_spaces(selection->arena, listed->text)))
		event.short_name = without_spaces(selection->arena, listed->typed);
	return selection_append(selection, &event, listed->braces);
}

/* perf has a row for each time that an event is named, and for each of its types of core. */
static int add_event(struct selection *selection, const struct listed_event *listed)
{
	const char *text = listed->text;
	struct event whole, part;

	TRY(check_core_type(selection));
	TRY(catalog_resolve(selection->catalog, text, &whole));
	if (is_unknown_to_perf(selection, text, &whole))
		return FAIL(ENODEV, "event '%.200s': %s", text, whole.absent);
	if (!is_split(selection, &whole))
		return add_row(selection, listed, whole);

	const struct strings pmus = pmus_with_rows(selection, &whole);

	if (!pmus.count)
		return FAIL(ENODEV, "--cputype: %s cannot count %s", perf_of(selection)->core_type,
		            text);
	for (size_t i = 0; i < pmus.count; i++) {
		TRY(catalog_resolve(selection->catalog,
		                    on_pmu(selection->arena, text, pmus.items[i], &whole), &part));
		TRY(add_row(selection, listed, part));
	}
	return 0;
}

static int assign_cgroups(struct selection *selection)
{
	const struct strings *cgroups = &perf_of(selection)->cgroups;
	/* If a single -G came before any -e, it is meant for all events. */
	const bool is_for_all = cgroups->count == 1 && !perf_of(selection)->lists_in_first_cgroup;

	if (cgroups->count > selection->event_count)
		return FAIL(EINVAL,
		            "-G names %zu cgroups for %zu events: give one for each, or "
		            "use --for-each-cgroup",
		            cgroups->count, selection->event_count);
	for (size_t i = 0; cgroups->count && i < selection->event_count; i++) {
		struct event *event = &selection->events[i];

		if (is_for_all || i < cgroups->count)
			event->cgroup = cgroups->items[is_for_all ? 0 : i];
		else if (!event->cgroup)
			event->cgroup = "";
	}
	return 0;
}

/* As perf 6.12 does, leaves out virtual machines if an event has no modifier, or has u or p. */
static void exclude_guests(struct event *event)
{
	if (!event_is_on_core(event) || event->modes & MODE_GUEST)
		return;
	if (!event->has_modifiers || event->modes & MODE_USER || event->encodings->precise_ip)
		event->modes |= MODE_HOST;
}

/* Gives the metrics an event to stand beside, and every event its cgroup. */
static int finish(struct selection *selection)
{
	size_t index;

	if (selection->metric_count && !selection->event_count)
		TRY(selection_add(selection, "duration_time", &index));
	for (size_t i = 0; i < selection->event_count; i++)
		exclude_guests(&selection->events[i]);
	/* Without privilege, perf adds :u to every name, and its scripts expect that. */
	selection->narrows_all = true;
	return assign_cgroups(selection);
}

const struct selection_rules perf_stat_rules = {add_event, add_defaults, finish,
                                                .omits_ancestors = true};
