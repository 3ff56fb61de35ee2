#include "inspect/doctor_checks.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "counter/scaler.h"
#include "event/catalog.h"
#include "inspect/doctor_kernels.h"

/* The calls around a kernel count too, and an estimate also has its sampling error. */
#define TOLERANCE 0.02
#define ESTIMATE_TOLERANCE 0.1

struct reading {
	double value; /* NAN if it cannot be counted here */
	bool estimated;
};

struct score {
	unsigned agreed, differed;
	struct strings skipped;
};

static double figure_of(const struct selection *selection, const struct known_count *known,
                        const double *values)
{
	for (size_t i = 0; known->group && i < selection->metric_count; i++)
		if (!strcmp(selection->metrics[i].name, known->figure))
			return formula_eval(selection->metrics[i].formula, values, NAN);
	return known->group ? NAN : values[0];
}

static int run_counted(struct plan *plan, struct counters *counters,
                       const struct known_count *known, struct reading *reading)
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
		const bool counted = plan->access[i].status == STATUS_EXACT &&
		                     !scaler_missed_core_type(scaler, i);

		values[i] = counted ? (double)counts[i].value : NAN;
		reading->estimated |= counts[i].lost_ns > 0;
	}
	reading->value = figure_of(selection, known, values);
	return 0;
}

/* In user mode, where the counts are known. */
static int measure(struct machine *machine, const struct known_count *known,
                   struct reading *reading)
{
	static const pid_t self = 0;
	struct choice choice = {.os = "0"};
	struct counters counters = {0};
	struct selection selection;
	struct plan plan;

	*reading = (struct reading){.value = NAN};
	strings_add(machine->arena, known->group ? &choice.groups : &choice.events,
	            known->group ? known->group : known->figure);
	if (selection_resolve(machine, &choice, event_opens, &selection))
		return 0;
	TRY(plan_make(&selection, &(struct plan_options){0}, &plan));
	if (!plan.group_count)
		return 0;

	int outcome = counters_open(
		&plan, &(struct sites){.pids = &self, .pid_count = 1, .tasks_only = true},
		&counters);

	if (!outcome)
		outcome = run_counted(&plan, &counters, known, reading);
	counters_close(&counters);
	return outcome;
}

static int check(struct machine *machine, const struct known_count *known, struct score *score)
{
	struct reading reading;

	TRY(measure(machine, known, &reading));
	if (isnan(reading.value)) {
		strings_add_once(machine->arena, &score->skipped, "%s",
		                 known->group ? known->group : known->figure);
		return 0;
	}

	const double tolerance = reading.estimated ? ESTIMATE_TOLERANCE : TOLERANCE;
	const bool agrees = fabs(reading.value - known->expected) <= tolerance * known->scale;

	printf("  %-24s %-19s %12.10g %12.10g  %s\n", known->figure, known->work, known->expected,
	       reading.value < 100 ? round(reading.value * 1e4) / 1e4 : round(reading.value),
	       agrees ? "agrees" : "DIFFERS");
	++*(agrees ? &score->agreed : &score->differed);
	return 0;
}

static int check_all(struct machine *machine, const char *where, struct score *score)
{
	const struct known_counts known = known_counts(machine->arena);

	printf("\n%-46s %12s %12s\n", arena_format(machine->arena, "Known counts%s:", where),
	       "expected", "counted");
	score->skipped = (struct strings){0};
	for (size_t i = 0; i < known.count; i++)
		TRY(check(machine, &known.items[i], score));
	if (score->skipped.count)
		printf("  not checked, since they cannot be counted here: %s\n",
		       strings_join(machine->arena, &score->skipped, ", "));
	return 0;
}

/* Moves to a CPU of that type, if one is allowed. */
static bool move_to(struct machine *machine, const struct pmu *core)
{
	const struct cpulist *allowed = machine_allowed(machine);

	for (size_t i = 0; i < core->cpus.count; i++)
		if (cpulist_has(allowed, core->cpus.ids[i]))
			return !cpulist_pin(&(struct cpulist){&core->cpus.ids[i], 1}, 0);
	return false;
}

int doctor_check_counters(struct catalog *catalog)
{
	const struct pmus *cores = catalog_cores(catalog);
	struct machine *machine = catalog->machine;
	struct score score = {0};

	if (cores->count == 1)
		TRY(check_all(machine, "", &score));
	for (size_t i = 0; cores->count > 1 && i < cores->count; i++) {
		const char *name = cores->items[i]->name;

		if (move_to(machine, cores->items[i]))
			TRY(check_all(machine, arena_format(machine->arena, " on %s", name),
			              &score));
		else
			printf("\nKnown counts on %s: not checked, since none of its CPUs is "
			       "allowed\n",
			       name);
	}
	printf("\n%u agree, %u differ\n", score.agreed, score.differed);
	if (score.differed)
		return FAIL(EIO, "some counts differ from the known ones: do not trust those "
		                 "figures on this machine");
	return 0;
}
