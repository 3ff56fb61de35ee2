/* --doctor: what can be counted here, and what cannot and why. check_counts.c does the rest. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "inspect/inspect.h"
#include "report/format.h"
#include "sys/files.h"
#include "translate/translator.h"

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

/* Returns why the event is refused. Probes a breakpoint too, since a kernel may have none. */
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
		TRY(probe_selection(&selection, &access));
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

static void print_translator(struct arena *arena)
{
	struct translator *translator = NULL;
	const int outcome = translator_open(&translator, arena, &(struct translator_options){0});

	print_answer(arena, "--instrument", outcome ? "no" : "yes",
	             outcome ? error_message() : NULL);
	translator_close(translator);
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
	print_translator(catalog->arena);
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

		probe_group(catalog, names.items[i], &support);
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

int inspect_doctor(struct machine *machine)
{
	struct catalog *catalog = catalog_make(machine, false);

	if (getenv(DOCTORS_CHILD))
		return check_under_translator(machine);
	print_machine(catalog);
	TRY(print_abilities(catalog));
	print_groups(catalog);
	return check_known_counts(catalog);
}
