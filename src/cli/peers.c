/* pcount's way to do what an option of perf stat or hyperfine does. */
#include <string.h>

#include "cli/options.h"

#define IN_DIALECT "run the same line with pcount-stat"
#define PERF "perf stat"
#define HYPERFINE "hyperfine"

static const struct peer_option {
	const char *tool, *spellings, *answer;
} peer_options[] = {
	{PERF, "--topdown", "use -g TMA"},
	{PERF, "--td-level",
         "use -g TMA for level 1, -g TMA2 for 2, and then -M TopdownL3 and so on"},
	{PERF, "--all-user", "use --os 0"},
	{PERF, "--all-kernel", "use --user 0"},
	{PERF, "--inherit --no-append", "that is the default, so leave it out"},
	{PERF, "--interval-count", "use -I with --for TIME"},
	{PERF, "--summary", "the text and --json always end with the totals"},
	{PERF, "--log-fd", "use -o /dev/fd/N"},
	{PERF, "-n --null", "use -e duration_time"},
	{PERF, "-S --sync", "use --pre sync"},
	{PERF, "--table", "--json has the value of each run"},
	{PERF, "--scale --no-scale",
         "multiplexed counts are always scaled; --exact avoids multiplexing"},
	{PERF, "-B --big-num --no-big-num", "pcount never separates thousands, so leave it out"},
	{PERF, "-v --verbose", "--explain shows what would be opened"},
	{PERF, "--quiet", "use -o /dev/null"},
	{PERF, "--no-merge", "name each box with -e, or " IN_DIALECT},
	{PERF, "--hybrid-merge", "the types of core are always added up, so leave it out"},
	{PERF, "--cputype", "name the PMU, as in -e cpu_core/cycles/"},
	{PERF, "-T --transaction", "use -M transaction"},
	{PERF, "--metric-no-group --metric-no-merge --metric-no-threshold",
         "pcount groups the events itself, so leave it out"},
	{PERF, "--percore-show-thread", "use --per-core"},
	{PERF, "--pfm-events", "use -e, which also takes the vendors' names"},
	{PERF,
         "--filter --metric-only --no-metric-only --for-each-cgroup --per-cache --per-cluster "
         "--interval-clear --no-csv-summary",
         IN_DIALECT},
	{PERF, "-b --bpf-prog --bpf-counters --bpf-attr-map --iostat --smi-cost --record-tpebs",
         "pcount has nothing like it"},
	{HYPERFINE, "-w", "use --warmup N"},
	{HYPERFINE, "--runs --min-runs", "use -r N"},
	{HYPERFINE, "--prepare", "use --pre CMD"},
	{HYPERFINE, "--conclude", "use --post CMD"},
	{HYPERFINE, "-s --setup --cleanup",
         "run that command before or after pcount; --pre and --post are for each run"},
	{HYPERFINE, "-N --shell", "pcount starts no shell; for one, write sh -c 'CMD'"},
	{HYPERFINE, "--reference", "give that command, and the others with --vs"},
	{HYPERFINE, "--export-json", "use --json -o FILE"},
	{HYPERFINE, "--export-csv", "use -x, -o FILE"},
	{HYPERFINE, "--export-markdown --export-asciidoc --export-orgmode", "use --markdown"},
	{HYPERFINE, "--show-output",
         "the command's output is shown unless --discard-output is given"},
	{HYPERFINE, "--input", "redirect pcount's input, as every run gets the same"},
	{HYPERFINE, "-P -L --parameter-scan --parameter-list --parameter-step-size", "use --sweep"},
	{HYPERFINE, "--command-name", "use --name"},
	{HYPERFINE, "--time-unit -u --style --sort", "use --json, and format that"},
};

const char *answer_peer_option(struct arena *arena, const char *name)
{
	for (size_t i = 0; i < LENGTH(peer_options); i++) {
		const struct peer_option *option = &peer_options[i];
		const struct strings spellings = strings_split(arena, option->spellings, ' ');

		if (strings_has(&spellings, name))
			return arena_format(arena, "%s is an option of %s: %s", name, option->tool,
			                    option->answer);
	}
	return NULL;
}
