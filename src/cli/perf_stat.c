/* perf stat's dialect: the options of perf 6.12, as a second table over the same request. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number.h"
#include "cli/options.h"
#include "sys/cgroups.h"

#define STYLE(name) FIELD(perf_style.name)
#define CHOICE(name) FIELD(perf_choice.name)
#define REFUSED(why) .value = VALUE_REFUSED, .help = why

#define NO_BPF "pcount does not use BPF"

enum { MAX_CACHE_LEVEL = 4, MAX_TOPDOWN_LEVEL = 6 };

/* Adds a filter to the -e before it. */
static int take_filter(struct arena *arena, const char *text, struct options *options)
{
	const size_t lists = options->request.choice.events.count;
	struct strings *filters = &options->perf_choice.filters;

	if (!lists)
		return FAIL(EINVAL, "it must follow a -e of tracepoints");
	while (filters->count < lists)
		strings_add(arena, filters, NULL);

	const char **filter = &filters->items[lists - 1];

	*filter = *filter ? arena_format(arena, "(%s) && (%s)", *filter, text) : text;
	return 0;
}

/* The names go to the events in turn. A first name by itself is for all events before it. */
static int take_cgroups(struct arena *arena, const char *text, struct options *options)
{
	struct perf_choice *choice = &options->perf_choice;
	const struct strings names = strings_split(arena, text, ',');

	for (size_t i = 0; i < names.count; i++)
		strings_add(arena, &choice->cgroups, names.items[i]);
	if (choice->cgroups.count == 1)
		choice->lists_in_first_cgroup = options->request.choice.events.count;
	return 0;
}

/* An empty name is the root. If one name looks like a pattern, perf takes them all for patterns. */
static int take_each_cgroup(struct arena *arena, const char *text, struct options *options)
{
	const struct strings words = strings_split(arena, text, ',');
	const bool are_patterns = strpbrk(text, "{}[]()|*+?^$");
	const char *root = are_patterns ? "^/$" : "/";
	struct strings *cgroups = &options->request.target.cgroups, names = {0};

	for (size_t i = 0; i < words.count; i++)
		strings_add_once(arena, &names, "%s", *words.items[i] ? words.items[i] : root);
	*cgroups = are_patterns ? (struct strings){0} : names;
	return are_patterns ? cgroups_matching(arena, &names, cgroups) : 0;
}

static int take_cache_level(struct arena *arena, const char *text, struct options *options)
{
	uint64_t level = 0;

	(void)arena;
	if (text && ((*text != 'L' && *text != 'l') ||
	             parse_unsigned(text + 1, 1, MAX_CACHE_LEVEL, &level) < 0))
		return FAIL(EINVAL, "the level is L1 to L%d, not '%s'", MAX_CACHE_LEVEL, text);
	options->request.target.cache_level = (unsigned)level;
	return 0;
}

/* clang-format off */
static const struct option_row rows[] = {
	{"event", 'e', "EVENTS", "events to count",
	 .value = VALUE_TEXTS, REQUEST(choice.events), .heading = "What to count"},
	{"filter", 0, "FILTER", "a filter for the tracepoints of the -e before it",
	 .value = VALUE_CALL, .call = take_filter},
	{"detailed", 'd', NULL, "add cache events; -dd and -ddd add more",
	 .value = VALUE_COUNT, REQUEST(choice.detail)},
	{"metrics", 'M', "NAME,...", "a vendor's metrics or metric groups",
	 .value = VALUE_LIST, REQUEST(choice.vendor_metrics)},
	{"transaction", 'T', NULL, "the same as -M transaction", .value = VALUE_NONE},
	{"topdown", 0, NULL, "the top-down metrics", .value = VALUE_FLAG, STYLE(topdown)},
	{"td-level", 0, "N", "their level (1)",
	 .value = VALUE_NUMBER, STYLE(topdown_level), .high = MAX_TOPDOWN_LEVEL},
	{"null", 'n', NULL, "no default events", .value = VALUE_FLAG, CHOICE(no_defaults)},
	{"all-user", 0, NULL, "count user mode only", .value = VALUE_NONE},
	{"all-kernel", 0, NULL, "count kernel mode only", .value = VALUE_NONE},
	{"cputype", 0, "PMU", "on a hybrid CPU, count on this type of core only",
	 .value = VALUE_TEXT, CHOICE(core_type)},
	{"scale", 0, NULL, "estimate multiplexed counts (default)", .value = VALUE_NONE},
	{"no-scale", 0, NULL, "print them as they were counted", .value = VALUE_FLAG, REQUEST(no_scale)},
	{"metric-no-group", 0, NULL, "accepted: pcount groups events itself", .value = VALUE_NONE},
	{"metric-no-threshold", 0, NULL, "accepted: nothing is coloured", .value = VALUE_NONE},

	{"all-cpus", 'a', NULL, "count everything on all CPUs",
	 .value = VALUE_FLAG, REQUEST(target.all_cpus), .heading = "Where"},
	{"cpu", 'C', "LIST", "count everything on these CPUs", .value = VALUE_TEXT, REQUEST(target.cpus)},
	{"pid", 'p', "PID,...", "count running processes",
	 .value = VALUE_LIST, REQUEST(target.pids), .replaces = true},
	{"tid", 't', "TID,...", "count running threads",
	 .value = VALUE_LIST, REQUEST(target.tids), .replaces = true},
	{"cgroup", 'G', "NAME,...", "a control group for each event, or one for all",
	 .value = VALUE_CALL, .call = take_cgroups},
	{"for-each-cgroup", 0, "NAME,...", "count all events in each of these; they may be patterns",
	 .value = VALUE_CALL, .call = take_each_cgroup},
	{"no-inherit", 'i', NULL, "do not count new children and threads",
	 .value = VALUE_FLAG, REQUEST(no_inherit)},
	{"inherit", 0, NULL, "count them (default)", .value = VALUE_NEGATION, REQUEST(no_inherit)},
	{"no-aggr", 'A', NULL, "a row for each CPU and uncore box",
	 .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_CPU},
	{"no-merge", 0, NULL, "the same", .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_CPU},
	{"per-thread", 0, NULL, "for each thread of -p or -t",
	 .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_THREAD},
	{"per-core", 0, NULL, "for each core", .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_CORE},
	{"per-cluster", 0, NULL, "for each cluster", .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_CLUSTER},
	{"per-cache", 0, "[=LEVEL]", "for each last-level cache, or each of L1 to L4",
	 .value = VALUE_CALL, .call = take_cache_level},
	{"per-die", 0, NULL, "for each die", .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_DIE},
	{"per-socket", 0, NULL, "for each socket", .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_SOCKET},
	{"per-node", 0, NULL, "for each memory node", .value = VALUE_BIT, REQUEST(breakdown), .low = ROW_NODE},
	{"hybrid-merge", 0, NULL, "one row for all types of core",
	 .value = VALUE_FLAG, CHOICE(merges_core_types)},

	{"interval-print", 'I', "MS", "print the counts at this period",
	 .value = VALUE_TIME_OR_MS, FIELD(interval_ns), .heading = "When"},
	{"interval-count", 0, "N", "stop counting after N intervals",
	 .value = VALUE_NUMBER, FIELD(interval_count), .high = INT_MAX},
	{"delay", 'D', "MS", "wait this long before counting; -1: for --control",
	 .value = VALUE_DELAY, REQUEST(delay_ns)},
	{"control", 0, "CHANNEL", "obey enable and disable from fifo:CTL[,ACK] or fd:",
	 .value = VALUE_TEXT, REQUEST(control)},
	{"timeout", 0, "MS", "stop the command after this long",
	 .value = VALUE_TIME_OR_MS, REQUEST(timeout_ns)},
	{"repeat", 'r', "N", "print the mean of N runs; 0 prints each run, for ever",
	 .value = VALUE_NUMBER, REQUEST(repeat.runs), .high = MAX_RUNS},
	{"pre", 0, "CMD", "a shell command before each run",
	 .value = VALUE_TEXTS, REQUEST(repeat.pre), .replaces = true},
	{"post", 0, "CMD", "a shell command after each run",
	 .value = VALUE_TEXTS, REQUEST(repeat.post), .replaces = true},
	{"sync", 'S', NULL, "call sync() before each run", .value = VALUE_FLAG, REQUEST(repeat.sync)},

	{"output", 'o', "FILE", "report to FILE, not to stderr",
	 .value = VALUE_TEXT, FIELD(output.path), .heading = "Output"},
	{"append", 0, NULL, "append to that file", .value = VALUE_FLAG, FIELD(output.append)},
	{"no-append", 0, NULL, "replace it (default)", .value = VALUE_NEGATION, FIELD(output.append)},
	{"log-fd", 0, "FD", "report to this descriptor",
	 .value = VALUE_NUMBER, FIELD(output.log_fd), .high = INT_MAX},
	{"field-separator", 'x', "SEP", "print CSV", .value = VALUE_TEXT, FIELD(output.separator)},
	{"json-output", 'j', NULL, "print JSON lines", .value = VALUE_FLAG, STYLE(json)},
	{"metric-only", 0, NULL, "print metrics and no counts", .value = VALUE_FLAG, STYLE(metric_only)},
	{"no-metric-only", 0, NULL, "print the counts of --topdown too", .value = VALUE_NONE},
	{"table", 0, NULL, "list the time of each run", .value = VALUE_FLAG, STYLE(table)},
	{"summary", 0, NULL, "print the totals after the intervals", .value = VALUE_FLAG, STYLE(summary)},
	{"no-csv-summary", 0, NULL, "leave the word summary out of the CSV",
	 .value = VALUE_FLAG, STYLE(no_csv_summary)},
	{"interval-clear", 0, NULL, "clear the screen for each interval",
	 .value = VALUE_FLAG, STYLE(clears_screen)},
	{"big-num", 'B', NULL, "separate thousands as the locale does (default)", .value = VALUE_NONE},
	{"no-big-num", 0, NULL, "do not", .value = VALUE_FLAG, STYLE(no_big_num)},
	{"verbose", 'v', NULL, "say why an event was not counted, and other notes",
	 .value = VALUE_COUNT, STYLE(verbosity)},
	{"quiet", 0, NULL, "print nothing", .value = VALUE_FLAG, STYLE(quiet)},
	{"help", 'h', NULL, "show this text", .selects = ACTION_HELP},

	/* These are listed so that their abbreviations cannot mean another option. */
	{"smi-cost", 0, NULL, REFUSED("it changes a setting of the machine")},
	{"iostat", 0, "[=PORTS]", REFUSED("name the uncore's events with -e")},
	{"metric-no-merge", 0, NULL, REFUSED("metrics always share their events")},
	{"percore-show-thread", 0, NULL, REFUSED("use --per-core")},
	{"record-tpebs", 0, NULL, REFUSED("pcount does not sample retire latencies")},
	{"pfm-events", 0, "EVENTS", REFUSED("pcount does not use libpfm; use -e")},
	{"bpf-prog", 'b', "ID", REFUSED(NO_BPF)},
	{"bpf-counters", 0, NULL, REFUSED(NO_BPF)},
	{"bpf-attr-map", 0, "PATH", REFUSED(NO_BPF)},
};
/* clang-format on */

static const struct conflict conflicts[] = {
	{"output", "log-fd", "choose one place for the report"},
	{"all-user", "all-kernel", "nothing would be left to count"},
	{"field-separator", "json-output", "choose one format"},
	{"field-separator", "big-num", "CSV has no thousands separators"},
	{"scale", "no-scale", "choose one"},
	{"no-scale", "summary", "the totals of intervals are always scaled"},
	{"timeout", "interval-print", "use --interval-count"},
	{"cgroup", "for-each-cgroup", "choose one"},
	{"cgroup for-each-cgroup", "pid tid", "a cgroup is counted on whole CPUs"},
	{"metric-only", "per-thread", "perf has no such table"},
};

/* Refuses record and report, and as perf does their abbreviations of three letters or more. */
static int refuse_subcommand(const struct strings *command)
{
	static const char *const names[] = {"record", "report"};

	for (size_t i = 0; command->count && i < LENGTH(names); i++)
		if (strlen(*command->items) > 2 && starts_with(names[i], *command->items))
			return FAIL(EINVAL,
			            "perf stat %s is not supported: save a run with pcount "
			            "--json -o FILE, and print it with pcount --from FILE",
			            names[i]);
	return 0;
}

static int check_prerequisites(const struct options *options)
{
	const struct request *request = &options->request;
	const int log_fd = (int)options->output.log_fd;

	if (options->perf_style.table && request->repeat.runs < 2)
		return FAIL(EINVAL, "--table needs -r");
	if (options->interval_count && !options->interval_ns)
		return FAIL(EINVAL, "--interval-count needs -I");
	if (options->interval_ns && options->interval_ns < NS_PER_S / MAX_SAMPLE_HZ)
		return FAIL(ERANGE, "-I is less than the minimum of 100us");
	if (options->interval_count > INT64_MAX / MAX(options->interval_ns, 1))
		return FAIL(ERANGE, "--interval-count: that many intervals take too long");
	TRY(options_check_delay(request));
	if ((request->repeat.pre.count || request->repeat.post.count) && !request->command.count)
		return FAIL(EINVAL, "--pre and --post need a command to run");
	if (log_fd &&
	    (fcntl(log_fd, F_GETFD) < 0 || (fcntl(log_fd, F_GETFL) & O_ACCMODE) == O_RDONLY))
		return FAIL(EBADF, "--log-fd: descriptor %d is not open for writing", log_fd);
	return 0;
}

/* As in perf, -p wins over -t, and both win over -C and -a. */
static void choose_tasks(struct arena *arena, struct options *options)
{
	struct target_options *target = &options->request.target;

	if ((target->cpus || target->all_cpus) && !options->perf_style.quiet)
		fprintf(stderr, "PID/TID switch overriding %s\n", target->cpus ? "CPU" : "SYSTEM");
	target->cpus = NULL;
	target->all_cpus = false;
	if (target->pids.count)
		target->tids.count = 0;
	options->perf_style.target = arena_format(
		arena, "%s id '%s'", target->pids.count ? "process" : "thread",
		strings_join(arena, target->pids.count ? &target->pids : &target->tids, ","));
}

static int choose_target(struct arena *arena, struct options *options)
{
	struct request *request = &options->request;
	struct target_options *target = &request->target;
	struct cpulist cpus;

	if (target->pids.count || target->tids.count) {
		choose_tasks(arena, options);
		return 0;
	}
	if (target->cpus && cpulist_parse(arena, target->cpus, &cpus) < 0)
		return FAIL(EINVAL, "-C: %s", error_message());
	if (!target->cpus)
		target->all_cpus |= !request->command.count || target->cgroups.count ||
		                    options->perf_choice.cgroups.count;
	if (target->all_cpus)
		options->perf_style.target = "'system wide'";
	else if (target->cpus)
		options->perf_style.target = arena_format(arena, "'CPU(s) %s'", target->cpus);
	request->no_inherit &= !options->perf_style.target;
	return 0;
}

/* perf has one kind of row at a time. Of several that are asked for, the first here wins. */
static int choose_rows(struct options *options)
{
	static const enum row_kind kinds[] = {ROW_CPU,     ROW_THREAD, ROW_CORE,   ROW_CACHE,
	                                      ROW_CLUSTER, ROW_DIE,    ROW_SOCKET, ROW_NODE};
	struct request *request = &options->request;
	const unsigned asked =
		request->breakdown | (option_given(options, "per-cache") ? 1U << ROW_CACHE : 0);
	enum row_kind kind = ROW_TOTAL;

	for (size_t i = LENGTH(kinds); i--;)
		kind = asked & 1U << kinds[i] ? kinds[i] : kind;
	options->perf_style.rows = kind;
	options->perf_choice.splits_boxes = kind == ROW_CPU;
	request->breakdown = kind == ROW_TOTAL ? 0 : 1U << kind;
	if (kind == ROW_THREAD && !request->target.pids.count && !request->target.tids.count)
		return FAIL(EINVAL,
		            "--per-thread needs -p or -t; for a command, use pcount --per-thread");
	return 0;
}

static void choose_events(struct arena *arena, struct options *options)
{
	struct choice *choice = &options->request.choice;
	const struct perf_style *style = &options->perf_style;
	const bool user = option_given(options, "all-user");

	options->perf_choice.rules = perf_stat_rules;
	choice->rules = &options->perf_choice.rules;
	options->request.no_fall_back = options->request.leaders_must_open = true;
	if (user || option_given(options, "all-kernel")) {
		choice->user = user ? "1" : "0";
		choice->os = user ? "0" : "1";
	}
	if (options->perf_choice.no_defaults)
		choice->detail = 0;
	if (option_given(options, "transaction"))
		strings_add(arena, &choice->vendor_metrics, "transaction");
	if (style->topdown && style->topdown_level <= 2)
		strings_add(arena, &choice->groups, style->topdown_level == 2 ? "TMA2" : "TMA");
	else if (style->topdown)
		strings_add_format(arena, &choice->vendor_metrics, "TopdownL%d",
		                   (int)style->topdown_level);
}

static void choose_runs(struct options *options)
{
	struct request *request = &options->request;
	struct repeat_request *repeat = &request->repeat;

	repeat->forever = option_given(options, "repeat") && !repeat->runs;
	repeat->ignore_failure = true;
	if (repeat->runs == 1)
		repeat->runs = 0;
	request->announces_switches = !options->perf_style.quiet;
	request->totals.period_ns = options->interval_ns;
	request->duration_ns = options->interval_count * options->interval_ns;
}

static void choose_output(struct arena *arena, struct options *options)
{
	struct output_options *output = &options->output;
	struct perf_style *style = &options->perf_style;

	output->perf = style;
	output->live = options->interval_ns;
	output->format = output->separator ? FORMAT_PERF_CSV
	                 : style->json     ? FORMAT_PERF_JSON
	                                   : FORMAT_TEXT;
	style->metric_only =
		(style->metric_only || style->topdown) && !option_given(options, "no-metric-only");
	/* For perf, "-" is stderr, and a file's name has no placeholders. */
	if (same_text(output->path, "-"))
		output->path = NULL;
	if (output->path) {
		const struct strings pieces = strings_split(arena, output->path, '%');

		output->path = strings_join(arena, &pieces, "%%");
		style->started = style->json ? 0 : time(NULL);
	}
}

static int validate(struct arena *arena, struct options *options)
{
	if (options->action == ACTION_HELP)
		return 0;
	TRY(refuse_subcommand(&options->request.command));
	TRY(options_check_conflicts(arena, options, conflicts, LENGTH(conflicts)));
	TRY(check_prerequisites(options));
	TRY(choose_target(arena, options));
	TRY(choose_rows(options));
	choose_events(arena, options);
	choose_runs(options);
	choose_output(arena, options);
	return 0;
}

const struct dialect perf_stat_dialect = {
	.name = "pcount-stat",
	.rows = rows,
	.row_count = LENGTH(rows),
	.last_value_wins = true,
	.validate = validate,
	.usage = "usage: pcount-stat [options] [--] [command [args...]]\n\n"
		 "Takes the options of perf stat, and prints what it prints.",
	.epilogue = "\npcount-stat(1) lists the differences from perf.",
};
