/*
 * The checks of --doctor: it counts the workloads of known_counts.c, with the kernel's counters and
 * then with the translator. For the latter, pcount runs itself under the translator.
 */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "counter/scaler.h"
#include "inspect/inspect.h"
#include "translate/request.h"
#include "translate/translator.h"

/* The calls around a workload are counted too, and an estimate also has a sampling error. */
#define TOLERANCE 0.02
#define ESTIMATE_TOLERANCE 0.1
#define NOT_CHECKED "\nKnown counts under --instrument: not checked, since "

/* The first is long enough for every multiplexed group to be scheduled several times. */
enum { ROUNDS = 20000000, TRANSLATED_ROUNDS = 1000000 };

struct measurement {
	double value; /* NAN if it cannot be counted here */
	double tolerance;
};

struct check_totals {
	bool is_translated;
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
		if (counts[i].lost_ns)
			measured->tolerance = ESTIMATE_TOLERANCE;
	}
	measured->value = value_of(selection, known, values);
	return 0;
}

static __attribute__((noinline)) struct translator_counts
translated_counts(const struct known_count *known, uint64_t rounds)
{
	struct translator_counts before = {0}, after = {0};

	translator_request(TRANSLATOR_PAUSE, &before);
	translator_request(TRANSLATOR_RESUME, NULL);
	known->run(rounds);
	translator_request(TRANSLATOR_PAUSE, &after);
	translator_request(TRANSLATOR_RESUME, NULL);
	for (size_t i = 0; i < TRANSLATOR_EVENTS; i++)
		after.events[i] -= before.events[i];
	return after;
}

/* Subtracts a run of one round, so that the calls around the loop cancel and the rest is exact. */
static void run_translated(const struct plan *plan, const struct known_count *known,
                           struct measurement *measured)
{
	const struct selection *selection = plan->selection;
	struct scaled_count *counts =
		ARENA_NEW(selection->arena, struct scaled_count, selection->event_count);
	double *values = ARENA_NEW(selection->arena, double, selection->event_count);
	const struct translator_counts calls = translated_counts(known, 1);
	struct translator_counts loop = translated_counts(known, known->rounds + 1);

	for (size_t i = 0; i < TRANSLATOR_EVENTS; i++)
		loop.events[i] -= calls.events[i];
	schedule_translate(plan->schedule, &loop, 0, counts);
	for (size_t i = 0; i < selection->event_count; i++)
		values[i] = (double)counts[i].value;
	*measured = (struct measurement){value_of(selection, known, values), 0};
}

/* Counts in user mode only, since the expected counts leave out the kernel. */
static int measure(struct machine *machine, const struct known_count *known, bool is_translated,
                   struct measurement *measured)
{
	struct choice choice = {.os = "0", .instrument = is_translated};
	struct counters counters = {0};
	struct selection selection;
	struct plan plan;

	*measured = (struct measurement){NAN, TOLERANCE};
	strings_add(machine->arena, known->group ? &choice.groups : &choice.events,
	            known->group ? known->group : known->name);
	if (selection_resolve(machine, &choice, event_opens, &selection))
		return 0;
	TRY(plan_make(&selection, &(struct plan_options){0}, &plan));
	if (event_is_translated(selection.events))
		run_translated(&plan, known, measured);
	if (is_translated || !plan.group_count)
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

	TRY(measure(machine, known, totals->is_translated, &measured));
	if (isnan(measured.value)) {
		strings_add_once(machine->arena, &totals->skipped, "%s",
		                 known->group ? known->group : known->name);
		return 0;
	}

	const bool agrees =
		fabs(measured.value - known->expected) <= measured.tolerance * known->scale;

	printf("  %-24s %-19s %12.10g %12.10g  %s\n", known->name, known->work, known->expected,
	       measured.value < 100 ? round(measured.value * 1e4) / 1e4 : round(measured.value),
	       agrees ? "agrees" : "DIFFERS");
	++*(agrees ? &totals->agreed : &totals->differed);
	return 0;
}

static int check_all(struct machine *machine, const char *where, struct check_totals *totals)
{
	const struct known_counts known =
		known_counts(machine->arena, totals->is_translated ? TRANSLATED_ROUNDS : ROUNDS);

	printf("\n%-46s %12s %12s\n", arena_format(machine->arena, "Known counts%s:", where),
	       "expected", "counted");
	totals->skipped = (struct strings){0};
	for (size_t i = 0; i < known.count; i++)
		TRY(check(machine, &known.items[i], totals));
	if (totals->skipped.count && !totals->is_translated)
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

static void print_totals(const struct check_totals *totals)
{
	printf("\n%u agree, %u differ\n", totals->agreed, totals->differed);
}

static int conclude(const struct check_totals *totals)
{
	if (totals->differed)
		return FAIL(EIO, "some counts differ from their known values: do not trust those "
		                 "events and metrics on this machine");
	return 0;
}

int check_under_translator(struct machine *machine)
{
	struct check_totals totals = {.is_translated = true};

	if (!translator_request(TRANSLATOR_RESUME, NULL)) {
		puts(NOT_CHECKED "pcount's own program is privileged or unreadable");
		return 0;
	}
	TRY(check_all(machine, " under --instrument", &totals));
	print_totals(&totals);
	return conclude(&totals);
}

static int run_self_translated(struct translator *translator, char *path)
{
	int status;

	fflush(stdout);
	signal(SIGCHLD, SIG_DFL);

	const pid_t child = fork();

	if (!child) {
		translator_exec(translator_descriptor(translator),
		                (char *[]){path, (char[]){"--doctor"}, NULL},
		                (char *[]){(char[]){DOCTORS_CHILD "=1"}, NULL});
		_exit(EXIT_CANNOT_RUN);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return FAIL_ERRNO("cannot check --instrument");

	const struct translator_outcome outcome = translator_outcome(translator);

	if (status)
		return FAIL(EIO, "--instrument failed its check: %s",
		            outcome.failure ?: "do not trust it on this machine");
	return 0;
}

/* Does nothing where there is no translator, as the doctor has said why already. */
static int check_translator(struct arena *arena)
{
	char *path = realpath("/proc/self/exe", NULL);
	struct translator *translator = NULL;
	int outcome = 0;

	if (!path)
		puts(NOT_CHECKED "/proc is not mounted");
	else if (!translator_open(&translator, arena, &(struct translator_options){0}))
		outcome = run_self_translated(translator, path);
	translator_close(translator);
	free(path);
	return outcome;
}

int check_known_counts(struct catalog *catalog)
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
	print_totals(&totals);
	TRY(check_translator(machine->arena));
	return conclude(&totals);
}
