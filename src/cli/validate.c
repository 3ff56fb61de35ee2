/* Checks which options go together, so that none is silently ignored, and derives the rest. */
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "cli/options.h"
#include "run/sweep.h"

enum { DEFAULT_SAMPLE_HZ = 100 };

#define WHOLE_CPUS "all-cpus cpus cgroup"
#define RUNNING "pid tid"
#define REGIONS "markers function"
#define PERF_FORMATS "field-separator json-output"
#define CPU_ROWS "per-cpu no-aggr per-core per-die per-socket per-node per-core-type"
#define TASK_ROWS "per-thread per-process"

static const struct conflict conflicts[] = {
	{"pin", WHOLE_CPUS " " RUNNING, "-C pins a command; to watch only some CPUs, use -c"},
	{RUNNING, WHOLE_CPUS, "count either tasks or whole CPUs"},
	{"pid", "tid", "count either processes or threads"},
	{"no-inherit", WHOLE_CPUS, "everything on those CPUs is counted"},
	{TASK_ROWS, WHOLE_CPUS,
         "a CPU's counters cannot tell tasks apart; wrap a command, or use -p"},
	{TASK_ROWS, "exact", "each run of --exact has different tasks"},
	{REGIONS, WHOLE_CPUS " " RUNNING, "regions are counted in a command that pcount starts"},
	{REGIONS, "delay for control no-inherit",
         "regions are counted whenever and wherever they run"},
	{REGIONS, "rotate exact every", "regions count all their events at once, in a single run"},
	{"instrument", WHOLE_CPUS " " RUNNING,
         "only a command that pcount starts can be translated"},
	{"instrument", CPU_ROWS, "instrumented counts are kept by thread, and not by CPU"},
	{"instrument", "rotate", "all instrumented events count at once"},
	{"instrument", "every", "instrumented counts raise no overflows; use -sample"},
	{"instrument", "freq perf-script",
         "an instrumented profile is exact, and takes no samples"},
	{"every", WHOLE_CPUS, "--every samples threads; use -sample for whole CPUs"},
	{"every", "sample interval-print", "both decide when a sample is taken"},
	{"every", "rotate exact", "each sample must hold all events"},
	{"profile", "every", "both need the counters' ring buffers"},
	{"profile", "exact", "a profile takes all its events at once, in a single run"},
	{"sample", "interval-print", "-I sets the sampling period"},
	{"rotate", "exact", "they are two ways to share the counters"},
	{"sweep", "vs name", "sweep over the commands instead, as in --sweep p=old,new ./{p}"},
	{"sweep", REGIONS " " TASK_ROWS " " CPU_ROWS " profile stats",
         "a sweep has one row for each point, and nothing below it"},
	{"vs sweep", "interval-print output-dir",
         "the intervals of different commands would be mixed"},
	{"field-separator", "json-output json", "choose one format"},
	{"json-output", "json", "choose one format"},
	{"markdown", PERF_FORMATS " json", "choose one format"},
	{"focus", PERF_FORMATS, "perf's formats have no callers and no source"},
	{"markdown", "interval-print", "Markdown has no intervals; add them with -output"},
};

static const struct conflict if_saved = {RUNNING " delay for", "baseline",
                                         "a part of a run would be compared with a whole one"};
static const struct conflict if_instrumented = {
	"profile", "delay for control", "under --instrument, a profile covers the whole run"};

static bool is_among(const char *name, const char *names)
{
	const size_t length = strlen(name);

	for (const char *at = names; (at = strstr(at, name)); at += length)
		if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* The first of these options that was given, or NULL. */
static const struct option_row *given_among(const struct options *options, const char *names)
{
	const struct dialect *dialect = options->dialect;
	const bool *const end = options->given + dialect->row_count;

	for (const bool *at = options->given; (at = memchr(at, true, (size_t)(end - at))); at++)
		if (is_among(dialect->rows[at - options->given].name, names))
			return &dialect->rows[at - options->given];
	return NULL;
}

int options_check_conflicts(struct arena *arena, const struct options *options,
                            const struct conflict *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct option_row *one = given_among(options, list[i].these);
		const struct option_row *other = one ? given_among(options, list[i].those) : NULL;

		if (other)
			return FAIL(EINVAL, "%s cannot be used with %s: %s",
			            option_spelling(arena, one), option_spelling(arena, other),
			            list[i].reason);
	}
	return 0;
}

const struct option_row *options_profile_view(const struct options *options)
{
	return given_among(options, "focus folded pprof perf-script");
}

int options_check_delay(const struct request *request)
{
	if (request->delay_ns == DELAY_UNTIL_ENABLED && !request->control)
		return FAIL(EINVAL, "-D -1 needs --control, or nothing would start the counting");
	return 0;
}

static int check_action(struct arena *arena, const struct options *options)
{
	const struct option_row *action = own_dialect.rows;

	if (options->action == ACTION_MEASURE)
		return 0;
	while (action->selects != options->action)
		action++;
	for (size_t i = 0; i < own_dialect.row_count; i++) {
		const struct option_row *row = &own_dialect.rows[i];

		if (options->given[i] && row != action && !(row->actions >> options->action & 1))
			return FAIL(EINVAL, "%s cannot be used with --%s",
			            option_spelling(arena, row), action->name);
	}
	if (options->request.command.count && options->action != ACTION_EXPLAIN)
		return FAIL(EINVAL, "--%s takes no command, but '%s' follows", action->name,
		            options->request.command.items[0]);
	return 0;
}

static bool has_time_window(const struct request *request)
{
	return request->duration_ns ||
	       (request->delay_ns && request->delay_ns != DELAY_UNTIL_ENABLED);
}

/* Refuses what the main format cannot show, unless another output does. */
static int check_shown(const struct options *options)
{
	const enum format format = options->output.format;

	if (given_among(options, "html output-dir"))
		return 0;
	if (options->stats_level && (format == FORMAT_PERF_CSV || format == FORMAT_PERF_JSON))
		return FAIL(EINVAL, "-Stats cannot be used with -x or -j: perf's formats have no "
		                    "statistics; use --json");
	if (options->stats_level && format == FORMAT_MARKDOWN)
		return FAIL(
			EINVAL,
			"-Stats cannot be used with --markdown: it has no intervals; use --html");
	if (options->output.focus && format == FORMAT_JSON)
		return FAIL(EINVAL, "--focus cannot be used with --json: a saved run has every "
		                    "function; give --focus to --from");
	return 0;
}

static int check_prerequisites(struct arena *arena, const struct options *options)
{
	const struct request *request = &options->request;
	const struct option_row *repeats = given_among(
		options,
		"repeat warmup pre post vs sweep exact ignore-failure discard-output timeout");
	const struct option_row *view = options_profile_view(options);
	const struct option_row *late = given_among(options, TASK_ROWS " " REGIONS);
	struct stat root;

	if (options->interval_ns && late && given_among(options, PERF_FORMATS) &&
	    !given_among(options, RUNNING))
		return FAIL(EINVAL,
		            "%s cannot be used with -I in perf's formats: they show only "
		            "intervals, and these counts are known only at the end; use --json",
		            option_spelling(arena, late));
	if (options->output.append && !options->output.path)
		return FAIL(EINVAL, "--append needs -o FILE");
	if (request->target.skip.count && !request->target.pin)
		return FAIL(EINVAL, "--skip needs -C");
	if (request->show_arguments && !option_given(options, "per-process"))
		return FAIL(EINVAL, "--show-arguments needs --per-process");
	if (request->profile_hz && !request->profile)
		return FAIL(EINVAL, "-F needs --profile; -sample sets the rate of intervals");
	if (view && !request->profile && options->action != ACTION_FROM)
		return FAIL(EINVAL, "--%s needs --profile", view->name);
	TRY(options_check_delay(request));
	if (request->instrument && request->exact && has_time_window(request))
		return FAIL(
			EINVAL,
			"--instrument --exact cannot be used with -D or --for: a window of time "
			"would cover different work in the plain and the instrumented run");
	if (request->rotate && option_given(options, "sample") && !options->sample_hz)
		return FAIL(EINVAL, "-rotate needs samples, but -sample 0 takes none");
	if (options->sysroot && (stat(options->sysroot, &root) || !S_ISDIR(root.st_mode)))
		return FAIL(ENOENT, "--sysroot: %s is not a folder", options->sysroot);
	if (options->action != ACTION_MEASURE || request->command.count)
		return 0;
	if (!given_among(options, WHOLE_CPUS " " RUNNING))
		return FAIL(EINVAL,
		            "nothing to count: give a command, -a or -p PID; see pcount --help");
	if (repeats)
		return FAIL(EINVAL, "%s needs a command to run", option_spelling(arena, repeats));
	return 0;
}

static int check_hooks(const char *option, const struct strings *hooks, size_t commands)
{
	if (hooks->count <= 1 || hooks->count == commands)
		return 0;
	return FAIL(EINVAL,
	            "%s is given %zu times, for %zu command%s: give it once, or once for each",
	            option, hooks->count, commands, commands > 1 ? "s" : "");
}

static int check_series(const struct repeat_request *repeat)
{
	TRY(check_hooks("--pre", &repeat->pre, 1 + repeat->versus.count));
	TRY(check_hooks("--post", &repeat->post, 1 + repeat->versus.count));
	if (repeat->names.count > 1 + repeat->versus.count)
		return FAIL(EINVAL, "--name is given %zu times, for %zu command%s",
		            repeat->names.count, 1 + repeat->versus.count,
		            repeat->versus.count ? "s" : "");
	if (repeat->max_runs && !(repeat->gates.count &&
	                          (repeat->runs || repeat->versus.count || repeat->sweeps.count)))
		return FAIL(EINVAL, "--max-runs needs --fail-if, and -r, --vs or --sweep");
	if (repeat->max_runs && repeat->max_runs < repeat->runs)
		return FAIL(EINVAL, "--max-runs is less than -r");
	return 0;
}

static enum format chosen_format(const struct options *options)
{
	if (options->output.separator)
		return FORMAT_PERF_CSV;
	if (option_given(options, "json-output"))
		return FORMAT_PERF_JSON;
	if (option_given(options, "markdown"))
		return FORMAT_MARKDOWN;
	return option_given(options, "json") ? FORMAT_JSON : FORMAT_TEXT;
}

/* Asks only for the samples and statistics that some output will show. */
static void derive_sampling(struct options *options)
{
	const struct output_options *output = &options->output;
	struct request *request = &options->request;
	const bool shows_all = output->format == FORMAT_JSON || output->html_path || output->folder;
	uint64_t hz = options->sample_hz;

	if (!option_given(options, "sample") && !request->every &&
	    (shows_all || output->format == FORMAT_TEXT || request->rotate))
		hz = DEFAULT_SAMPLE_HZ;
	request->default_rate = !option_given(options, "sample") && !output->live;
	request->stats_level = (int)options->stats_level;
	request->totals = (struct totals_options){
		.period_ns = hz && !output->live ? (NS_PER_S + hz / 2) / hz : options->interval_ns,
		.statistics = shows_all || request->stats_level >= 1,
		.ratios = shows_all || request->stats_level >= 2,
		.shape = shows_all || request->stats_level >= 3,
	};
}

/* Whether --instrument could be added to this command line. */
static bool could_instrument(const struct options *options)
{
	if (given_among(options, if_instrumented.these) &&
	    given_among(options, if_instrumented.those))
		return false;
	for (size_t i = 0; i < LENGTH(conflicts); i++)
		if (!strcmp(conflicts[i].these, "instrument") &&
		    given_among(options, conflicts[i].those))
			return false;
#ifdef __x86_64__
	return !options->sysroot;
#else
	return false;
#endif
}

/* Whether advice to use --exact would be refused. It would take the place of -rotate. */
static bool excludes_exact(const struct options *options)
{
	const struct request *request = &options->request;

	for (size_t i = 0; i < LENGTH(conflicts); i++)
		if (is_among("exact", conflicts[i].those) && strcmp(conflicts[i].these, "rotate") &&
		    given_among(options, conflicts[i].these))
			return true;
	return !request->command.count || (request->instrument && has_time_window(request));
}

int options_validate(struct arena *arena, struct options *options)
{
	struct request *request = &options->request;

	if (options->action == ACTION_HELP || options->action == ACTION_VERSION)
		return 0;
	TRY(check_action(arena, options));
	TRY(options_check_conflicts(arena, options, conflicts, LENGTH(conflicts)));
	if (options->action == ACTION_FROM)
		TRY(options_check_conflicts(arena, options, &if_saved, 1));
	if (request->instrument)
		TRY(options_check_conflicts(arena, options, &if_instrumented, 1));
	options->output.format = chosen_format(options);
	TRY(check_shown(options));
	TRY(check_prerequisites(arena, options));
	TRY(check_series(&request->repeat));
	if (request->repeat.sweeps.count)
		TRY(sweep_expand(arena, request));
	request->may_warn = options->output.format == FORMAT_TEXT || options->output.path;
	options->output.live = options->interval_ns;
	options->output.baseline = request->repeat.baseline;
	options->output.has_gates = request->repeat.gates.count;
	request->timeout_fails = true;
	request->repeat.records_load = given_among(options, "baseline json output-dir");
	derive_sampling(options);
	request->breakdown_by_groups = !request->breakdown && given_among(options, WHOLE_CPUS) &&
	                               !given_among(options, PERF_FORMATS " sweep");
	request->excludes_exact = excludes_exact(options);
	request->choice.instrument = request->instrument;
	request->choice.may_suggest_instrument = could_instrument(options);
	return 0;
}
