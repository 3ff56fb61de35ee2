/* --doctor: what can be counted here, what cannot and why, and whether the counts are right. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "counter/refusal.h"
#include "event/catalog.h"
#include "inspect/doctor_checks.h"
#include "inspect/events_access.h"
#include "inspect/inspect.h"
#include "report/format.h"
#include "sys/files.h"

static void print_answer(struct arena *arena, const char *subject, const char *works,
                         const char *reason)
{
	if (reason)
		printf("  %-20s %s: %s\n", escape_text(arena, subject), works,
		       escape_text(arena, reason));
	else
		printf("  %-20s %s\n", escape_text(arena, subject), works);
}

static void print_machine(struct catalog *catalog)
{
	struct arena *arena = catalog->arena;
	const char *level = sys_read(arena, LIVE_ROOT, "/proc/sys/kernel/perf_event_paranoid");
	const struct pmu *const *cores;
	const size_t core_count = catalog_core_pmus(catalog, &cores);

	puts("Machine:");
	print_answer(arena, "processor",
	             escape_text(arena, machine_identity(catalog->machine)->name), NULL);
	print_answer(arena, "perf_event_paranoid", level ? level : "unknown", NULL);
	if (!core_count)
		print_answer(arena, "core PMU", "none", NULL);
	for (size_t i = 0; i < core_count; i++) {
		const struct model *model = catalog_model(catalog, cores[i]);

		print_answer(arena, "core PMU",
		             arena_format(arena, "%s, with the tables %s", cores[i]->name,
		                          strings_join(arena, &model->names, ", ")),
		             NULL);
	}
	if (core_count && watchdog_is_on())
		print_answer(arena, "watchdog", "on", WATCHDOG_HOLDS_COUNTER);
}

/* The plan does not try software events, and a kernel can be built without breakpoints. */
static const char *refusal_of(struct selection *selection, const struct access *planned)
{
	const struct encoding *encoding = selection->events->encodings;
	struct access access = *planned;

	if (access.status != STATUS_EXACT || encoding->pmu != &breakpoint_pmu)
		return access.reason;

	const int error = probe_encoding(encoding, access.modes);

	if (error)
		access_refuse(selection->arena, &access, encoding, error);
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
		struct group_verdict verdict;

		if (probe_group(catalog, names.items[i], event_opens, &verdict))
			verdict.reason = error_message();
		strings_add(arena, &answers,
		            verdict.reason
		                    ? arena_format(arena, "%s: %s", verdict.works, verdict.reason)
		                    : verdict.works);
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

int inspect_doctor(struct machine *machine)
{
	struct catalog *catalog;

	TRY(catalog_open(machine, &(struct strings){0}, &catalog));
	print_machine(catalog);
	TRY(print_abilities(catalog));
	print_groups(catalog);
	return doctor_check_counters(catalog);
}
