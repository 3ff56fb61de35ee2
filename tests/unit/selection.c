/* On a root with no files, where hardware events are left for the kernel to judge. */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <string.h>

#include "base/embedded.h"
#include "check.h"
#include "event/catalog.h"
#include "event/generic.h"
#include "metric/groupfile.h"
#include "metric/selection.h"

static struct selection selection;

static int resolve(struct choice choice, const char *events, const char *metric)
{
	struct machine *machine = ARENA_NEW(&test_arena, struct machine, 1);

	*machine = (struct machine){.arena = &test_arena, .root = "/nonexistent"};
	if (events)
		strings_add(&test_arena, &choice.events, events);
	if (metric)
		strings_add(&test_arena, &choice.metrics, metric);
	return selection_resolve(machine, &choice, NULL, &selection);
}

static int events(const char *list)
{
	return resolve((struct choice){0}, list, NULL);
}

static int metric(const char *text)
{
	return resolve((struct choice){0}, NULL, text);
}

static const char *event_names(void)
{
	struct strings names = {0};

	for (size_t i = 0; i < selection.event_count; i++)
		strings_add(&test_arena, &names, selection.events[i].name);
	return strings_join(&test_arena, &names, " ");
}

static const char *metrics(void)
{
	struct strings texts = {0};

	for (size_t i = 0; i < selection.metric_count; i++)
		strings_add_once(&test_arena, &texts, "%s=%s", selection.metrics[i].name,
		                 selection.metrics[i].formula->text);
	return strings_join(&test_arena, &texts, " ");
}

static void check_encoding(const char *text, uint32_t type, uint64_t config)
{
	CHECK_OK(events(text));
	CHECK_EQUAL(selection.events->encoding_count, 1);
	CHECK_EQUAL(selection.events->encodings->type, type);
	CHECK_EQUAL(selection.events->encodings->config, config);
}

TEST(generic_names_have_the_kernels_numbers)
{
	check_encoding("CPU-Cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	check_encoding("branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES);
	check_encoding("cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	check_encoding("L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000);
	check_encoding("l1d-write-miss", PERF_TYPE_HW_CACHE, 0x10100);
	check_encoding("LLC-prefetches", PERF_TYPE_HW_CACHE, 0x202);
	check_encoding("branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005);
	check_encoding("r8010", PERF_TYPE_RAW, 0x8010);
	check_encoding("cpu/config=0x1c7/", PERF_TYPE_RAW, 0x1c7);
	check_encoding("PAPI_TOT_INS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
	check_encoding("software/config=1/", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
	CHECK_TEXT(selection.events->unit, "ns");
	CHECK_FAILS(events("iTLB-stores"), "unknown event");
}

TEST(every_listed_generic_name_is_its_own_first_name)
{
	const struct strings names = generic_names(&test_arena, false);

	for (size_t i = 0; i < names.count; i++) {
		CHECK_OK(events(names.items[i]));
		CHECK_TEXT(selection.events->generic, names.items[i]);
	}
}

TEST(breakpoints)
{
	CHECK_OK(events("mem:0x404018/8:w:u,mem:4096,mem:0x10/2/name=two/,cs"));
	CHECK_TEXT(event_names(), "mem:0x404018/8:w:u mem:4096 two cs");
	CHECK_EQUAL(selection.events[0].encodings->config1, 0x404018);
	CHECK_EQUAL(selection.events[0].encodings->config2, 8);
	CHECK_EQUAL(selection.events[0].encodings->bp_type, HW_BREAKPOINT_W);
	CHECK_EQUAL(selection.events[0].modes, MODE_USER);
	CHECK_EQUAL(selection.events[1].encodings->bp_type, HW_BREAKPOINT_RW);
	CHECK_FAILS(events("mem:0x10/16"), "between 1 and 8");
	CHECK_FAILS(events("mem:0x10:wx"), "the access is");
	CHECK_FAILS(events("mem:main"), "not a whole number");
}

TEST(modifiers)
{
	CHECK_OK(events("cycles:h,cycles:H,{faults:u, cpu/config=1/,cs}:kD,cpu/config=2/uG"));
	CHECK_TEXT(event_names(),
	           "cycles:h cycles:H faults:ukD cpu/config=1/kD cs:kD cpu/config=2/uG");
	CHECK_EQUAL(selection.events[0].modes, MODE_HYPERVISOR);
	CHECK_EQUAL(selection.events[1].modes, MODE_HOST);
	CHECK_EQUAL(selection.events[2].modes, MODE_USER | MODE_KERNEL);
	CHECK(selection.events[3].pinned && !selection.events[5].pinned);
	CHECK_EQUAL(selection.events[5].modes, MODE_USER | MODE_GUEST);
	CHECK_EQUAL(selection.bundles->event_count, 3);
}

TEST(an_event_named_twice_is_one_except_in_braces)
{
	CHECK_OK(events("cs,CS,{cs,faults},{cs,cycles},cs/name=again/"));
	CHECK_TEXT(event_names(), "cs faults cs cycles again");
	CHECK_EQUAL(selection.bundles[0].events[0], 0);
	CHECK_EQUAL(selection.bundles[1].events[0], 2);
	CHECK_FAILS(events("cs/name=x/,faults/name=x/"), "two different events are named 'x'");
}

TEST(mistakes_in_lists)
{
	static const char *const cases[][2] = {
		{"", "name is missing"},
		{"cs,,faults", "name is missing"},
		{"{}", "name is missing"},
		{"{cs", "'}' is missing"},
		{"cs}", "has no '{'"},
		{"{cs,{faults}}", "do not nest"},
		{"{cs}u", "after '}'"},
		{"{cs}:x", "modifiers"},
		{"cycles:x", "modifiers"},
		{"cpu/config=1", "closing '/'"},
		{"cpu//", "between the slashes"},
		{"cpu/config=1/x", "modifiers"},
		{"cpu/config=-1/", "not a whole number"},
		{"cpu/config=0x10000000000000000/", "not between"},
		{"cs/name='a b'/", "spaces"},
		{"cs/inv/", "takes no term"},
		{"cylces:u", "did you mean cycles?"},
		{"r10000000000000000", "unknown event"},
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
		CHECK_FAILS(events(cases[i][0]), cases[i][1]);
}

TEST(user_and_os)
{
	CHECK_OK(resolve((struct choice){.user = "1,0,1,0", .os = "0,1,1,1"},
	                 "cs,faults,cycles,branches:u", NULL));
	CHECK_EQUAL(selection.events[0].modes, MODE_USER);
	CHECK_EQUAL(selection.events[1].modes, MODE_KERNEL);
	CHECK_EQUAL(selection.events[2].modes, MODE_USER | MODE_KERNEL);
	CHECK_EQUAL(selection.events[3].modes, MODE_USER);
	CHECK_FAILS(resolve((struct choice){.user = "0", .os = "0"}, "cs", NULL), "leaves nothing");
	CHECK_FAILS(resolve((struct choice){.user = "1,1"}, "cs", NULL), "2 values for 1 events");
	CHECK_FAILS(resolve((struct choice){.os = "yes"}, "cs", NULL), "0 or 1");
}

TEST(obvious_metrics_pair_events_of_the_same_modes)
{
	CHECK_OK(events("task-clock,cpu-cycles,instructions"));
	CHECK_TEXT(metrics(), "CPUs_utilised=1e-09*$0/time clock=$1/$0 IPC=$2/$1");
	CHECK_OK(events("task-clock,cycles:u,instructions:k"));
	CHECK_TEXT(metrics(), "CPUs_utilised=1e-09*$0/time");
	CHECK_OK(events("cycles:u,cycles:k,instructions:u,instructions:k"));
	CHECK_TEXT(metrics(), "IPC:u=$2/$0 IPC:k=$3/$1");
	CHECK_OK(events("{instructions,branches},{instructions,cycles}"));
	CHECK_TEXT(metrics(), "IPC=$2/$3");
	CHECK_OK(events("cycles,instructions/name=IPC/"));
	CHECK_TEXT(metrics(), "");
}

TEST(the_cycles_of_an_uncore_pmu_are_in_no_obvious_ratio)
{
	struct machine machine = {.arena = &test_arena, .root = "tests/machines/two-core-types"};
	struct choice choice = {0};

	strings_add(&test_arena, &choice.events, "arm_dsu_0/cycles/,instructions");
	CHECK_OK(selection_resolve(&machine, &choice, NULL, &selection));
	CHECK_EQUAL(selection.events->encoding_count, 1);
	CHECK_TEXT(metrics(), "");
}

TEST(the_longest_name_wins_over_a_minus_sign)
{
	CHECK_OK(metric("soft faults [1/s]=(page-faults-major-faults-1)/time-{cpu/config=1/u}"));
	CHECK_TEXT(event_names(), "page-faults major-faults cpu/config=1/u");
	CHECK_TEXT(metrics(), "soft_faults=($0-$1-1)/time-$2");
	CHECK_TEXT(selection.metrics->unit, "1/s");
	CHECK_OK(metric("x=cycles:u-instructions:u"));
	CHECK_TEXT(event_names(), "cycles:u instructions:u");
	CHECK_OK(resolve((struct choice){0}, "cs/name=my-switches/", "x=my-switches"));
	CHECK_TEXT(metrics(), "x=$0");
}

TEST(mistakes_in_metrics)
{
	CHECK_FAILS(metric("cs"), "NAME=FORMULA");
	CHECK_FAILS(metric("=cs"), "no name");
	CHECK_FAILS(metric("x=page-fault/2"), "did you mean page-faults");
	CHECK_FAILS(metric("x=msr/tsc/"), "in braces");
	CHECK_FAILS(metric("x={cs"), "'}' is missing");
	CHECK_FAILS(metric("cs=2*cs"), "name of an event");
}

TEST(a_field_gives_back_what_fits_and_refuses_the_rest)
{
	for (int i = 0; i < 2000; i++) {
		const struct format_field field = {"f", 1, random_below(UINT64_MAX)};
		const uint64_t limit = 1ULL << __builtin_popcountll(field.mask),
			       value = random_below(limit);
		uint64_t config[CONFIG_WORDS] = {0, UINT64_MAX, 0};

		CHECK_OK(field_set(&field, value, config));
		CHECK(field_get(&field, config[1]) == value &&
		      (config[1] | field.mask) == UINT64_MAX);
		CHECK_FAILS(field_set(&field, limit, config), "too wide");
	}
}

TEST(random_text_resolves_or_is_explained)
{
	static const char *const pieces[] = {"cs",   "cycles", "cpu", "/", "/",    ",",      "{",
	                                     "}",    ":",      "u",   "=", "name", "config", "1",
	                                     "mem:", "r1",     "'",   " ", "*",    "-",      "LLC"};

	for (int i = 0; i < 1500; i++) {
		struct strings text = {0};

		for (uint64_t n = 1 + random_below(8); n--;)
			strings_add(&test_arena, &text, pieces[random_below(LENGTH(pieces))]);
		if (events(strings_join(&test_arena, &text, ""))) {
			CHECK_FAILS(-1, "event");
			continue;
		}
		for (size_t j = 0; j < selection.event_count; j++)
			CHECK(!selection.events[j].absent != !selection.events[j].encoding_count &&
			      !strchr(selection.events[j].name, ' '));
		arena_free(&test_arena);
	}
}

static void check_table_exists(const struct model *all, const char *word)
{
	const char *name = strings_split(&test_arena, word, '+').items[0];

	if (!strings_has(&all->names, name))
		test_fail(__FILE__, __LINE__, "there is no table '%s'", name);
}

TEST(the_data_names_only_tables_that_exist)
{
	const struct model all = model_of_all_tables(&test_arena);
	const struct strings map =
		strings_split(&test_arena, embedded_text(embedded_events, "models"), '\n');

	for (size_t i = 0; i < map.count; i++)
		if (*map.items[i] && *map.items[i] != '#')
			check_table_exists(&all, strrchr(map.items[i], ' ') + 1);
	for (size_t i = 0; i < all.texts.count; i++) {
		const struct model one = {.texts = {&all.texts.items[i], 1}};
		const char *parents = model_setting(&test_arena, &one, "extends");

		for (char *rest = parents ? arena_strdup(&test_arena, parents) : NULL; rest;)
			check_table_exists(&all, strsep(&rest, " "));
	}
	for (const struct embedded_file *file = embedded_events; file->path; file++) {
		struct group group = {.name = file->path};

		if (!starts_with(file->path, "groups/"))
			continue;
		CHECK_OK(group_parse(&test_arena, file->text, &group));
		CHECK(group.purpose && group.explanation);
		for (size_t i = 0; i < group.variant_count; i++)
			for (size_t j = 0; j < group.variants[i].tables.count; j++)
				check_table_exists(&all, group.variants[i].tables.items[j]);
	}
}
