/* The table of options, in the order of --help. */
#include "cli/options.h"

#include <string.h>

#include "base/error.h"

enum {
	/* Sets of actions. --explain accepts every option that measuring does. */
	PLAN = 1 << ACTION_MEASURE | 1 << ACTION_EXPLAIN,
	REPORT = PLAN | 1 << ACTION_FROM,
	LISTS = 1 << ACTION_LIST | 1 << ACTION_LIST_GROUPS,
	QUERIES = LISTS | 1 << ACTION_TOPOLOGY,
};

static int take_cpu_level(struct arena *arena, const char *text, struct options *options)
{
	struct request *request = &options->request;
	enum cpu_level level = text ? CPU_X86_64_V2 : CPU_NATIVE;

	(void)arena;
	while (text && strcmp(text, cpu_level_names[level]))
		if (level++ == CPU_X86_64_V4)
			return FAIL(EINVAL,
			            "the CPU must be x86-64-v2, x86-64-v3 or x86-64-v4, not '%s'",
			            text);
	if (request->instrument && request->cpu_level != level)
		return FAIL(EINVAL, "given twice, for different CPUs");
	request->instrument = true;
	request->cpu_level = level;
	return 0;
}

/* clang-format off */
static const struct option_row option_table[] = {
	{"event", 'e', "EVENTS", "events in perf's syntax; repeatable",
	 PLAN, VALUE_TEXTS, REQUEST(choice.events), .heading = "What to count"},
	{"group", 'g', "GROUPS", "groups by number, name or file; repeatable",
	 PLAN, VALUE_TEXTS, REQUEST(choice.groups), .single_dash = "-group"},
	{"detailed", 'd', NULL, "add cache events; -dd and -ddd add more",
	 PLAN, VALUE_COUNT, REQUEST(choice.detail)},
	{"metric", 0, "NAME=FORMULA", "a derived value; adds the events it names",
	 PLAN, VALUE_TEXTS, REQUEST(choice.metrics)},
	{"metrics", 'M', "NAME,...", "a vendor's metrics or metric groups, as in perf",
	 PLAN, VALUE_LIST, REQUEST(choice.vendor_metrics)},
	{"user", 0, "B[,B...]", "1 or 0: count user mode, for all events or each",
	 PLAN, VALUE_TEXT, REQUEST(choice.user)},
	{"os", 0, "B[,B...]", "1 or 0: count kernel mode, for all events or each",
	 PLAN, VALUE_TEXT, REQUEST(choice.os)},
	{"event-file", 0, "FILE", "events and metrics from a vendor's list or folder",
	 PLAN | LISTS, VALUE_TEXTS, REQUEST(choice.event_files)},
	{"instrument", 0, "[=LEVEL]", "count instructions, loads and FLOPs with no PMU",
	 PLAN | LISTS, VALUE_CALL, .call = take_cpu_level},
	{"strict", 0, NULL, "exit 125 unless every event is counted as asked",
	 PLAN, VALUE_FLAG, REQUEST(strict)},

	{"sample", 0, "HZ", "samples per second (100); 0 for one interval",
	 PLAN, VALUE_NUMBER, FIELD(sample_hz), .high = MAX_SAMPLE_HZ, .single_dash = "-sample",
	 .heading = "When"},
	{"stats", 0, "N", "0 totals, 1 intervals, 2 ratios, 3 percentiles",
	 REPORT, VALUE_NUMBER, FIELD(stats_level), .high = 3, .single_dash = "-Stats"},
	{"interval-print", 'I', "TIME", "sample at this period and print each interval",
	 PLAN, VALUE_TIME_OR_MS, FIELD(interval_ns), .low = NS_PER_S / MAX_SAMPLE_HZ},
	{"rotate", 0, "N", "count one group at a time, for N samples each",
	 PLAN, VALUE_NUMBER, REQUEST(rotate), .low = 1, .high = UINT32_MAX, .single_dash = "-rotate"},
	{"exact", 0, NULL, "run once per set of events that fits the PMU",
	 PLAN, VALUE_FLAG, REQUEST(exact)},
	{"every", 0, "TIME|N:EVENT", "sample each thread by its CPU time or events",
	 PLAN, VALUE_TEXT, REQUEST(every)},
	{"delay", 'D', "TIME", "wait this long before counting; -1: for --control",
	 REPORT, VALUE_DELAY, REQUEST(delay_ns)},
	{"for", 0, "TIME", "stop counting after this long",
	 REPORT, VALUE_TIME, REQUEST(duration_ns), .low = NS_PER_US},
	{"control", 0, "CHANNEL", "obey enable and disable from fifo:CTL[,ACK] or fd:",
	 PLAN, VALUE_TEXT, REQUEST(control)},

	{"pin", 'C', "EXPR", "pin the command's threads; a column per CPU",
	 PLAN, VALUE_TEXT, REQUEST(target.pin), .heading = "Where"},
	{"skip", 0, "N,...", "with -C, leave the Nth threads unpinned",
	 PLAN, VALUE_LIST, REQUEST(target.skip)},
	{"all-cpus", 'a', NULL, "count everything on all CPUs",
	 PLAN, VALUE_FLAG, REQUEST(target.all_cpus)},
	{"cpus", 'c', "EXPR", "count everything on these CPUs",
	 PLAN, VALUE_TEXT, REQUEST(target.cpus)},
	{"pid", 'p', "PID,...", "count running processes",
	 REPORT, VALUE_LIST, REQUEST(target.pids)},
	{"tid", 't', "TID,...", "count running threads",
	 REPORT, VALUE_LIST, REQUEST(target.tids)},
	{"cgroup", 'G', "CGROUP", "count a control group",
	 PLAN, VALUE_TEXT, REQUEST(target.cgroup)},
	{"no-inherit", 'i', NULL, "do not count new children and threads",
	 PLAN, VALUE_FLAG, REQUEST(no_inherit)},
	{"per-cpu", 0, NULL, "break the counts down by CPU",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_CPU},
	{"no-aggr", 'A', NULL, "perf's name for --per-cpu",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_CPU},
	{"per-core", 0, NULL, "by core",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_CORE},
	{"per-die", 0, NULL, "by die",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_DIE},
	{"per-socket", 0, NULL, "by socket",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_SOCKET},
	{"per-node", 0, NULL, "by memory node",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_NODE},
	{"per-core-type", 0, NULL, "by type of core, on a hybrid CPU",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_CORE_TYPE},
	{"per-thread", 0, NULL, "by thread, including those that have exited",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_THREAD},
	{"per-process", 0, NULL, "by process, including those that have exited",
	 PLAN, VALUE_BIT, REQUEST(breakdown), .low = ROW_PROCESS},
	{"show-arguments", 0, NULL, "show processes' arguments, which may hold secrets",
	 PLAN, VALUE_FLAG, REQUEST(show_arguments)},
	{"markers", 'm', NULL, "report the regions marked with libpcount",
	 PLAN, VALUE_FLAG, REQUEST(markers)},
	{"function", 0, "NAME,...", "report these functions as regions",
	 PLAN, VALUE_LIST, REQUEST(functions)},
	{"profile", 0, NULL, "sample every event by function, and show waiting",
	 PLAN, VALUE_FLAG, REQUEST(profile)},
	{"freq", 'F', "HZ", "samples per second of each event for --profile (977)",
	 PLAN, VALUE_NUMBER, REQUEST(profile_hz), .low = 1, .high = MAX_SAMPLE_HZ},
	{"focus", 0, "NAME", "show one function's callers, callees and source",
	 REPORT, VALUE_TEXT, FIELD(output.focus)},

	{"repeat", 'r', "N", "make N counted runs",
	 PLAN, VALUE_NUMBER, REQUEST(repeat.runs), .low = 1, .high = MAX_RUNS,
	 .heading = "Repeating"},
	{"warmup", 0, "N", "make N uncounted runs first",
	 PLAN, VALUE_NUMBER, REQUEST(repeat.warmups), .high = MAX_RUNS},
	{"pre", 0, "CMD", "a shell command before each run, or one per command",
	 PLAN, VALUE_TEXTS, REQUEST(repeat.pre)},
	{"post", 0, "CMD", "the same after each run; neither is counted",
	 PLAN, VALUE_TEXTS, REQUEST(repeat.post)},
	{"vs", 0, "CMD", "compare with another command; repeatable",
	 PLAN, VALUE_TEXTS, REQUEST(repeat.versus)},
	{"sweep", 0, "NAME=LIST", "run with each value in place of {NAME}; repeatable",
	 PLAN, VALUE_TEXTS, REQUEST(repeat.sweeps)},
	{"name", 0, "NAME", "label the commands, in order; repeatable",
	 PLAN, VALUE_TEXTS, REQUEST(repeat.names)},
	{"ignore-failure", 0, NULL, "go on if a command's exit status is not 0",
	 PLAN, VALUE_FLAG, REQUEST(repeat.ignore_failure)},
	{"timeout", 0, "TIME", "kill a run that takes longer, and exit with 124",
	 PLAN, VALUE_TIME, REQUEST(timeout_ns), .low = NS_PER_US},
	{"discard-output", 0, NULL, "hide the commands' output, unless one fails",
	 PLAN, VALUE_FLAG, REQUEST(discard_output)},
	{"baseline", 0, "FILE", "compare with a saved run",
	 REPORT, VALUE_TEXT, REQUEST(repeat.baseline)},
	{"fail-if", 0, "RULE", "exit 1 if RULE is true, as in 'cycles > +2%'",
	 REPORT, VALUE_TEXTS, REQUEST(repeat.gates)},
	{"max-runs", 0, "N", "the most runs to make while a RULE is open",
	 PLAN, VALUE_NUMBER, REQUEST(repeat.max_runs), .low = 1, .high = MAX_RUNS},

	{"output", 'o', "FILE", "report to FILE, not to stderr; - is stdout",
	 REPORT, VALUE_TEXT, FIELD(output.path), .heading = "Output"},
	{"append", 0, NULL, "append to the -o file",
	 REPORT, VALUE_FLAG, FIELD(output.append)},
	{"field-separator", 'x', "SEP", "print CSV as perf stat does",
	 REPORT, VALUE_TEXT, FIELD(output.separator)},
	{"json-output", 'j', NULL, "print JSON lines as perf stat does",
	 REPORT, .value = VALUE_NONE},
	{"json", 0, NULL, "print the whole result as one JSON document",
	 REPORT | QUERIES, .value = VALUE_NONE},
	{"markdown", 0, NULL, "print Markdown, for a pull request or a CI job",
	 REPORT, .value = VALUE_NONE},
	{"html", 0, "FILE", "also write an HTML page with plots",
	 REPORT, VALUE_TEXT, FIELD(output.html_path)},
	{"folded", 0, "[EVENT=]FILE", "also write the stacks of --profile as folded lines",
	 REPORT, VALUE_TEXTS, FIELD(output.folded)},
	{"pprof", 0, "FILE", "also write the profile for pprof",
	 REPORT, VALUE_TEXT, FIELD(output.pprof_path)},
	{"perf-script", 0, "FILE", "also write the timed samples as perf script does",
	 REPORT, VALUE_TEXT, FIELD(output.script_path)},
	{"output-dir", 0, "DIR", "also write raw intervals and all reports to DIR",
	 REPORT, VALUE_TEXT, FIELD(output.folder), .single_dash = "-output"},
	{"from", 0, "FILE...", "report saved runs, merging several as ranks",
	 .value = VALUE_TEXTS, FIELD(output.from), .selects = ACTION_FROM},

	{"list", 0, NULL, "list all events, or those that match PATTERN",
	 .selects = ACTION_LIST, .heading = "Inspecting"},
	{"list-groups", 0, NULL, "list groups, or explain those that match PATTERN",
	 .selects = ACTION_LIST_GROUPS},
	{"import", 0, "FILE", "keep a vendor's list or folder for this CPU model",
	 .value = VALUE_TEXTS, FIELD(imports), .selects = ACTION_IMPORT},
	{"topology", 0, NULL, "show sockets, cores, caches and memory nodes",
	 .selects = ACTION_TOPOLOGY},
	{"doctor", 0, NULL, "say what can be counted here, and check it",
	 .selects = ACTION_DOCTOR},
	{"explain", 0, NULL, "print what would be opened, and run nothing",
	 .selects = ACTION_EXPLAIN},
	{"sysroot", 0, "DIR", "read the machine from DIR/sys and DIR/proc",
	 PLAN | QUERIES | 1 << ACTION_DOCTOR | 1 << ACTION_IMPORT, VALUE_TEXT, FIELD(sysroot)},
	{"completion", 0, "SHELL", "print the completion script for bash or zsh",
	 .value = VALUE_TEXT, FIELD(shell), .selects = ACTION_COMPLETION},
	{"help", 'h', NULL, "show this text", .selects = ACTION_HELP},
	{"version", 'V', NULL, "show the version", .selects = ACTION_VERSION},
};
/* clang-format on */

const struct dialect own_dialect = {
	.name = "pcount",
	.rows = option_table,
	.row_count = LENGTH(option_table),
	.validate = options_validate,
	.usage =
		"usage: pcount [options] [--] command [args...]\n"
		"       pcount [options] -a | -p PID | -t TID | -G CGROUP  [--for TIME]\n"
		"       pcount --list [PATTERN] | --list-groups [PATTERN] | --topology | --doctor\n"
		"       pcount --from RUN.json... [output options]\n\n"
		"Counts hardware and software events, and reports totals, rates and statistics.",
	.epilogue =
		"\nTIME is a number with us, ms, s, m or h. File names expand %r (rank), %h "
		"(host),\n"
		"%p (pid) and %j (job). The exit status is the command's, or 125 if pcount "
		"fails.\n\n"
		"  pcount -e cycles,instructions ./app\n"
		"  pcount -g 0 -Stats 2 ./app\n\n"
		"The manual: pcount(1), pcount-events(5), pcount-formats(5), pcount-methods(7), "
		"libpcount(3).",
};

bool option_given(const struct options *options, const char *name)
{
	for (size_t i = 0; i < options->dialect->row_count; i++)
		if (options->given[i] && !strcmp(options->dialect->rows[i].name, name))
			return true;
	return false;
}

struct strings option_spellings(struct arena *arena, const struct option_row *row)
{
	struct strings words = {0};

	if (row->letter)
		strings_add_format(arena, &words, "-%c", row->letter);
	if (row->single_dash)
		strings_add(arena, &words, row->single_dash);
	strings_add_format(arena, &words, "--%s", row->name);
	return words;
}

const char *option_spelling(struct arena *arena, const struct option_row *row)
{
	return option_spellings(arena, row).items[0];
}
