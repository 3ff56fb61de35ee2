/* From an event's text to its encodings: which source knows the name, and on which PMUs. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "event/describe.h"
#include "event/encode.h"
#include "event/names.h"
#include "event/tracepoint.h"

/* Only a table that defines a name by itself gets this deep. */
enum { MAX_DEPTH = 8 };

typedef int pmu_resolver(struct draft *draft, const struct scope *scope, const char *name);

static int resolve_spec(struct draft *draft, const struct scope *outer, const struct spec *spec);

static bool is_absence(int outcome)
{
	return outcome == ABSENT || outcome == -EACCES;
}

static bool is_error(int outcome)
{
	return outcome < 0 && outcome != UNKNOWN && !is_absence(outcome);
}

/* Succeeds if any of them can count it. Types of core share terms; boxes get their own. */
static int on_each_pmu(struct draft *draft, const struct scope *scope, const struct pmus *pmus,
                       pmu_resolver *resolve, const char *name)
{
	struct event *event = draft->event;
	const size_t first_term = draft->term;
	size_t next_term = first_term;
	struct scope one = *scope;
	int best = UNKNOWN;

	for (size_t i = 0; i < pmus->count; i++) {
		const size_t before = event->encoding_count;
		const bool on_core = pmus->items[i]->kind == PMU_CORE;

		if (on_core && scope->pmu && scope->pmu != pmus->items[i])
			continue;
		one.pmu = pmus->items[i];
		draft->term = on_core ? first_term : next_term;

		const int outcome = resolve(draft, &one, name);

		if (is_error(outcome))
			return outcome;
		if (best && outcome != UNKNOWN)
			best = outcome;
		next_term = MAX(next_term, draft->term);
		/* A core's table may define an event of the socket, which must count only once. */
		if (!outcome && on_core && event->encodings[before].pmu->kind != PMU_CORE)
			break;
	}
	draft->term = next_term;
	return best;
}

/* [WEIGHT*]EVENT, or [WEIGHT*]TERMS for the scope's core. */
static int resolve_summand(struct draft *draft, struct scope scope, const char *text)
{
	const char *star = strchr(text, '*');
	struct spec spec;

	if (star) {
		scope.weight *= strtod(text, NULL);
		text = star + 1;
	}
	if (strchr(text, '=') && !strchr(text, '/'))
		return encode_terms(draft, &scope, text);
	TRY(parse_spec(draft->arena, text, &spec));
	return resolve_spec(draft, &scope, &spec);
}

/* Summands with " + " or " - " between them. All of them are added, or none. */
static int resolve_sum(struct draft *draft, const struct scope *scope, const char *definition)
{
	const struct draft draft_before = *draft;
	const size_t count_before = draft->event->encoding_count;
	struct scope part = *scope;
	int outcome = 0;

	if (++part.depth > MAX_DEPTH)
		return FAIL(ELOOP, "its definition goes round in a circle");
	for (char *rest = arena_strdup(draft->arena, definition); rest && !outcome;) {
		const char *word = strsep(&rest, " ");

		if (!strcmp(word, "+") || !strcmp(word, "-"))
			part.weight = *word == '-' ? -scope->weight : scope->weight;
		else
			outcome = resolve_summand(draft, part, word);
	}
	if (outcome) {
		*draft = draft_before;
		draft->event->encoding_count = count_before;
	}
	return outcome;
}

static int resolve_entry(struct draft *draft, struct scope scope, const struct table_entry *entry,
                         bool built_in)
{
	if (entry->refusal)
		return FAIL(EINVAL, "%s", entry->refusal);
	if (!*entry->definition)
		return UNKNOWN;
	scope.table_name = built_in ? entry->name : NULL;
	TRY(resolve_sum(draft, &scope, entry->definition));
	draft->event->description = entry->description;
	draft->event->unit = *entry->unit ? entry->unit : draft->event->unit;
	return 0;
}

/* The first definition that this machine can count; built-in ones first, for the groups' sake. */
static int resolve_by_tables(struct draft *draft, const struct scope *scope, const char *name)
{
	const struct table_entries listed = catalog_listed(draft->catalog, name);
	struct table_entries entries = {0};
	const char *first_cause = NULL;

	model_entries(draft->arena, catalog_model(draft->catalog, scope->pmu), name, &entries);

	for (size_t i = 0; i < entries.count + listed.count; i++) {
		const bool built_in = i < entries.count;
		const struct table_entry *entry =
			built_in ? &entries.items[i] : &listed.items[i - entries.count];
		const int outcome = resolve_entry(draft, *scope, entry, built_in);

		if (!outcome || is_error(outcome))
			return outcome;
		if (outcome != UNKNOWN && !first_cause)
			first_cause = arena_strdup(draft->arena, error_message());
	}
	return first_cause ? FAIL(ENODEV, "%s", first_cause) : UNKNOWN;
}

/* Arm's driver maps these to events that Neoverse lacks, or to speculative ones. */
static bool is_branch_event(const struct generic *generic)
{
	return generic->type == PERF_TYPE_HARDWARE &&
	       (generic->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
	        generic->config == PERF_COUNT_HW_BRANCH_MISSES);
}

/*
 * Terms need the event's real code. So do Arm's mixed cores, since kernels before 6.6 cannot aim a
 * generic event at one of them.
 */
static int resolve_generic(struct draft *draft, const struct scope *scope,
                           const struct generic *generic)
{
	const bool needs_code = scope->terms.count || catalog_cores(draft->catalog)->count > 1;
	int outcome = UNKNOWN;

	if (scope->terms.count)
		outcome = encode_alias(draft, scope, generic->name);
	if (scope->terms.count && outcome == UNKNOWN && generic->other_name)
		outcome = encode_alias(draft, scope, generic->other_name);
	if (outcome == UNKNOWN && (needs_code || is_branch_event(generic)))
		outcome = resolve_by_tables(draft, scope, generic->name);
	if (outcome == UNKNOWN || (outcome == ABSENT && !needs_code))
		return encode_generic(draft, scope, generic);
	return outcome;
}

static int resolve_on_core(struct draft *draft, const struct scope *scope, const char *name)
{
	const struct generic *generic = generic_find(draft->arena, name);
	uint64_t code;

	if (generic)
		return resolve_generic(draft, scope, generic);
	if (parse_raw_code(name, &code))
		return encode_terms(draft, scope,
		                    arena_format(draft->arena, "config=%" PRIu64, code));

	const int outcome = resolve_by_tables(draft, scope, name);

	return outcome == UNKNOWN ? encode_alias(draft, scope, name) : outcome;
}

/* A name that the tables define for some machine is no mistake. */
static int absent_if_known(struct draft *draft, const char *name)
{
	struct catalog *catalog = draft->catalog;

	if (!catalog_knows(catalog, name))
		return UNKNOWN;
	if (catalog_lacks_pmu(catalog))
		return FAIL(ENODEV, NO_PMU);
	return FAIL(ENODEV, "neither the kernel nor pcount's tables have it for this CPU");
}

/* The bare word among the terms that is no term of the PMU, and so names an event. */
static const char *take_event_word(struct arena *arena, struct scope *scope)
{
	const struct pmu_terms all = scope->terms;
	const char *word = NULL;

	scope->terms = (struct pmu_terms){0};
	for (size_t i = 0; i < all.count; i++) {
		if (!word && !all.items[i].value && !pmu_field(scope->pmu, all.items[i].name))
			word = all.items[i].name;
		else
			*ARENA_PUSH(arena, scope->terms.items, scope->terms.count) = all.items[i];
	}
	return word;
}

/* PMU/TERMS/ on one PMU. */
static int resolve_within_slashes(struct draft *draft, const struct scope *outer,
                                  const char *pmu_name)
{
	struct scope scope = *outer;
	const char *word = take_event_word(draft->arena, &scope);
	uint64_t code;

	if (!word && !scope.terms.count)
		return FAIL(EINVAL, "write an event or its terms between the slashes of %s//",
		            pmu_name);
	if (!word)
		return encode_terms(draft, &scope, "");

	int outcome = encode_alias(draft, &scope, word);

	if (outcome == UNKNOWN && (scope.pmu->kind == PMU_CORE || parse_raw_code(word, &code)))
		outcome = resolve_on_core(draft, &scope, word);
	if (outcome != UNKNOWN || !catalog_entries_anywhere(draft->catalog, word).count)
		return outcome;
	if (scope.pmu->kind == PMU_CORE)
		return absent_if_known(draft, word);
	return FAIL(ENODEV, "the PMU %s has no such event here", pmu_name);
}

static int resolve_breakpoint(struct draft *draft, const struct scope *scope, const char *text)
{
	struct breakpoint_spec breakpoint;

	TRY(parse_breakpoint(draft->arena, text, &breakpoint));
	return encode_fixed(draft, scope,
	                    (struct encoding){.pmu = &breakpoint_pmu,
	                                      .bp_type = breakpoint.access,
	                                      .config1 = breakpoint.address,
	                                      .config2 = breakpoint.length});
}

static bool names_an_event(struct draft *draft, const char *name)
{
	uint64_t code;

	return generic_find(draft->arena, name) || parse_raw_code(name, &code) ||
	       catalog_knows(draft->catalog, name);
}

/* A name with a colon that is no tracepoint may be an event with a mistaken ending. */
static int resolve_tracepoint(struct draft *draft, const struct scope *scope, const char *name)
{
	struct encoding encoding = {.pmu = &tracepoint_pmu};
	const int outcome = tracepoint_id(draft->catalog->machine, name, &encoding.config);

	if (!outcome)
		return encode_fixed(draft, scope, encoding);

	char *rest = arena_strdup(draft->arena, name);
	const char *head = strsep(&rest, ":");
	const char *dotted = arena_format(draft->arena, "%s.%s", head, rest);

	if (catalog_knows(draft->catalog, dotted))
		return FAIL(EINVAL, "write it as %s", dotted);
	if (names_an_event(draft, head) || strchr(head, '.'))
		return are_modifiers(rest) ? FAIL(EINVAL, "write all its modifiers after one colon")
		                           : bad_modifiers(rest);
	return *head && *rest && !strchr(rest, ':') ? outcome : UNKNOWN;
}

/* A bare alias means the boxes of one PMU, as `cas_count_read` does. */
static int resolve_bare_alias(struct draft *draft, const struct scope *scope, const char *name)
{
	const struct pmus all = pmu_match(&draft->catalog->tree, "*");
	struct pmus owners = {0};

	for (size_t i = 0; i < all.count; i++) {
		const struct pmu *pmu = all.items[i];

		if (pmu->kind == PMU_CORE || !pmu_has_alias(pmu, name))
			continue;
		if (owners.count && strcmp(pmu_family(draft->arena, pmu),
		                           pmu_family(draft->arena, owners.items[0])))
			return FAIL(EINVAL, "both %s and %s have it: write PMU/%s/",
			            owners.items[0]->name, pmu->name, name);
		*ARENA_PUSH(draft->arena, owners.items, owners.count) = pmu;
	}
	return on_each_pmu(draft, scope, &owners, encode_alias, name);
}

static int resolve_name(struct draft *draft, const struct scope *scope, const char *name)
{
	const struct generic *generic = generic_find(draft->arena, name);

	if (generic && generic->type == PERF_TYPE_SOFTWARE)
		return encode_fixed(
			draft, scope,
			(struct encoding){.pmu = &software_pmu, .config = generic->config});
	if (is_breakpoint(name))
		return resolve_breakpoint(draft, scope, name);
	if (strchr(name, ':'))
		return resolve_tracepoint(draft, scope, name);

	int outcome =
		on_each_pmu(draft, scope, catalog_cores(draft->catalog), resolve_on_core, name);

	if (outcome == UNKNOWN)
		outcome = resolve_bare_alias(draft, scope, name);
	return outcome == UNKNOWN && !scope->depth ? absent_if_known(draft, name) : outcome;
}

static bool is_known_pmu(struct catalog *catalog, const char *name)
{
	const struct model *model = catalog_model(catalog, NULL);
	char *globs =
		arena_strdup(catalog->arena, model_setting(catalog->arena, model, "known-pmus"));

	while (globs)
		if (glob_matches(strsep(&globs, " "), name))
			return true;
	return false;
}

/* The model's table may know how to get the PMU, or its family of numbered boxes. */
static int missing_pmu(struct catalog *catalog, const char *name)
{
	struct arena *arena = catalog->arena;
	const char *advice =
		model_setting(arena, catalog_model(catalog, NULL),
	                      arena_format(arena, "missing-%s", pmu_stem(arena, name)));

	if (catalog_lacks_pmu(catalog))
		return FAIL(ENODEV, NO_PMU);
	return FAIL(ENODEV, "this machine has no PMU named %s%s%s", name, advice ? "; " : "",
	            advice ? advice : "");
}

static int resolve_spec(struct draft *draft, const struct scope *outer, const struct spec *spec)
{
	struct catalog *catalog = draft->catalog;
	struct scope scope = *outer;

	scope.terms = join_terms(draft->arena, &spec->terms, &outer->terms);
	if (!spec->has_slashes || generic_find(draft->arena, spec->head))
		return resolve_name(draft, &scope, spec->head);

	const struct pmus pmus = same_name(spec->head, "cpu")
	                                 ? *catalog_cores(catalog)
	                                 : pmu_match(&catalog->tree, spec->head);

	if (pmus.count == 1 && pmus.items[0]->kind == PMU_CORE && !scope.depth)
		draft->event->one_core_type = true;
	if (pmus.count)
		return on_each_pmu(draft, &scope, &pmus, resolve_within_slashes, spec->head);

	const int outcome = scope.depth ? UNKNOWN : resolve_name(draft, &scope, spec->head);

	if (outcome == UNKNOWN && is_known_pmu(catalog, spec->head))
		return missing_pmu(catalog, spec->head);
	return outcome;
}

int catalog_try(struct catalog *catalog, const char *text, struct event *event)
{
	struct draft draft = {.catalog = catalog, .arena = catalog->arena, .event = event};
	struct spec spec;
	int outcome = parse_spec(catalog->arena, text, &spec);

	*event = (struct event){.unit = ""};
	if (!outcome)
		outcome = resolve_spec(&draft, &(struct scope){.weight = 1}, &spec);
	if (is_error(outcome))
		return FAIL(-outcome, "event '%.200s': %s", text, error_message());
	if (outcome == UNKNOWN)
		return outcome;
	if (outcome) {
		event->absent = arena_strdup(catalog->arena, error_message());
		event->absent_errno = outcome == ABSENT ? ENOENT : EACCES;
	}
	event->name = spec.label ? spec.label : without_spaces(catalog->arena, text);
	event->modes = spec.modes;
	event->pinned = spec.pinned;
	describe_event(catalog, &spec, event);
	return 0;
}
