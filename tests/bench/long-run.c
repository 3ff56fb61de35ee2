/*
 * usage: long-run INTERVALS PAGE [FOLDER]
 * Reports a made-up run of 36 ms intervals, in phases and with one spike; a million are ten hours.
 * Prints the CPU seconds that all this took, and the peak memory in KiB.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "analysis/totals.h"
#include "base/error.h"
#include "report/output/outputs.h"

#define PERIOD_NS (36 * NS_PER_MS)

static const struct {
	const char *name, *unit, *description, *code;
} events[] = {
	{"task-clock", "ns", "time on a CPU", "0x1"},
	{"context-switches", "", "times that it left a CPU", "0x3"},
	{"cpu-migrations", "", "moves to another CPU", "0x4"},
	{"page-faults", "", "page faults", "0x2"},
	{"cycles", "", "core cycles", "0x0"},
	{"instructions", "", "instructions retired", "0x1"},
	{"branches", "", "branches retired", "0x4"},
	{"branch-misses", "", "branches mispredicted", "0x5"},
};
enum { FAULTS = 3, CYCLES = 4 };

static void add_interval(struct totals *totals, uint64_t index, uint64_t intervals)
{
	static const long means[][LENGTH(events)] = {
		{32000000, 4, 1, 900, 90000000, 60000000, 9000000, 700000},
		{32000000, 2, 0, 20, 100000000, 240000000, 20000000, 90000}};
	const long *mean = means[5 * index / intervals % 2];
	struct scaled_count counts[LENGTH(events)];

	for (size_t i = 0; i < LENGTH(events); i++) {
		const long noise = (random() % 64 + random() % 64) * mean[i] / 1024;

		counts[i] = (struct scaled_count){mean[i] + noise, .running_ns = PERIOD_NS};
	}
	if (index == intervals / 3)
		counts[FAULTS].value = 5000;
	totals_add(totals, &(struct reading){(index + 1) * PERIOD_NS, PERIOD_NS, .counts = counts});
}

static int describe_run(struct result *result)
{
	result_make_columns(result, LENGTH(events), 1);
	result->sampling.rate_hz = (double)NS_PER_S / PERIOD_NS;
	result->cycles_column = CYCLES;
	for (size_t i = 0; i < LENGTH(events); i++) {
		struct column *column = &result->columns[i];

		column->name = events[i].name;
		column->unit = events[i].unit;
		column->description = events[i].description;
		column->code = events[i].code;
		column->user = true;
	}
	struct column *ipc = &result->columns[LENGTH(events)];

	ipc->name = "IPC";
	ipc->unit = "";
	return formula_load(result->arena, "$5/$4", LENGTH(events), &ipc->formula);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: long-run INTERVALS PAGE [FOLDER]");

	const uint64_t intervals = strtoull(argv[1], NULL, 10);
	const struct output_options options = {
		.path = "/dev/null", .html_path = argv[2], .folder = argv[3]};
	struct arena arena = {0};
	struct result result;
	struct outputs *outputs;
	struct rusage usage;

	result_init(&result, &arena);
	if (describe_run(&result) || outputs_open(&arena, &options, &result.host, &outputs))
		errx(1, "%s", error_message());

	struct totals *totals = totals_begin(
		&result, (struct rows){0},
		&(struct totals_options){PERIOD_NS, .statistics = true, .shape = true,
	                                 .on_interval = argv[3] ? outputs_interval : NULL,
	                                 .context = outputs});

	for (uint64_t i = 0; i < intervals; i++)
		add_interval(totals, i, intervals);
	totals_end(totals, (double)(intervals * PERIOD_NS) / NS_PER_S);
	result_finish(&result);
	if (outputs_finish(outputs, &result))
		errx(1, "%s", error_message());
	getrusage(RUSAGE_SELF, &usage);
	printf("%.3f %ld\n", (double)clock() / CLOCKS_PER_SEC, usage.ru_maxrss);
	arena_free(&arena);
	return 0;
}
