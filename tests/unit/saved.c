#include <stdlib.h>

#include "analysis/job.h"
#include "analysis/merge.h"
#include "result/findings.h"
#include "result/saved.h"
#include "results.h"

static char *saved(const struct result *result)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	result_save(result, notes_in_words(&test_arena, result), code_findings, false, out);
	fclose(out);

	char *copy = arena_strdup(&test_arena, text);

	free(text);
	return copy;
}

static int parse(const char *text, struct result *result)
{
	return result_parse(&test_arena, "f.json", arena_strdup(&test_arena, text), code_findings,
	                    result);
}

static void check_round_trip(const struct result *result)
{
	struct result loaded;

	CHECK_OK(parse(saved(result), &loaded));
	CHECK_TEXT(saved(&loaded), saved(result));
}

static void add_region(struct result *result, const char *name, double count)
{
	struct row *region = new_row(result, ROW_REGION);
	const struct scaled_count counts[] = {count_of(count, 1), count_of(1, 1)};

	region->name = name;
	region->resources[RESOURCE_CALLS].value = 2;
	row_set_counts(result, region, counts, count);
	row_finish(result, region);
}

static struct result *as_rank(struct result *result, long rank, long ranks)
{
	result->host.rank = rank;
	result->host.ranks = ranks;
	return result;
}

static struct result *rank_of(long rank, long ranks)
{
	return as_rank(SUMMED(new_result("a,b"), PERIOD_NS, 10, 1), rank, ranks);
}

/* The list ends with NULL. */
static int merge(struct result *job, struct result *const *ranks)
{
	struct strings paths = {0};
	FILE *files[8];

	while (ranks[paths.count]) {
		FILE *file = files[paths.count] = tmpfile();

		result_save(ranks[paths.count], notes_in_words(&test_arena, ranks[paths.count]),
		            code_findings, true, file);
		fflush(file);
		strings_add(&test_arena, &paths,
		            arena_format(&test_arena, "/proc/self/fd/%d", fileno(file)));
	}

	const int error = job_load(&test_arena, &paths, job);

	while (paths.count)
		fclose(files[--paths.count]);
	return error;
}

#define MERGE(job, ...) merge(job, (struct result *[]){__VA_ARGS__, NULL})

TEST(instrumented_counts_are_saved_and_never_added_to_a_pmus)
{
	struct result *rank = rank_of(0, 2), job;

	rank->columns->instrumented = true;
	rank->instrumentation = (struct instrumentation){"x86-64-v3", .is_layout_fixed = true};
	result_finish(rank);
	check_round_trip(rank);
	CHECK(strstr(saved(rank), "\"includes_translator\": true"));
	CHECK_FAILS(MERGE(&job, rank, rank_of(1, 2)), "--instrument");
}

TEST(an_estimated_time_keeps_its_status_and_bound)
{
	struct result *result = SUMMED(new_result("a,b"), PERIOD_NS, 10, 1), loaded;
	struct row *thread = new_row(result, ROW_THREAD);

	thread->resources[RESOURCE_BLOCKED_TIME] =
		(struct cell){.value = 2, .flaws = FLAW_SAMPLED, .error95 = 0.25};
	result_finish(result);
	CHECK(strstr(saved(result), "\"blocked_status\": \"estimated\""));
	CHECK_OK(parse(saved(result), &loaded));
	CHECK_EQUAL(loaded.rows.items[1]->resources[RESOURCE_BLOCKED_TIME].error95, 0.25);
	check_round_trip(result);
}

TEST(a_note_with_an_unknown_code_keeps_its_words)
{
	struct result *result = rank_of(0, 1), loaded;

	NOTE(result, NOTE_CPU_ONLINE, .subject = "3");

	char *text = saved(result);

	strstr(text, "cpu-online")[0] = 'g';
	CHECK_OK(parse(text, &loaded));
	CHECK(has_note(&loaded, "CPU 3 came online"));
}

TEST(any_run_reads_back_the_same)
{
	for (int round = 0; round < 30; round++) {
		double values[2 * 40];

		for (size_t i = 0; i < LENGTH(values); i++)
			values[i] = random_below(round % 2 ? 5 : 5000)
			                    ? (double)(random_below(1ULL << 50) >> round)
			                    : MISSED;

		struct result *result = new_result("a,b");

		result->cycles_column = 1;
		add_region(summed(result, values, LENGTH(values), 1 + random_below(PERIOD_NS)),
		           "\"r\"", 3);
		check_round_trip(result);
	}
}

static const char *replaced(const char *text, const char *old, const char *new)
{
	const char *at = strstr(text, old);

	CHECK(at);
	return arena_format(&test_arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

TEST(a_damaged_file_gets_its_position_and_cause)
{
	static const char *const cases[][3] = {
		{"\"schema\": 1", "\"schema\": 2", "f.json:2:13: the file has schema 2"},
		{"\"schema\"", "\"scheme\"", "f.json:1:1: not a run that pcount saved"},
		{"\"value\": 10", "\"value\": \"10\"",
	         "value is a string, where a saved run has a number"},
		{"\"value\": 10", "\"value\": null", "does not agree"},
		{"\"value\": 10", "\"value\": 1e999", "too large"},
		{"\"value\": 10,", "", "\"value\" is missing"},
		{"\"exact\"", "\"rough\"", "'rough' is no status"},
		{"\"taken\": 1", "\"taken\": -1", "taken is not a whole number"},
		{"[0, 1]", "[0, 2]", "from 0 to 1"},
		{"\"mean\": [1000, ", "\"mean\": [", "2 elements instead of 3"},
		{"$1", "$2", "f.json:"}};
	const char *text = saved(rank_of(0, 1));
	struct result result;

	for (size_t i = 0; i < LENGTH(cases); i++)
		CHECK_FAILS(parse(replaced(text, cases[i][0], cases[i][1]), &result), cases[i][2]);
	for (size_t length = 0; length + 1 < strlen(text); length += 7)
		CHECK_FAILS(parse(arena_strndup(&test_arena, text, length), &result), "f.json");
	CHECK_FAILS(parse("{\"time_s\":1}\n{\"time_s\":2", &result), "no finished run");
	CHECK_FAILS(parse("{\"time_s\":1}\n[]", &result), "f.json:2:1: ");
}

TEST(a_job_has_the_statistics_of_all_its_intervals)
{
	struct result *fast = SUMMED(new_result("a,b"), PERIOD_NS, 1, 2, 3, 4);
	struct result *slow = SUMMED(new_result("a,b"), PERIOD_NS, 50, 6, 70, 8, 90, 0);
	const struct result *whole =
		SUMMED(new_result("a,b"), PERIOD_NS, 1, 2, 3, 4, 50, 6, 70, 8, 90, 0);
	struct result job;

	add_region(fast, "both", 1);
	add_region(slow, "alone", 5);
	add_region(slow, "both", 2);
	CHECK_OK(MERGE(&job, as_rank(slow, 1, 2), as_rank(fast, 0, 2)));
	CHECK_EQUAL(job.total->cells->value, 214);
	CHECK_EQUAL(quotient(&job)->value, 10.7);
	CHECK_NEAR(stats_stddev(&job.total->cells->distribution->stats),
	           stats_stddev(&whole->total->cells->distribution->stats), 1e-12);
	CHECK_NEAR(stats_stddev(job.ratios->stats), stats_stddev(whole->ratios->stats), 1e-12);
	CHECK_EQUAL(histogram_quantile(job.total->cells->distribution->histogram, 0.5), 50);
	CHECK_EQUAL(job.timeline.slices->cells->mean, 5100);
	CHECK_EQUAL(nth_row(&job, ROW_RANK, 1)->cells->value, 210);
	CHECK(has_note(&job, "the slowest is rank 1"));
	CHECK_EQUAL(nth_row(&job, ROW_REGION, 0)->cells->value, 3);
	CHECK_EQUAL(row_seconds(nth_row(&job, ROW_REGION, 0)), 2);
	CHECK_EQUAL(row_resource(nth_row(&job, ROW_REGION, 0), RESOURCE_CALLS), 4);
	CHECK_EQUAL(nth_row(&job, ROW_REGION, 1)->cells->spread->values[1], 5);
	check_round_trip(&job);
}

TEST(missing_repeated_and_mismatched_ranks_are_reported)
{
	struct result job;

	CHECK_OK(MERGE(&job, rank_of(1, 6), rank_of(4, 6)));
	CHECK(has_note(&job, "missing ranks: 0, 2-3, 5;"));
	CHECK_EQUAL(job.total->cells->status, STATUS_INCOMPLETE);
	CHECK_EQUAL(nth_row(&job, ROW_RANK, 0)->cells->status, STATUS_EXACT);
	CHECK_FAILS(MERGE(&job, rank_of(0, 2), rank_of(1, 2), rank_of(1, 2)), "rank 1 is repeated");
	CHECK_FAILS(MERGE(&job, rank_of(-1, -1), rank_of(-1, -1)), "one run is repeated");
	CHECK_FAILS(MERGE(&job, rank_of(0, 2), rank_of(1, 3)), "size of their job");
	CHECK_FAILS(MERGE(&job, rank_of(0, 2), as_rank(SUMMED(new_result("a,c"), 1, 1, 1), 1, 2)),
	            "their events (b, c)");
}

TEST(a_socket_is_counted_once_for_the_ranks_on_it)
{
	struct result *ranks[] = {rank_of(0, 3), rank_of(1, 3), rank_of(2, 3), NULL}, job;

	for (size_t i = 0; ranks[i]; i++)
		ranks[i]->columns->socket_wide = true;
	ranks[2]->host.name = "other";
	CHECK_OK(merge(&job, ranks));
	CHECK_EQUAL(job.total->cells[0].value, 20);
	CHECK_EQUAL(job.total->cells[0].status, STATUS_EXACT);
	CHECK_EQUAL(job.total->cells[1].value, 3);
	CHECK_EQUAL(job.timeline.slices->cells->mean, 2000);
	check_round_trip(&job);
}

static struct result *rank_with_notes(long rank, const char *region, double figure)
{
	struct result *result = rank_of(rank, 3);

	NOTE(result, NOTE_UNFINISHED_CALLS, .subject = region, .figures = {figure});
	NOTE(result, NOTE_NEVER_CALLED, .subject = region, .cause = "app");
	NOTE(result, NOTE_OVERHEAD, .subject = "a", .cause = "the markers", .figures = {figure});
	NOTE(result, NOTE_WORK_NOT_SEEN, .figures = {figure / 8, figure});
	return result;
}

static size_t notes_with(const struct result *result, const char *words)
{
	const struct strings notes = notes_in_words(&test_arena, result);
	size_t count = 0;

	for (size_t i = 0; i < notes.count; i++)
		count += strstr(notes.items[i], words) != NULL;
	return count;
}

TEST(merged_notes_are_told_apart_by_their_names_and_not_their_figures)
{
	struct result job;

	CHECK_OK(MERGE(&job, rank_with_notes(0, "phase1", 8), rank_with_notes(1, "phase2", 445),
	               rank_with_notes(2, "phase2", 12345)));
	CHECK_EQUAL(notes_with(&job, "'phase1'"), 1);
	CHECK_EQUAL(notes_with(&job, "'phase2'"), 1);
	CHECK_EQUAL(notes_with(&job, "never called"), 1);
	CHECK_EQUAL(notes_with(&job, "overhead"), 1);
	CHECK_EQUAL(notes_with(&job, "the counters saw"), 1);
	CHECK_OK(MERGE(&job, rank_with_notes(0, "phase 1", 1), rank_with_notes(1, "phase 2", 1)));
	CHECK_EQUAL(notes_with(&job, "'phase 1'") + notes_with(&job, "'phase 2'"), 2);

	struct notes notes = {.arena = &test_arena};

	notes_add(&notes, &(struct remark){.code = NOTE_SAVED, .cause = "CPU 3 went offline"});
	notes_add(&notes, &(struct remark){.code = NOTE_SAVED, .cause = "CPU 5 went offline"});
	CHECK_EQUAL(notes.count, 2);
}
