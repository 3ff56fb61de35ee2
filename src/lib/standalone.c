#include "lib/standalone.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/number.h"
#include "lib/libpfm_names.h"
#include "lib/planning.h"
#include "report/output/outputs.h"
#include "report/report.h"
#include "result/saved.h"
#include "sys/clock.h"

enum { MAX_STATS_LEVEL = 3 };

static struct planning planning;
static struct output_options output = {.append = true, .separator = ","};
static uint64_t stats_level, start_ns;
static process_id shm_creator;

/* NULL if it is unset or empty, or the program is setuid. */
static const char *setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? arena_strdup(&planning.arena, value) : NULL;
}

bool standalone_wanted(void)
{
	return setting("PCOUNT_EVENTS") || setting("PCOUNT_GROUPS") || setting("PAPI_EVENTS");
}

static int read_number(const char *name, uint64_t max, uint64_t *value)
{
	const char *text = setting(name);

	if (text && parse_unsigned(text, 0, max, value) < 0)
		return FAIL(EINVAL, "%s: %s", name, error_message());
	return 0;
}

static int read_format(void)
{
	const char *name = setting("PCOUNT_FORMAT");
	const char *suffix = output.path ? strrchr(output.path, '.') : NULL;

	if (!name)
		name = suffix && !strcasecmp(suffix, ".json") ? "json" : "text";
	if (!strcasecmp(name, "json"))
		output.format = FORMAT_JSON;
	else if (!strcasecmp(name, "csv"))
		output.format = FORMAT_PERF_CSV;
	else if (strcasecmp(name, "text"))
		return FAIL(EINVAL, "PCOUNT_FORMAT is '%s', not text, json or csv", name);
	return 0;
}

/* Makes the path absolute, since the program may change its working directory before it exits. */
static const char *absolute_path(const char *path)
{
	char folder[PATH_MAX];

	if (!path || *path == '/' || !strcmp(path, "-") || !getcwd(folder, sizeof folder))
		return path;

	const struct strings pieces = strings_split(&planning.arena, folder, '%');

	return arena_format(&planning.arena, "%s/%s", strings_join(&planning.arena, &pieces, "%%"),
	                    path);
}

static struct choice read_choice(void)
{
	const char *events = setting("PCOUNT_EVENTS"), *groups = setting("PCOUNT_GROUPS");
	struct choice choice = {0};

	if (events && strcasecmp(events, "default"))
		strings_add(&planning.arena, &choice.events, events);
	if (groups)
		strings_add(&planning.arena, &choice.groups, groups);
	if (!events && !groups)
		return papi_choice(&planning.arena, setting("PAPI_EVENTS"));
	return choice;
}

int standalone_start(struct region_shm *shm, process_id self)
{
	const struct choice choice = read_choice();
	uint64_t per_thread = 0;

	shm_creator = self;
	start_ns = monotonic_ns();
	output.path = absolute_path(setting("PCOUNT_OUTPUT"));
	TRY(read_format());
	TRY(read_number("PCOUNT_STATS", MAX_STATS_LEVEL, &stats_level));
	TRY(read_number("PCOUNT_PER_THREAD", 1, &per_thread));
	TRY(planning_make(&planning, choice, true));

	const int outcome = shm_create(&planning.arena, planning.plan.schedule,
	                               (struct region_options){per_thread, stats_level > 0}, shm);

	/* The report needs only the model's layout, and the host may want the descriptors. */
	counters_close_on_tasks(&shm->model);
	return outcome;
}

/* Under --instrument=LEVEL the processor's brand is "pcount LEVEL". */
static const char *describe_translated_cpu(const struct result *result)
{
#ifdef __x86_64__
	unsigned brand[5] = {0};

	__get_cpuid(0x80000002, &brand[0], &brand[1], &brand[2], &brand[3]);
	if (starts_with((char *)brand, "pcount "))
		return arena_strdup(result->arena, (char *)brand + strlen("pcount "));
#endif
	return arena_format(result->arena, "%s (%s)", result->host.cpu,
	                    catalog_cpu_model(planning.selection.catalog));
}

static void describe_run(struct result *result)
{
	result_init(result, &planning.arena);
	result_describe_plan(result, &planning.plan);
	result->host = host_describe(&planning.machine);
	if (planning.plan.schedule->is_instrumented)
		result->instrumentation = (struct instrumentation){
			.cpu = describe_translated_cpu(result),
			.is_layout_fixed = personality(UINT_MAX) & ADDR_NO_RANDOMIZE};
	result->stats_level = (int)stats_level;
	result->total->resources[RESOURCE_TIME].value =
		(double)(monotonic_ns() - start_ns) / NS_PER_S;
	strings_add(result->arena, &result->command, program_invocation_name);
}

static void json_report(struct printer *p)
{
	result_save(p->result, notes_in_words(p->arena, p->result), NULL, false, p->out);
}

static int open_outputs(struct result *result, struct outputs **outputs)
{
	static const struct output_format formats[] = {
		[FORMAT_TEXT] = {.report = text_regions_report},
		[FORMAT_PERF_CSV] = {.report = perf_report},
		[FORMAT_JSON] = {.report = json_report}};

	*outputs = outputs_create(result->arena, &output, &result->host);
	int outcome = outputs_add(*outputs, output.path, output.append, formats[output.format]);

	if (!outcome && output.format == FORMAT_PERF_CSV)
		outcome = outputs_add(*outputs, NULL, false,
		                      (struct output_format){.report = perf_note_comments});
	if (outcome < 0)
		outputs_abandon(*outputs);
	return outcome;
}

/* If the file cannot be opened, the report goes to stderr so that the numbers are not lost. */
static int write_report(struct result *result)
{
	struct outputs *outputs;

	if (open_outputs(result, &outputs) < 0) {
		NOTE(result, NOTE_OUTPUT_NOT_WRITTEN, .cause = error_message());
		output.path = NULL;
		TRY(open_outputs(result, &outputs));
	}
	return outputs_finish(outputs, result);
}

/* Blocks SIGPIPE meanwhile, so that a closed pipe does not change how the program ends. */
static int write_without_sigpipe(struct result *result)
{
	sigset_t pipe, host_mask;

	sigemptyset(&pipe);
	sigaddset(&pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &pipe, &host_mask);

	const int outcome = write_report(result);
	const bool pipe_closed =
		outcome < 0 && sigtimedwait(&pipe, NULL, &(struct timespec){0}) > 0;

	pthread_sigmask(SIG_SETMASK, &host_mask, NULL);
	return pipe_closed ? 0 : outcome;
}

/* The creator of the shared memory also reports for its forks, except those that outlive it. */
int standalone_report(const struct region_shm *shm, process_id self)
{
	slots_leave(shm, self);
	if (self == shm_creator)
		shm->memory->reported = true;
	else if (!shm->memory->reported && !process_is_gone(shm_creator, self))
		return 0;

	bool *taken = ARENA_NEW(&planning.arena, bool, SHM_SLOTS);
	const size_t running = slots_claim(shm, self, taken);
	struct result result;

	if (!running && !memchr(taken, true, SHM_SLOTS))
		return 0;
	describe_run(&result);
	shm_add_rows(shm, taken, &result);
	if (running)
		NOTE(&result, NOTE_FORKS_STILL_RUN);
	result_finish(&result);
	return write_without_sigpipe(&result);
}
