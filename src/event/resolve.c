/* Finds the source that knows an event's name, and the PMUs that can count the event. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "event/encode.h"
#include "event/names.h"
#include "event/tracepoint.h"
#include "event/vendor/imported.h"

/* Only a circular definition in a table gets this deep. */
enum { MAX_DEPTH = 8 };

typedef int pmu_resolver(const struct resolve_scope *scope, const char *name);

/* A term has one weight. Where a later type of core weighs it otherwise, it becomes a new term. */
static size_t separate_weights(struct event *event, size_t first_new, size_t next_term)
{
	for (size_t i = first_new; i < event->encoding_count; i++)
		for (size_t j = 0; j < first_new; j++)
			if (event->encodings[j].term == event->encodings[i].term &&
			    event->encodings[j].weight != event->encodings[i].weight)
				event->encodings[i].term = next_term++;
	return next_term;
}

/*
 * Resolves a name on each PMU, and succeeds if any can count it. Core PMUs share their term
 * numbers, because they are alternatives. Each uncore box adds new terms.
 */
static int on_each_pmu(const struct resolve_scope *scope, const struct pmus *pmus,
                       pmu_resolver *resolve, const char *name)
{
	struct event *event = scope->event;
	const size_t first_term = *scope->term;
	size_t next_term = first_term;
	struct resolve_scope one = *scope;
	int best = UNKNOWN;

	for (size_t i = 0; i < pmus->count; i++) {
		const size_t before = event->encoding_count;
		const bool on_core = pmus->items[i]->kind == PMU_CORE;

		if (on_core && scope->pmu && scope->pmu != pmus->items[i])
			continue;
		one.pmu = pmus->items[i];
		*scope->term = on_core ? first_term : next_term;

		const int outcome = resolve(&one, name);

		if (outcome_is_error(outcome))
			return outcome;
		if (best && outcome != UNKNOWN)
			best = outcome;
		next_term = separate_weights(event, before, MAX(next_term, *scope->term));
		/* A core's table may define an uncore event, which must be added only once. */
		if (!outcome && on_core && event->encodings[before].pmu->kind != PMU_CORE)
			break;
	}
	*scope->term = next_term;
	return best;
}

/* [WEIGHT*]EVENT, or [WEIGHT*]TERMS for the scope's core. */
static int resolve_summand(struct resolve_scope scope, const char *text)
{
	const char *star = strchr(text, '*');
	struct event_spec spec;

	if (star) {
		scope.weight *= strtod(text, NULL);
		text = star + 1;
	}
	if (strchr(text, '=') && !strchr(text, '/'))
		return encode_terms(&scope, text);
	TRY(parse_spec(scope.arena, text, &spec));
	return resolve_spec(&scope, &spec);
}

/* Resolves summands joined by " + " or " - ". If one fails, none is added. */
static int resolve_sum(const struct resolve_scope *scope, const char *definition)
{
	const size_t term_before = *scope->term, count_before = scope->event->encoding_count;
	struct resolve_scope part = *scope;
	int outcome = 0;

	if (++part.depth > MAX_DEPTH)
		return FAIL(ELOOP, "its definition is circular");
	for (char *rest = arena_strdup(scope->arena, definition); rest && !outcome;) {
		const char *word = strsep(&rest, " ");

		if (!strcmp(word, "+") || !strcmp(word, "-"))
			part.weight = *word == '-' ? -scope->weight : scope->weight;
		else
			outcome = resolve_summand(part, word);
	}
	if (outcome) {
		*scope->term = term_before;
		scope->event->encoding_count = count_before;
	}
	return outcome;
}

static int resolve_entry(struct resolve_scope scope, const struct table_entry *entry, bool built_in)
{
	if (entry->refusal)
		return FAIL(EINVAL, "%s", entry->refusal);
	if (!*entry->definition)
		return UNKNOWN;
	scope.table_name = built_in ? entry->name : NULL;
	TRY(resolve_sum(&scope, entry->definition));
	scope.event->description = entry->description;
	if (*entry->unit)
		scope.event->unit = entry->unit;
	return 0;
}

/* Uses the first definition that works here. Built-in ones come first, as groups rely on them. */
static int resolve_by_tables(const struct resolve_scope *scope, const char *name)
{
	const struct table_entries listed = catalog_listed(scope->catalog, name);
	struct table_entries entries = {0};
	const char *first_cause = NULL;

	model_entries(scope->arena, catalog_model(scope->catalog, scope->pmu), name, &entries);

	for (size_t i = 0; i < entries.count + listed.count; i++) {
		const bool built_in = i < entries.count;
		const struct table_entry *entry =
			built_in ? &entries.items[i] : &listed.items[i - entries.count];

		/* The core lacks what the tables that it extends define. A list may know better. */
		if (built_in && !strcmp(entry->definition, "-")) {
			i = entries.count - 1;
			continue;
		}

		const int outcome = resolve_entry(*scope, entry, built_in);

		if (!outcome || outcome_is_error(outcome))
			return outcome;
		if (outcome != UNKNOWN && !first_cause)
			first_cause = arena_strdup(scope->arena, error_message());
	}
	return first_cause ? FAIL(ENODEV, "%s", first_cause) : UNKNOWN;
}

/* Arm's driver maps these to events that Neoverse lacks, or to speculative ones. */
static bool is_arm_branch_event(const struct pmu *pmu, const struct generic_event *generic)
{
	return starts_with(pmu->name, "arm") && generic->type == PERF_TYPE_HARDWARE &&
	       (generic->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
	        generic->config == PERF_COUNT_HW_BRANCH_MISSES);
}

/*
 * Looks for the event's own code where its generic ID will not do: with extra terms, for the
 * translator, and on Arm's mixed cores, where kernels before 6.6 cannot direct an ID to one PMU.
 */
static int resolve_generic(const struct resolve_scope *scope, const struct generic_event *generic)
{
	const bool needs_code = scope->terms.count || catalog_cores(scope->catalog)->count > 1 ||
	                        scope->pmu == &translator_pmu;
	int outcome = UNKNOWN;

	if (scope->terms.count)
		outcome = encode_alias(scope, generic->name);
	if (scope->terms.count && outcome == UNKNOWN && generic->other_name)
		outcome = encode_alias(scope, generic->other_name);
	if (outcome == UNKNOWN && (needs_code || is_arm_branch_event(scope->pmu, generic)))
		outcome = resolve_by_tables(scope, generic->name);
	if (outcome == UNKNOWN || (outcome == ABSENT && !needs_code))
		return encode_generic(scope, generic);
	return outcome;
}

static int resolve_on_core(const struct resolve_scope *scope, const char *name)
{
	const struct generic_event *generic = generic_find(scope->arena, name);
	uint64_t code;

	if (generic)
		return resolve_generic(scope, generic);
	if (parse_raw_code(name, &code))
		return encode_terms(scope, arena_format(scope->arena, "config=%" PRIu64, code));

	int outcome = resolve_by_tables(scope, name);

	if (outcome == UNKNOWN)
		outcome = encode_alias(scope, name);
	/* The imported lists come last, so that other names never cost a look at them. */
	if (outcome == UNKNOWN && import_event(scope->catalog, name))
		outcome = resolve_by_tables(scope, name);
	return outcome;
}

/* Reports a name that the tables define for another machine as absent, and not as unknown. */
static int absent_if_known(const struct resolve_scope *scope, const char *name)
{
	if (!catalog_knows(scope->catalog, name))
		return UNKNOWN;
	TRY(require_core_pmu(scope));
	return FAIL(ENODEV, "neither the kernel nor pcount's tables have it for this CPU");
}

/* Removes and returns the first bare word that is not a term of the PMU. It names an event. */
static const char *take_event_word(struct resolve_scope *scope)
{
	const struct pmu_terms all = scope->terms;
	const char *word = NULL;

	scope->terms = (struct pmu_terms){0};
	/* Asking for the alias first saves a look into sysfs in the usual case, as for msr/tsc/. */
	if (all.count == 1 && !all.items->value && pmu_has_alias(scope->pmu, all.items->name))
		return all.items->name;
	for (size_t i = 0; i < all.count; i++) {
		if (!word && !all.items[i].value && !pmu_field(scope->pmu, all.items[i].name))
			word = all.items[i].name;
		else
			*ARENA_PUSH(scope->arena, scope->terms.items, scope->terms.count) =
				all.items[i];
	}
	return word;
}

/* PMU/TERMS/ on one PMU. */
static int resolve_within_slashes(const struct resolve_scope *outer, const char *pmu_name)
{
	struct resolve_scope scope = *outer;
	const char *word = take_event_word(&scope);
	const bool is_core = scope.pmu->kind == PMU_CORE || scope.pmu == &translator_pmu;
	uint64_t code;

	if (!word && !scope.terms.count)
		return FAIL(EINVAL, "write an event or its terms between the slashes of %s//",
		            pmu_name);
	if (!word)
		return encode_terms(&scope, "");

	int outcome = encode_alias(&scope, word);

	if (outcome == UNKNOWN && (is_core || parse_raw_code(word, &code)))
		outcome = resolve_on_core(&scope, word);
	if (outcome != UNKNOWN || !catalog_entries_anywhere(scope.catalog, word).count)
		return outcome;
	if (is_core)
		return absent_if_known(&scope, word);
	return FAIL(ENODEV, "the PMU %s has no such event here", pmu_name);
}

static int resolve_breakpoint(const struct resolve_scope *scope, const char *text)
{
	struct breakpoint_spec breakpoint;

	TRY(parse_breakpoint(scope->arena, text, &breakpoint));
	return encode_fixed(scope, (struct encoding){.pmu = &breakpoint_pmu,
	                                             .bp_type = breakpoint.access,
	                                             .config1 = breakpoint.address,
	                                             .config2 = breakpoint.length});
}

/* Fails with advice if a name with a colon is an event with a wrong suffix. */
static int check_suffix(const struct resolve_scope *scope, const char *name)
{
	char *rest = arena_strdup(scope->arena, name);
	const char *head = strsep(&rest, ":");
	const char *dotted = arena_format(scope->arena, "%s.%s", head, rest);
	uint64_t code;

	if (catalog_knows(scope->catalog, dotted))
		return FAIL(EINVAL, "write it as %s", dotted);
	if (generic_find(scope->arena, head) || parse_raw_code(head, &code) ||
	    catalog_knows(scope->catalog, head) || strchr(head, '.'))
		return are_modifiers(rest) ? FAIL(EINVAL, "write all its modifiers after one colon")
		                           : bad_modifiers(rest);
	return *head && *rest && !strchr(rest, ':') ? 0 : UNKNOWN;
}

static int resolve_tracepoint(const struct resolve_scope *scope, const char *name)
{
	struct encoding encoding = {.pmu = &tracepoint_pmu};
	const int outcome = tracepoint_id(scope->catalog->machine, name, &encoding.config);

	scope->event->is_system_call = word_is(name, strcspn(name, ":"), "syscalls");
	if (outcome && !scope->catalog->in_built_in_group)
		TRY(check_suffix(scope, name));
	return outcome ?: encode_fixed(scope, encoding);
}

/* An alias with no PMU, such as `cas_count_read`, means all the boxes of the PMU that has it. */
static int resolve_bare_alias(const struct resolve_scope *scope, const char *name)
{
	const struct pmus all = pmu_match(&scope->catalog->tree, "*");
	struct pmus owners = {0};

	for (size_t i = 0; i < all.count; i++) {
		const struct pmu *pmu = all.items[i];

		if (pmu->kind == PMU_CORE || !pmu_has_alias(pmu, name))
			continue;
		if (owners.count && strcmp(pmu_family(scope->arena, pmu),
		                           pmu_family(scope->arena, owners.items[0])))
			return FAIL(EINVAL, "both %s and %s have it: write PMU/%s/",
			            owners.items[0]->name, pmu->name, name);
		*ARENA_PUSH(scope->arena, owners.items, owners.count) = pmu;
	}
	return on_each_pmu(scope, &owners, encode_alias, name);
}

static int resolve_name(const struct resolve_scope *scope, const char *name)
{
	const struct generic_event *generic = generic_find(scope->arena, name);

	if (generic && generic->type == PERF_TYPE_SOFTWARE)
		return encode_fixed(
			scope, (struct encoding){.pmu = &software_pmu, .config = generic->config});
	if (is_breakpoint(name))
		return resolve_breakpoint(scope, name);
	if (strchr(name, ':'))
		return resolve_tracepoint(scope, name);

	int outcome = on_each_pmu(scope, catalog_cores(scope->catalog), resolve_on_core, name);

	if (outcome == UNKNOWN)
		outcome = resolve_bare_alias(scope, name);
	return outcome == UNKNOWN && !scope->depth ? absent_if_known(scope, name) : outcome;
}

static bool is_known_pmu(struct catalog *catalog, const char *name)
{
	for (char *globs = catalog_setting(catalog, NULL, "known-pmus"); globs;)
		if (glob_matches(strsep(&globs, " "), name))
			return true;
	return false;
}

/* Fails with the cause, and with the table's advice on how to enable the PMU if it has any. */
static int missing_pmu(const struct resolve_scope *scope, const char *name)
{
	const char *advice =
		catalog_setting(scope->catalog, NULL, "missing-%s", pmu_stem(scope->arena, name));

	TRY(require_core_pmu(scope));
	return FAIL(ENODEV, "this machine has no PMU named %s%s%s", name, advice ? "; " : "",
	            advice ? advice : "");
}

int resolve_spec(const struct resolve_scope *outer, const struct event_spec *spec)
{
	struct catalog *catalog = outer->catalog;
	struct resolve_scope scope = *outer;

	scope.terms = join_terms(scope.arena, &spec->terms, &outer->terms);
	if (!spec->has_slashes || generic_find(scope.arena, spec->head))
		return resolve_name(&scope, spec->head);

	const struct pmus pmus = same_name(spec->head, "cpu")
	                                 ? *catalog_cores(catalog)
	                                 : pmu_match(&catalog->tree, spec->head);

	if (pmus.count && pmus.items[0]->kind == PMU_CORE && catalog->is_instrumented)
		return require_core_pmu(&scope);
	if (pmus.count == 1 && pmus.items[0]->kind == PMU_CORE && !scope.depth)
		scope.event->one_core_type = true;
	if (pmus.count)
		return on_each_pmu(&scope, &pmus, resolve_within_slashes, spec->head);

	const int outcome = scope.depth ? UNKNOWN : resolve_name(&scope, spec->head);

	if (outcome == UNKNOWN && is_known_pmu(catalog, spec->head))
		return missing_pmu(&scope, spec->head);
	return outcome;
}
