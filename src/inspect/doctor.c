/* --doctor: what can be counted here, what cannot and why, and whether the counts are right. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "counter/scaler.h"
#include "event/catalog.h"
#include "inspect/inspect.h"
#include "report/format.h"
#include "sys/files.h"

static void print_answer(struct arena *arena, const char *subject, const char *answer,
                         const char *reason)
{
	printf("  %-20s %s", escape_text(arena, subject), answer);
	if (reason)
		printf(": %s", escape_text(arena, reason));
	putchar('\n');
}

static void print_machine(struct catalog *catalog)
{
	struct arena *arena = catalog->arena;
	const char *level = sys_read(arena, LIVE_ROOT, "/proc/sys/kernel/perf_event_paranoid");
	const struct pmus *cores = catalog_cores(catalog);

	puts("Machine:");
	print_answer(arena, "processor",
	             escape_text(arena, machine_identity(catalog->machine)->name), NULL);
	print_answer(arena, "perf_event_paranoid", level ? level : "unknown", NULL);
	if (catalog_lacks_pmu(catalog)) {
		print_answer(arena, "core PMU", "none", NULL);
		return;
	}
	for (size_t i = 0; i < cores->count; i++) {
		const struct model *model = catalog_model(catalog, cores->items[i]);

		print_answer(arena, "core PMU",
		             arena_format(arena, "%s, with the tables %s", cores->items[i]->name,
		                          strings_join(arena, &model->names, ", ")),
		             NULL);
	}
	if (watchdog_is_on())
		print_answer(arena, "watchdog", "on", WATCHDOG_HOLDS_COUNTER);
}

/* Planning does not probe software events, but a kernel may be built without breakpoints. */
static const char *refusal_of(struct selection *selection, const struct access *planned)
{
	const struct encoding *encoding = selection->events->encodings;
	struct access access = *planned;

	if (access.status != STATUS_EXACT || encoding->pmu != &breakpoint_pmu)
		return access.reason;

	const int error = probe_encoding(encoding, access.modes);

	if (error)
		access_refuse(selection->arena, &access, encoding->type, encoding->pmu->kind,
		              error);
	return access.reason;
}

static int print_ability(struct catalog *catalog, const char *subject, const char *example)
{
	struct selection selection = {.arena = catalog->arena, .catalog = catalog};
	const struct access *access;
	const char *reason;
	size_t index;

	if (selection_add(&selection, example, &index)) {
		reason = arena_format(catalog->arena, "this kernel has no %s", example);
	} else {
		TRY(probe_selection(&selection, false, &access));
		reason = refusal_of(&selection, access);
	}
	print_answer(catalog->arena, subject, reason ? "no" : "yes", reason);
	return 0;
}

static void print_whole_cpus(struct machine *machine)
{
	const struct perf_event_attr attr = dummy_attr();
	const int error = probe_attr(&attr, -1, machine_allowed(machine)->ids[0], 0);

	print_answer(machine->arena, "whole CPUs (-a)", error ? "no" : "yes",
	             error ? explain_denial(machine->arena, error, NEED_WHOLE_CPUS) : NULL);
}

static int print_abilities(struct catalog *catalog)
{
	static const char *const examples[][2] = {
		{"software events", "page-faults"}, {"kernel mode", "page-faults:k"},
		{"hardware events", "cycles"},      {"tracepoints", "sched:sched_switch"},
		{"breakpoints", "mem:0x10000/8:w"},
	};

	puts("\nWhat can be counted:");
	for (size_t i = 0; i < LENGTH(examples); i++)
		TRY(print_ability(catalog, examples[i][0], examples[i][1]));
	print_whole_cpus(catalog->machine);
	return 0;
}

/* Groups with the same answer share a line. */
static void print_groups(struct catalog *catalog)
{
	struct arena *arena = catalog->arena;
	const struct strings names = group_names(arena);
	struct strings answers = {0}, distinct = {0};

	for (size_t i = 0; i < names.count; i++) {
		struct group_support support;

		if (probe_group(catalog, names.items[i], event_opens, &support))
			support.reason = error_message();
		strings_add(arena, &answers,
		            support.reason
		                    ? arena_format(arena, "%s: %s", support.works, support.reason)
		                    : support.works);
		strings_add_once(arena, &distinct, "%s", answers.items[i]);
	}
	puts("\nGroups:");
	for (size_t i = 0; i < distinct.count; i++) {
		struct strings alike = {0};

		for (size_t j = 0; j < names.count; j++)
			if (!strcmp(answers.items[j], distinct.items[i]))
				strings_add(arena, &alike, names.items[j]);
		printf("  %s\n    %s\n", escape_text(arena, strings_join(arena, &alike, " ")),
		       escape_text(arena, distinct.items[i]));
	}
}

/* The calls around a workload are counted too, and an estimate also has a sampling error. */
#define TOLERANCE 0.02
#define ESTIMATE_TOLERANCE 0.1

struct measurement {
	double value; /* NAN if it cannot be counted here */
	bool estimated;
};

struct check_totals {
	unsigned agreed, differed;
	struct strings skipped;
};

static double value_of(const struct selection *selection, const struct known_count *known,
                       const double *values)
{
	for (size_t i = 0; known->group && i < selection->metric_count; i++)
		if (!strcmp(selection->metrics[i].name, known->name))
			return formula_eval(selection->metrics[i].formula, values, NAN);
	return known->group ? NAN : values[0];
}

static int run_counted(const struct plan *plan, struct counters *counters,
                       const struct known_count *known, struct measurement *measured)
{
	const struct selection *selection = plan->selection;
	uint64_t *snapshot = ARENA_NEW(selection->arena, uint64_t, counters->words);
	double *values = ARENA_NEW(selection->arena, double, selection->event_count);
	struct scaler *scaler = scaler_make(selection->arena, counters, NULL);

	counters_switch(counters, true);
	known->run(known->rounds);
	counters_switch(counters, false);
	TRY(counters_read(counters, snapshot));

	const struct scaled_count *counts = scaler_advance(scaler, snapshot);

	for (size_t i = 0; i < selection->event_count; i++) {
		const bool counted =
			counters->access[i].status == STATUS_EXACT && !counts[i].missed_core_type;

		values[i] = counted ? (double)counts[i].value : NAN;
		measured->estimated |= counts[i].lost_ns > 0;
	}
	measured->value = value_of(selection, known, values);
	return 0;
}

/* Counts in user mode only, since the expected counts leave out the kernel. */
static int measure(struct machine *machine, const struct known_count *known,
                   struct measurement *measured)
{
	struct choice choice = {.os = "0"};
	struct counters counters = {0};
	struct selection selection;
	struct plan plan;

	*measured = (struct measurement){.value = NAN};
	strings_add(machine->arena, known->group ? &choice.groups : &choice.events,
	            known->group ? known->group : known->name);
	if (selection_resolve(machine, &choice, event_opens, &selection))
		return 0;
	TRY(plan_make(&selection, &(struct plan_options){0}, &plan));
	if (!plan.group_count)
		return 0;

	int outcome = counters_open(plan.schedule, &this_thread_only, &counters);

	if (!outcome)
		outcome = run_counted(&plan, &counters, known, measured);
	counters_close(&counters);
	return outcome;
}

static int check(struct machine *machine, const struct known_count *known,
                 struct check_totals *totals)
{
	struct measurement measured;

	TRY(measure(machine, known, &measured));
	if (isnan(measured.value)) {
		strings_add_once(machine->arena, &totals->skipped, "%s",
		                 known->group ? known->group : known->name);
		return 0;
	}

	const double tolerance = measured.estimated ? ESTIMATE_TOLERANCE : TOLERANCE;
	const bool agrees = fabs(measured.value - known->expected) <= tolerance * known->scale;

	printf("  %-24s %-19s %12.10g %12.10g  %s\n", known->name, known->work, known->expected,
	       measured.value < 100 ? round(measured.value * 1e4) / 1e4 : round(measured.value),
	       agrees ? "agrees" : "DIFFERS");
	++*(agrees ? &totals->agreed : &totals->differed);
	return 0;
}

static int check_all(struct machine *machine, const char *where, struct check_totals *totals)
{
	const struct known_counts known = known_counts(machine->arena);

	printf("\n%-46s %12s %12s\n", arena_format(machine->arena, "Known counts%s:", where),
	       "expected", "counted");
	totals->skipped = (struct strings){0};
	for (size_t i = 0; i < known.count; i++)
		TRY(check(machine, &known.items[i], totals));
	if (totals->skipped.count)
		printf("  not checked, since they cannot be counted here: %s\n",
		       strings_join(machine->arena, &totals->skipped, ", "));
	return 0;
}

/* Pins pcount to a CPU of that core type. Returns false if none is allowed. */
static bool move_to(struct machine *machine, const struct pmu *core)
{
	const struct cpulist allowed =
		cpulist_within(machine->arena, &core->cpus, machine_allowed(machine));

	return allowed.count && !cpulist_pin(&(struct cpulist){allowed.ids, 1}, 0);
}

/* Runs the workloads with known counts on each type of core. Fails if any count is wrong. */
static int check_known_counts(struct catalog *catalog)
{
	const struct pmus *cores = catalog_cores(catalog);
	struct machine *machine = catalog->machine;
	struct check_totals totals = {0};

	if (cores->count == 1)
		TRY(check_all(machine, "", &totals));
	for (size_t i = 0; cores->count > 1 && i < cores->count; i++) {
		const char *name = cores->items[i]->name;

		if (move_to(machine, cores->items[i]))
			TRY(check_all(machine, arena_format(machine->arena, " on %s", name),
			              &totals));
		else
			printf("\nKnown counts on %s: not checked, since none of its CPUs is "
			       "allowed\n",
			       name);
	}
	printf("\n%u agree, %u differ\n", totals.agreed, totals.differed);
	if (totals.differed)
		return FAIL(EIO, "some counts differ from their known values: do not trust those "
		                 "events and metrics on this machine");
	return 0;
}

int inspect_doctor(struct machine *machine)
{
	struct catalog *catalog;

	TRY(catalog_open(machine, &(struct strings){0}, &catalog));
	print_machine(catalog);
	TRY(print_abilities(catalog));
	print_groups(catalog);
	return check_known_counts(catalog);
}
