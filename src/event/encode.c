/* Turns PMU terms into config bits, and checks that the PMU really has the event. */
#include "event/encode.h"

#include <string.h>

#include "base/number.h"

/* Intel's top-down metrics are pseudo-events: event 0, with these umasks. */
enum { SLOTS = 0x0400, FIRST_TOPDOWN_METRIC = 0x8000, TOPDOWN_METRIC_BITS = 0x0700 };
/* Arm's common events, whose presence the core reports, are 0 to 0x3f and 0x4000 to 0x403f. */
enum { ARM_COMMON_EVENT_BITS = 0x403f };
/* On hybrid machines, the upper half of a generic event's config holds the PMU's type. */
enum { EXTENDED_TYPE_SHIFT = 32 };

static int append(const struct resolve_scope *scope, struct encoding encoding)
{
	struct event *event = scope->event;

	encoding.term = (*scope->term)++;
	encoding.weight = scope->weight;
	*ARENA_PUSH(scope->arena, event->encodings, event->encoding_count) = encoding;
	return 0;
}

int require_core_pmu(const struct resolve_scope *scope)
{
	if (scope->catalog->is_instrumented)
		return FAIL(ENODEV, "--instrument counts what the code does, and models no cycles, "
		                    "caches or predictors");
	if (!catalog_lacks_pmu(scope->catalog))
		return 0;
	scope->event->needs_pmu = true;
	return FAIL(ENODEV, NO_PMU);
}

int encode_fixed(const struct resolve_scope *scope, struct encoding encoding)
{
	if (scope->terms.count)
		return FAIL(EINVAL, "a %s event takes no term '%s'", encoding.pmu->name,
		            scope->terms.items[0].name);
	encoding.type = encoding.pmu->type;
	return append(scope, encoding);
}

static int unknown_term(struct arena *arena, const struct pmu *pmu, const char *name)
{
	struct strings known = pmu_field_names(pmu);

	if (pmu->kind == PMU_CORE && !pmu->folder)
		return FAIL(ENODEV,
		            "/sys is not mounted, so the bits of the PMU's terms are unknown");
	strings_add(arena, &known, "config");
	return FAIL(EINVAL, "the PMU %s has no term '%s'; it has %s", pmu->name, name,
	            strings_join(arena, &known, ", "));
}

static int set_term(struct arena *arena, const struct pmu *pmu, const struct pmu_term *term,
                    uint64_t config[CONFIG_WORDS])
{
	const struct format_field *field = pmu_field(pmu, term->name);
	uint64_t value = 1;

	if (!field)
		return unknown_term(arena, pmu, term->name);
	if (term->value && parse_unsigned(term->value, 0, UINT64_MAX, &value))
		return FAIL(EINVAL, "term '%s': %s", term->name, error_message());
	return field_set(field, value, config);
}

/* Sets the whole words first, or "inv,config=0x3c" would lose its inv. */
static int set_terms(struct arena *arena, const struct pmu *pmu, const struct pmu_terms *terms,
                     uint64_t config[CONFIG_WORDS])
{
	for (size_t i = 0; i < terms->count; i++)
		if (starts_with(terms->items[i].name, "config"))
			TRY(set_term(arena, pmu, &terms->items[i], config));
	for (size_t i = 0; i < terms->count; i++)
		if (!starts_with(terms->items[i].name, "config"))
			TRY(set_term(arena, pmu, &terms->items[i], config));
	return 0;
}

static const struct pmu_term *find_term(const struct pmu_terms *terms, const char *name)
{
	for (size_t i = 0; i < terms->count; i++)
		if (!strcmp(terms->items[i].name, name))
			return &terms->items[i];
	return NULL;
}

/* Takes the values that an alias marks with "=?" from the user's terms. */
static int fill_parameters(struct pmu_terms *own, const struct pmu_terms *given)
{
	for (size_t i = 0; i < own->count; i++) {
		struct pmu_term *term = &own->items[i];

		if (!same_text(term->value, "?"))
			continue;
		if (!find_term(given, term->name))
			return FAIL(EINVAL, "needs a value for the term '%s'", term->name);
		*term = *find_term(given, term->name);
	}
	return 0;
}

static int make_config(const struct resolve_scope *scope, const char *text,
                       uint64_t config[CONFIG_WORDS])
{
	struct pmu_terms own;

	TRY(parse_terms(scope->arena, text, &own));
	TRY(fill_parameters(&own, &scope->terms));
	if (set_terms(scope->arena, scope->pmu, &own, config))
		return FAIL(ENODEV, "%s", error_message());
	return set_terms(scope->arena, scope->pmu, &scope->terms, config);
}

static bool lists_code(struct arena *arena, const struct pmu *pmu,
                       const struct format_field *select, uint64_t code)
{
	const struct strings names = pmu_alias_names(pmu);
	const struct resolve_scope plain = {.arena = arena, .pmu = pmu};

	for (size_t i = 0; i < names.count; i++) {
		uint64_t config[CONFIG_WORDS] = {0};
		struct sysfs_alias alias;

		if (pmu_alias(pmu, names.items[i], &alias) &&
		    !make_config(&plain, alias.terms, config) &&
		    field_get(select, config[0]) == code)
			return true;
	}
	return false;
}

/*
 * Arm's driver accepts any code, and one that the core lacks counts 0, so look for it in sysfs. A
 * machine that is only described is not checked, since its copy of sysfs may omit the events.
 */
static int check_arm_event(const struct resolve_scope *scope, uint64_t config)
{
	const struct pmu *pmu = scope->pmu;

	if (scope->catalog->machine->described_only || !pmu_has_alias(pmu, "cpu_cycles"))
		return 0;

	const struct format_field *select = pmu_field(pmu, "event");
	const uint64_t code = select ? field_get(select, config) : config;

	if (code & ~(uint64_t)ARM_COMMON_EVENT_BITS) {
		/* Every real core has these; an emulator only borrows a core's name. */
		if (scope->table_name && !pmu_has_alias(pmu, "l1d_cache") &&
		    !pmu_has_alias(pmu, "l1d_cache_refill"))
			return FAIL(ENODEV,
			            "the PMU %s looks emulated: it lacks the events of its model",
			            pmu->name);
		return 0;
	}
	if (scope->table_name ? pmu_has_alias(pmu, scope->table_name)
	                      : !select || lists_code(scope->arena, pmu, select, code))
		return 0;
	return FAIL(ENODEV, "not among the events that the PMU %s supports", pmu->name);
}

static bool is_topdown_metric(const struct pmu *pmu, uint64_t config)
{
	return pmu->kind == PMU_CORE &&
	       (config & 0xffff & ~(uint64_t)TOPDOWN_METRIC_BITS) == FIRST_TOPDOWN_METRIC &&
	       pmu_has_alias(pmu, "slots");
}

/* `terms` are those that made the config, apart from the scope's. */
static int append_config(const struct resolve_scope *scope, const char *terms,
                         const uint64_t config[CONFIG_WORDS])
{
	const struct pmu *pmu = scope->pmu;
	const struct encoding slots = {pmu, pmu->type, .config = SLOTS, .weight = 1};
	struct encoding encoding = {pmu, pmu->type, .config = config[0], .config1 = config[1],
	                            .config2 = config[2]};

	if (pmu->kind == PMU_SHARED && !pmu->cpus.count)
		return FAIL(ENODEV, "the PMU %s has no online CPU", pmu->name);
	if (is_topdown_metric(pmu, config[0]))
		encoding.leader = arena_copy(scope->arena, &slots, 1, sizeof slots);
	/* Intel's load latency events are those with the term ldlat. */
	scope->event->needs_pebs |= strstr(terms, "ldlat=") || find_term(&scope->terms, "ldlat");
	return append(scope, encoding);
}

int encode_terms(const struct resolve_scope *scope, const char *terms)
{
	const bool on_core = scope->pmu->kind == PMU_CORE;
	uint64_t config[CONFIG_WORDS] = {0};

	/* Only the translator's own table may give its codes. Any other code is meant for a PMU. */
	if (on_core ||
	    (scope->pmu == &translator_pmu && (!scope->table_name || scope->terms.count)))
		TRY(require_core_pmu(scope));
	TRY(make_config(scope, terms, config));
	if (on_core && scope->pmu->cpus.count)
		TRY(check_arm_event(scope, config[0]));
	return append_config(scope, terms, config);
}

int encode_alias(const struct resolve_scope *scope, const char *name)
{
	uint64_t config[CONFIG_WORDS] = {0};
	struct resolve_scope scaled = *scope;
	struct sysfs_alias alias;

	if (!pmu_alias(scope->pmu, name, &alias))
		return UNKNOWN;
	scaled.weight *= alias.scale;
	TRY(make_config(scope, alias.terms, config));
	TRY(append_config(&scaled, alias.terms, config));
	scope->event->unit = alias.unit;
	scope->event->is_level = alias.is_level;
	return 0;
}

int encode_generic(const struct resolve_scope *scope, const struct generic_event *generic)
{
	struct encoding encoding = {
		.pmu = scope->pmu, .type = generic->type, .config = generic->config};

	TRY(require_core_pmu(scope));
	if (scope->terms.count)
		return FAIL(EINVAL,
		            "the kernel does not give the code of %s, so it takes no term '%s'",
		            generic->name, scope->terms.items[0].name);
	if (catalog_cores(scope->catalog)->count > 1)
		encoding.config |= (uint64_t)scope->pmu->type << EXTENDED_TYPE_SHIFT;
	return append(scope, encoding);
}
