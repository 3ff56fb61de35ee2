/* The formats, on results that are small enough to work out on paper. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/document.h"
#include "report/output/outputs.h"
#include "result/findings.h"
#include "result/saved.h"
#include "results.h"

enum { FLOPS, LOADS, CYCLES, EVENTS };

static struct result result;

static const char *render_with(struct printer printer, void (*format)(struct printer *p))
{
	printer.result = &result;
	return printed(printer, format);
}

static const char *text(void)
{
	return render_with((struct printer){0}, text_report);
}

static const char *perf_csv(void)
{
	return render_with((struct printer){.separator = ","}, perf_report);
}

#define CHECK_HAS(text, part) \
	(strstr(text, part) ? (void)0 : test_fail(__FILE__, __LINE__, "no\n%s\nin\n%s", part, text))

static void describe_run(size_t metric_count)
{
	static size_t members[] = {FLOPS, LOADS};
	static struct legend legend = {"OVERVIEW", "0", members, LENGTH(members)};

	result_init(&result, &test_arena);
	result.host = (struct host){"node7", "Example CPU", "6.1", 450, -1, -1, NULL, false};
	result.command = strings_split(&test_arena, "foo|a b", '|');
	result.sampling.rate_hz = 100;
	result.cycles_column = CYCLES;
	result.legends = &legend;
	result.legend_count = 1;
	result_make_columns(&result, EVENTS, metric_count);
	describe_event(&result, FLOPS, "flops");
	describe_event(&result, LOADS, "loads");
	describe_event(&result, CYCLES, "cycles");

	struct column *columns = result.columns;

	columns[FLOPS].description = "operations";
	columns[FLOPS].code = "0x10";
	columns[LOADS].description = "memory reads";
	columns[LOADS].code = "0x43";
	columns[CYCLES].code = "0x0";
	columns[FLOPS].kernel = columns[CYCLES].kernel = columns[CYCLES].unasked = true;
	columns[CYCLES].is_compared = false;
}

static struct totals *begin_run(void)
{
	return totals_begin(&result, (struct rows){0}, &everything);
}

static void add_interval(struct totals *totals, double flops, double loads, double cycles)
{
	const struct scaled_count counts[] = {{flops, .running_ns = PERIOD_NS},
	                                      {loads, .running_ns = PERIOD_NS},
	                                      {cycles, .running_ns = PERIOD_NS}};

	totals_add(totals, &(struct reading){(result.sampling.taken + 1) * PERIOD_NS, PERIOD_NS,
	                                     .counts = counts});
}

static void end_run(struct totals *totals)
{
	totals_end(totals, (double)(result.sampling.taken * PERIOD_NS) / NS_PER_S);
	result_finish(&result);
}

/* Three intervals of work and one of sleep. */
static void add_small_intervals(void)
{
	struct totals *totals = begin_run();

	add_interval(totals, 100, 200, 1000);
	add_interval(totals, 300, 100, 1000);
	add_interval(totals, 0, 0, 0);
	add_interval(totals, 0, 500, 2000);
	end_run(totals);
}

static void small_run(void)
{
	describe_run(0);
	add_small_intervals();
}

static struct row *add_row(enum row_kind kind, long id, const char *name, double flops,
                           double loads)
{
	struct row *row = new_row(&result, kind);

	row->id = id;
	row->name = name;
	row->cpus = 2;
	row_set_counts(
		&result, row,
		(struct scaled_count[EVENTS]){{flops, .running_ns = 7}, {loads, .running_ns = 7}},
		1);
	row_finish(&result, row);
	return row;
}

static void set_status(size_t event, enum status status)
{
	result.total->cells[event].status = status;
	row_finish(&result, result.total);
}

static void rename_event(size_t event, const char *name, const char *unit)
{
	describe_event(&result, event, name);
	result.columns[event].unit = unit;
	result.columns[event].kernel = result.columns[event].unasked = false;
}

TEST(text_report_has_rabbits_columns)
{
	small_run();
	result.stats_level = 2;
	result.exit_code = 33;

	struct cell *resources = result.total->resources;

	resources[RESOURCE_USER_TIME].value = 0.02;
	resources[RESOURCE_SYSTEM_TIME].value = 0.01;
	resources[RESOURCE_REAL_TIME].value = 0.04;
	resources[RESOURCE_MINOR_FAULTS].value = 11;
	resources[RESOURCE_MAJOR_FAULTS].value = 92;
	resources[RESOURCE_PEAK_MEMORY].value = 1840;
	NOTE(&result, NOTE_TEXT, .cause = "a remark");
	CHECK_TEXT(
		text(),
		"\n"
		"---------------------------   performance counters   ---------------------------\n"
		"\n"
		"Host processor: node7, Example CPU, 450 MHz\n"
		"Command executed: foo 'a b'\n"
		"  command exited with non-zero status 33\n"
		"Options: --user 1,1 --os 1,0\n"
		"Sampling: rate = 100 per second, 4 taken\n"
		"\n"
		"Event                                                 Events          Events/sec\n"
		"----------------------------------------    ----------------    ----------------\n"
		"flops                                                    400            10000.00\n"
		"loads                                                    800            20000.00\n"
		"\n"
		"  -group 0\n"
		"  0: 0x10  operations\n"
		"  1: 0x43  memory reads\n"
		"\n"
		"  Events 0x10 0x43  intervals           cycles          event 0          event 1\n"
		"  total                     4             4000              400              800\n"
		"  minimum                                    0                0                0\n"
		"  maximum                                 2000              300              500\n"
		"  mean                                1000.000          100.000          200.000\n"
		"  std.dev.                             816.497          141.421          216.025\n"
		"\n"
		"  Events per cycle                                   0.10000000       0.20000000\n"
		"  minimum                   3                        0.00000000       0.10000000\n"
		"  maximum                                            0.30000000       0.25000000\n"
		"  mean                                               0.13333333       0.18333333\n"
		"  std.dev.                                           0.15275252       0.07637626\n"
		"\n"
		"  Ratio, event 0/1, event 1/0\n"
		"  minimum                   3                2       0.00000000       0.33333333\n"
		"  maximum                                            3.00000000       2.00000000\n"
		"  mean                                               1.16666667       1.16666667\n"
		"  std.dev.                                           1.60727513       1.17851130\n"
		"\n"
		"resource usage:\n"
		"  time = 0.02 sec user, 0.01 sec sys, 0.04 sec real, 75.00% of cpu\n"
		"  page reclaims, faults = 11, 92\n"
		"  peak memory = 1840 KiB\n"
		"\n"
		"note: a remark\n");
}

TEST(one_interval_has_no_deviation)
{
	describe_run(0);

	struct totals *totals = begin_run();

	add_interval(totals, 0, 1, 4e9);
	end_run(totals);
	result.stats_level = 2;
	CHECK_HAS(
		text(),
		"std.dev.                                   -                -                -\n");
	CHECK_HAS(
		text(),
		"Events per cycle                                   0.00000000        2.500e-10\n");
	CHECK_HAS(
		text(),
		"minimum                   1                0       0.00000000                -\n");
}

TEST(a_count_that_is_not_exact_says_so)
{
	small_run();

	struct cell *counts = result.total->cells;

	counts[FLOPS] = (struct cell){400, STATUS_ESTIMATED, .coverage = 0.482, .error95 = 1.3};
	set_status(LOADS, STATUS_INCOMPLETE);
	CHECK_HAS(text(), " 400            10000.00  estimated 48.2% +-0.4%\n");
	CHECK_HAS(text(), " 800            20000.00  incomplete\n");
	CHECK_TEXT(perf_csv(), "400,,flops,0,48.20,,\n<not counted>,,loads,40000000,100.00,,\n");

	counts[FLOPS] = (struct cell){400, STATUS_ESTIMATED, .coverage = 0.999999, .error95 = NAN};
	set_status(LOADS, STATUS_NOT_SUPPORTED);
	CHECK_HAS(text(), "  estimated 99.9% no-bound\n");
	CHECK_HAS(text(), " -                   -  not-supported\n");
	CHECK_TEXT(perf_csv(), "400,,flops,0,99.99,,\n<not supported>,,loads,0,100.00,,\n");
}

TEST(units_and_scope_stay_out_of_the_row)
{
	small_run();
	result.columns[FLOPS].unit = "Joules";
	result.columns[FLOPS].socket_wide = true;
	result.total->cells[FLOPS].value = 1.5;
	CHECK_HAS(text(), "Units: flops in Joules\n");
	CHECK_HAS(text(), "whole socket, whatever else ran there: flops\n");
	CHECK_HAS(text(), " 1.5000               37.50\n");
	CHECK_HAS(perf_csv(), "1.50,Joules,flops,");
}

TEST(metrics_have_a_table_and_lines_of_their_own)
{
	describe_run(2);
	describe_metric(&result, 0, "intensity", "op/load", "$0/$1");
	describe_metric(&result, 1, "nothing", "op/load", "$0/0");
	add_small_intervals();
	CHECK_HAS(text(), "intensity                                             0.5000            "
	                  " op/load\n");
	CHECK_HAS(text(), "nothing                                                    -            "
	                  " op/load\n");
	CHECK_HAS(perf_csv(), "\n,,,,,0.500000,intensity [op/load]\n,,,,,,nothing [op/load]\n");
}

TEST(an_instrumented_run_marks_what_is_not_the_programs_own)
{
	small_run();
	result.instrumentation.cpu = "x86-64-v3";
	result.columns[FLOPS].instrumented = true;
	add_row(ROW_THREAD, 7, "app", 400, 800);
	CHECK_HAS(text(), "Instrumented: user mode only, as on x86-64-v3; * includes");
	CHECK_HAS(text(), " 400           10000.00*\n");
	CHECK_HAS(text(), " 800            20000.00  with-translator\n");
	CHECK_HAS(text(), "  app     400   800*\n  (* includes the translator's own work)\n");
	CHECK_HAS(render_with((struct printer){0}, html_report), "<td>400<td>800*");
	CHECK_HAS(perf_csv(), ",400,,flops:u,");
	CHECK_HAS(perf_csv(), ",instrumented user-mode times-with-translator\n");
	result.instrumentation.has_plain_run = true;
	CHECK_HAS(text(), "times are from a plain run\n");
	CHECK(!strchr(text(), '*') && !strstr(text(), "with-translator"));
}

TEST(perfs_own_metrics)
{
	small_run();
	rename_event(FLOPS, "task-clock", "ns");
	rename_event(LOADS, "instructions", "");
	rename_event(CYCLES, "CPU-cycles", "");
	result.columns[LOADS].narrowed = true;
	result.total->cells[FLOPS].value = 1e7;
	result.total->cells[LOADS].value = 6e7;
	result.total->cells[CYCLES].value = 3e7;
	CHECK_TEXT(perf_csv(), "10.00,msec,task-clock,40000000,100.00,0.250,CPUs utilized\n"
	                       "60000000,,instructions:u,40000000,100.00,2.00,insn per cycle\n"
	                       "30000000,,CPU-cycles,40000000,100.00,3.000,GHz\n");
}

TEST(a_sockets_cycles_are_not_the_cores)
{
	small_run();
	rename_event(FLOPS, "task-clock", "ns");
	rename_event(LOADS, "arm_dsu_0/cycles/", "");
	result.columns[LOADS].socket_wide = true;
	CHECK(!strstr(perf_csv(), "GHz"));
}

/* The events of a ratio, with the metrics that pcount adds for them. */
static void run_with_ratio(const struct obvious_ratio *ratio)
{
	struct machine machine = {.arena = &test_arena, .root = "/nonexistent"};
	struct choice choice = {0};
	struct selection selection;

	strings_add(&test_arena, &choice.events, ratio->numerator);
	strings_add(&test_arena, &choice.events, ratio->denominator ?: "page-faults");
	CHECK_OK(selection_resolve(&machine, &choice, NULL, &selection));
	result_init(&result, &test_arena);
	result_make_columns(&result, selection.event_count, selection.metric_count);
	for (size_t i = 0; i < selection.event_count; i++)
		describe_event(&result, i, selection.events[i].name);
	for (size_t i = 0; i < selection.metric_count; i++) {
		const struct metric *metric = &selection.metrics[i];

		describe_metric(&result, i, metric->name, metric->unit, metric->formula->text);
		result.columns[result.event_count + i].implied = metric->implied;
	}
	SUMMED(&result, NS_PER_S, 75e7, 1e9);
}

static void json_report(struct printer *p)
{
	result_save(p->result, (struct strings){0}, NULL, true, p->out);
}

TEST(every_format_has_the_same_obvious_ratios)
{
	static const struct {
		int decimals;
		const char *unit;
	} in_perf[] = {{3, "CPUs utilized"},
	               {3, "GHz"},
	               {2, "insn per cycle"},
	               {2, "of all branches"},
	               {3, "of all cache refs"},
	               {2, "frontend cycles idle"},
	               {2, "backend cycles idle"},
	               {2, "of all L1-dcache accesses"},
	               {2, "of all L1-dcache prefetches"},
	               {2, "of all L1-icache accesses"},
	               {2, "of all LL-cache accesses"},
	               {2, "of all dTLB cache accesses"},
	               {2, "of all iTLB cache accesses"}};
	struct arena *arena = &test_arena;

	CHECK(!obvious_ratios[LENGTH(in_perf)].name);
	for (size_t i = 0; i < LENGTH(in_perf); i++) {
		const struct obvious_ratio *ratio = &obvious_ratios[i];
		const double value = *ratio->unit == '%' ? 75 : 0.75;
		const char *row = arena_format(arena, "\n%-40s%20.4f ", ratio->name, value);
		const char *page =
			arena_format(arena, ">%s<td>%.*f", ratio->name, value < 1 ? 3 : 0, value);
		const char *json =
			arena_format(arena, "{\"name\":\"%s\",\"unit\":\"%s\",\"value\":%g",
		                     ratio->name, ratio->unit, value);
		const char *csv = arena_format(arena, ",%.*f,%s\n", in_perf[i].decimals, value,
		                               in_perf[i].unit);
		const char *line = arena_format(arena, ": %.6f, \"metric-unit\" : \"%s\"", value,
		                                in_perf[i].unit);

		run_with_ratio(ratio);
		CHECK_HAS(text(), row);
		CHECK_HAS(render_with((struct printer){0}, html_report), page);
		CHECK_HAS(render_with((struct printer){0}, json_report), json);
		CHECK_HAS(perf_csv(), csv);
		CHECK_HAS(render_with((struct printer){0}, perf_report), line);
	}
}

TEST(perfs_formats_round_nothing_to_zero)
{
	small_run();
	rename_event(FLOPS, "task-clock", "ns");
	result.total->cells[LOADS].value = 0.25;
	CHECK_HAS(perf_csv(), "0.000400,msec,task-clock,");
	CHECK_HAS(perf_csv(), "\n0.250000,,loads,");
}

TEST(a_long_command_keeps_its_two_ends)
{
	small_run();
	for (int i = 0; i < 5000; i++)
		strings_add(&test_arena, &result.command, "€€.o");
	strings_add(&test_arena, &result.command, "last");
	CHECK_HAS(text(), "Command executed: foo 'a b' €€.o ");
	CHECK_HAS(text(), " bytes left out] ");
	CHECK_HAS(text(), "€€.o last\n");
	CHECK(strlen(text()) < 1500 && !strstr(text(), UTF8_REPLACEMENT));
}

TEST(many_equal_modes_are_one_value)
{
	result_init(&result, &test_arena);
	result_make_columns(&result, 17, 0);
	for (size_t i = 0; i < result.event_count; i++) {
		describe_event(&result, i, "a");
		result.columns[i].kernel = i > 0;
	}
	result_finish(&result);
	CHECK_HAS(text(), "Options: --user 1 --os 0,1,1,");
}

TEST(a_cgroup_is_a_field_of_every_line)
{
	describe_run(1);
	describe_metric(&result, 0, "intensity", "op/load", "$0/$1");
	add_small_intervals();
	result.cgroup = "/web";
	CHECK_HAS(perf_csv(), "\n800,,loads,/web,40000000,100.00,,\n,,,,,,0.500000,intensity");
}

TEST(percentiles_and_sparkline)
{
	small_run();
	result.stats_level = 3;
	CHECK_HAS(text(), "  flops:     50  240  294  -@__\n");
	CHECK_HAS(render_with((struct printer){.unicode = true}, text_report), "▃█__\n");
}

TEST(pinned_cpus_are_columns)
{
	small_run();
	result.pinned = true;
	add_row(ROW_CPU, 0, NULL, 100, 300);
	add_row(ROW_CPU, 8, NULL, 300, 500)->cells[LOADS].status = STATUS_ESTIMATED;
	CHECK_HAS(text(), "  measure  CPU0  CPU8   sum   min   max  mean\n"
	                  "  flops:    100   300   400   100   300   200\n"
	                  "  loads:    300  500~  800~  300~  500~  400~\n"
	                  "  (~ marks");
}

TEST(many_tasks_show_the_largest_and_still_add_up)
{
	small_run();
	for (long id = 1; id <= 30; id++)
		add_row(ROW_PROCESS, id, id % 2 ? "cc 1" : "as", (double)id, 1);
	CHECK_HAS(text(), "  process  name      flops  loads\n"
	                  "  30       as           30      1\n"
	                  "  29       cc_1         29      1\n");
	CHECK_HAS(text(), "  11       cc_1         11      1\n"
	                  "  10x      (others)     55     10\n");
	CHECK_HAS(text(), "  15x      as      240     15\n"
	                  "  15x      cc_1    225     15\n");
}

TEST(rows_come_in_perfs_order)
{
	small_run();
	add_row(ROW_CPU, 0, NULL, 1, 2);
	add_row(ROW_CPU, 1, NULL, 3, 4);
	add_row(ROW_SOCKET, 0, NULL, 4, 6);
	CHECK_TEXT(perf_csv(), "CPU0,1,,flops,7,100.00,,\nCPU1,3,,flops,7,100.00,,\n"
	                       "CPU0,2,,loads,7,100.00,,\nCPU1,4,,loads,7,100.00,,\n"
	                       "S0,2,4,,flops,7,100.00,,\nS0,2,6,,loads,7,100.00,,\n");
}

TEST(regions_do_not_pass_for_the_whole_run)
{
	small_run();

	struct cell *resources = add_row(ROW_REGION, 0, "inner loop", 30, 60)->resources;

	resources[RESOURCE_CALLS].value = 10;
	resources[RESOURCE_TIME].value = resources[RESOURCE_THREAD_TIME].value = 0.5;
	CHECK_HAS(text(), "  region      calls    time_s  flops  loads\n"
	                  "  inner_loop     10  0.500000     30     60\n");
	CHECK_HAS(perf_csv(), "\n10,,calls@inner loop,500000000,100.00,,\n"
	                      "500000000,ns,duration_time@inner loop,500000000,100.00,,\n"
	                      "30,,flops@inner loop,7,100.00,,\n");
	resources[RESOURCE_TIME].status = STATUS_ESTIMATED;
	CHECK_HAS(perf_csv(), "\n500000000,ns,duration_time@inner loop,500000000,99.99,,\n");
}

TEST(the_spread_of_a_series_and_of_a_job)
{
	double values[] = {390, 410};
	struct spread spread = {values, 2, {2, 390, 410, 400, 200}, .median = 400};

	small_run();
	result.runs = 2;
	result.total->cells[FLOPS].spread = &spread;
	CHECK_HAS(text(), "  measure  mean  std.dev.  median  min  max  outliers\n"
	                  "  flops:    400     14.14     400  390  410         0\n");
	CHECK_HAS(perf_csv(), "400,,flops,2.50%,40000000,100.00,,\n");

	result.runs = 0;
	result.ranks = 2;
	add_row(ROW_RANK, 0, "node7", 390, 0);
	add_row(ROW_RANK, 5, "node8", 410, 0);
	CHECK_HAS(text(), "outliers  max_rank\n  flops:    400     14.14     400  390  410         "
	                  "0         5\n");
}

TEST(only_a_significant_change_is_coloured)
{
	struct change changes[] = {{COLUMN_EVENT, "flops", "", .before = 400, .after = 440,
	                            .change = 0.1, .ci95 = {0.08, 0.12}, .verdict = VERDICT_HIGHER},
	                           {COLUMN_EVENT, "loads", "", .region = "solve", .before = 800,
	                            .after = 808, .change = 0.01, .ci95 = {-0.02, 0.04},
	                            .verdict = VERDICT_INCONCLUSIVE, .runs_needed = 90}};

	small_run();
	result.comparisons = &(struct comparison){.command = strings_split(&test_arena, "bar", ' '),
	                                          .runs_before = 10,
	                                          .runs_after = 10,
	                                          .changes = changes,
	                                          .change_count = 2};
	result.comparison_count = 1;
	CHECK_HAS(text(), "comparison:\n"
	                  "  before: foo 'a b' (10 runs)\n"
	                  "  after:  bar (10 runs)\n"
	                  "  measure      before  after   change      95%_interval  verdict       "
	                  "runs_needed\n"
	                  "  flops:          400    440  +10.00%  [+8.00%,+12.00%]  higher         "
	                  "         -\n"
	                  "  loads@solve:    800    808   +1.00%   [-2.00%,+4.00%]  inconclusive   "
	                  "        90\n");
	CHECK_HAS(render_with((struct printer){.separator = ","}, perf_comparisons),
	          ",,,,,10.000000,%change 1 flops higher +8.00% +12.00%\n");

	const char *coloured =
		render_with((struct printer){.is_terminal = true, .colour = true}, text_report);

	CHECK_HAS(coloured, "\033[31mhigher\033[0m");
	CHECK_HAS(coloured, "  no clear change: loads@solve\n");
}

TEST(a_quantity_gets_the_largest_unit_of_which_it_has_one)
{
	CHECK_TEXT(format_quantity(&test_arena, 1234567, ""), "1,234,567");
	CHECK_TEXT(format_quantity(&test_arena, 1014, "KiB"), "1,014 KiB");
	CHECK_TEXT(format_quantity(&test_arena, 1536, "KiB"), "1.50 MiB");
	CHECK_TEXT(format_quantity(&test_arena, 999499, "ns"), "999 us");
	CHECK_TEXT(format_quantity(&test_arena, 999900, "ns"), "1.00 ms");
	CHECK_TEXT(format_quantity(&test_arena, 4321.4, "s"), "4,321 s");
	CHECK_TEXT(format_rate(&test_arena, 28349, ""), "28.3 k/s");
}

TEST(a_shortened_function_keeps_its_own_name)
{
	static const char *const cases[][2] = {
		{"<alloc::string::String as core::fmt::Write>::write", "String::write"},
		{"main::{lambda(int)#3}::operator()", "main::{lambda(int)#3}"},
		{"std::handler::_M_invoke<main::{lambda(long)#2}>", "_M_invoke<m..a(long)#2}>"},
		{"llvm::detail::dense_map_base::find_bucket", "..find_bucket"},
		{"py::parse:/home/someone/parser.py", "py::parse"},
		{"outer::inner::more::shift::operator<<", "..shift::operator<<"},
		{"github.com/someone/module.(*T).Run", "..module.(*T).Run"},
		{"scope::a_very_long_name_of_one_function", "a_very_long..ne_function"}};

	for (size_t i = 0; i < LENGTH(cases); i++)
		CHECK_TEXT(shorten_function(&test_arena, cases[i][0], 24), cases[i][1]);
}

TEST(a_spike_of_one_interval_survives_in_a_long_run)
{
	describe_run(0);

	struct totals *totals = begin_run();
	struct plot_step *steps;
	double greatest = 0;

	for (int i = 0; i < 100000; i++)
		add_interval(totals, i == 77777 ? 9000 : 10, 10, 10);
	end_run(totals);

	const size_t count = timeline_steps(&test_arena, &result.timeline, FLOPS, 7, &steps);

	for (size_t i = 0; i < count; i++)
		greatest = fmax(greatest, steps[i].cell.max);
	CHECK_EQUAL(greatest, 900000);
	CHECK_HAS(render_with((struct printer){0}, html_report), " 1000 9e+05,");
}

TEST(the_page_stays_small_with_many_measures)
{
	describe_run(100);
	for (size_t i = 0; i < 100; i++)
		describe_metric(&result, i, "intensity", "op/load", "$0/$1");

	struct totals *totals = begin_run();

	for (int i = 0; i < 3200; i++)
		add_interval(totals, (double)random_below(1000000), (double)random_below(1000),
		             1e6);
	end_run(totals);
	CHECK(strlen(render_with((struct printer){0}, html_report)) < 1000000);
}

/* How many of the characters that make markup are in a page that shows this text. */
static size_t markup_around(const char *text)
{
	size_t count = 0;

	describe_run(0);
	result_finish(&result);
	NOTE(&result, NOTE_TEXT, .cause = text);
	for (const char *at = render_with((struct printer){0}, html_report); *at; at++)
		count += *at == '<' || *at == '>' || *at == '"';
	return count;
}

TEST(random_bytes_stay_one_printable_word)
{
	const size_t markup = markup_around("plain");

	for (int round = 0; round < 5000; round++) {
		char bytes[9] = {0};

		for (size_t i = 0; i < sizeof bytes - 1; i++)
			bytes[i] = (char)random_below(256);

		const char *word = escape_word(&test_arena, bytes);

		CHECK(*word);
		CHECK_TEXT(escape_word(&test_arena, word), word);
		for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++)
			CHECK(*byte > ' ' && *byte != 0x7f && *byte < 0xf5);
		CHECK(!*bytes || markup_around(bytes) == markup);
	}
}

TEST(every_note_has_words_with_fields_that_can_be_filled)
{
	for (enum note_code code = NOTE_NONE + 1; code < NOTE_CODES; code++) {
		struct result *noted = new_result("a");

		NOTE(noted, code, .subject = "a", .cause = "a cause", .figures = {1, 2});

		const struct strings notes = notes_in_words(&test_arena, noted);

		CHECK_EQUAL(notes.count, 1);
		if (!*notes.items[0] || strpbrk(notes.items[0], "{}"))
			test_fail(__FILE__, __LINE__, "note %u is '%s'", code, notes.items[0]);
	}
}

TEST(a_number_is_never_rounded_to_zero)
{
	for (int round = 0; round < 5000; round++) {
		const double value = exp10(60 * random_fraction() - 30);

		CHECK_NEAR(strtod(format_fixed(&test_arena, value, 2), NULL) / value, 1, 0.05);
		CHECK_NEAR(strtod(format_real(&test_arena, value), NULL) / value, 1, 0.05);
	}
}

static const char *path_of_rank(const char *pattern, long rank, long ranks)
{
	const struct host host = {.name = "../n", .rank = rank, .ranks = ranks, .job = "77"};
	const char *path;

	CHECK_OK(path_expand(&test_arena, pattern, &host, &path));
	return path_is_shared(pattern, path, &host) ? path_for_rank(&test_arena, path, &host)
	                                            : path;
}

TEST(placeholders)
{
	const char *path;

	CHECK_TEXT(path_of_rank("%h/%j-%r.100%%", 3, 4), "_._n/77-3.100%");
	CHECK_TEXT(path_of_rank("run.%r", -1, -1), "run.0");
	CHECK_FAILS(path_expand(&test_arena, "50%", &result.host, &path), "%% for a percent sign");
}

TEST(no_two_ranks_get_one_file)
{
	static const char *const patterns[] = {"run.json", "run", "run0", "run2.json", "a.b/c",
	                                       "run.2027", "%%r", "%h",   "%j.2"};

	for (size_t i = 0; i < 2 * LENGTH(patterns); i++) {
		struct strings paths = {0};

		for (long rank = 0; rank < 4; rank++)
			strings_add_once(&test_arena, &paths, "%s",
			                 path_of_rank(patterns[i / 2], rank, i % 2 ? 4 : -1));
		CHECK_EQUAL(paths.count, 4);
	}
	CHECK_TEXT(path_of_rank("run.json", 0, 4), "run.json");
	CHECK_TEXT(path_of_rank("run.json", 3, 4), "run.3.json");
	CHECK_TEXT(path_of_rank("run3.json", 3, 4), "run3.json");
	CHECK_TEXT(path_of_rank("/dev/null", 3, 4), "/dev/null");
}
