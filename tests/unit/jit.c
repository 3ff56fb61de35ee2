/* Writes the files of a JIT compiler as this process's own, and looks up addresses in them. */
#include <stdio.h>
#include <unistd.h>

#include "check.h"
#include "symbol/jit.h"
#include "sys/clock.h"

static const char *own_path(void)
{
	return arena_format(&test_arena, "/tmp/perf-%d.map", getpid());
}

static void write_map(const char *mode, const char *text)
{
	FILE *file = fopen(own_path(), mode);

	CHECK(file);
	fputs(text, file);
	fclose(file);
}

static uint64_t sample(struct jit *jit, uint64_t address)
{
	return jit_locate(jit, address, monotonic_ns() + 1).offset;
}

static void finish(struct jit *jit)
{
	jit_finish(jit);
	unlink(own_path());
}

TEST(a_perf_map_names_only_what_it_covers)
{
	struct jit *jit = jit_open(getpid(), 0);
	const uint64_t sites[] = {sample(jit, 0x10f), sample(jit, 0x110), sample(jit, 0x200),
	                          sample(jit, 0x210)};

	write_map("w", "0x100 0x10 first one\r\n\nnonsense\n200 20 old\n200 10 new");
	finish(jit);
	CHECK_TEXT(jit_describe(jit, sites[0]).symbol, "first one");
	CHECK(!jit_describe(jit, sites[1]).symbol);
	CHECK_TEXT(jit_describe(jit, sites[2]).symbol, "new");
	CHECK_TEXT(jit_describe(jit, sites[3]).symbol, "old");
	jit_close(jit);
}

TEST(an_address_that_a_perf_map_reuses_has_each_name_in_turn)
{
	struct jit *jit = jit_open(getpid(), 0);
	uint64_t sites[3];

	write_map("w", "100 10 first\n100 10 sec");
	sites[0] = sample(jit, 0x100);
	CHECK_EQUAL(sample(jit, 0x100), sites[0]);
	write_map("a", "ond\n");
	sites[1] = sample(jit, 0x100);
	write_map("w", "100 10 rewritten\n200 10 and longer than before\n");
	sites[2] = sample(jit, 0x100);
	finish(jit);
	CHECK_TEXT(jit_describe(jit, sites[0]).symbol, "first");
	CHECK_TEXT(jit_describe(jit, sites[1]).symbol, "second");
	CHECK_TEXT(jit_describe(jit, sites[2]).symbol, "rewritten");
	jit_close(jit);
}

/* A text of up to 7 bytes, as one word of a record. */
static uint64_t word_of(const char *text)
{
	uint64_t word = 0;

	memcpy(&word, text, strlen(text));
	return word;
}

#define RECORD(id, words, time) ((id) | (2ULL + (words)) * 8 << 32), (time)

enum { LOAD, MOVE, DEBUG_INFO };

TEST(a_jitdump_gives_the_code_and_the_line_at_each_time)
{
	/* clang-format off */
	const uint64_t words[] = {
		0x14a695444, 40, 0, 0, 0,
		RECORD(DEBUG_INFO, 5, 10), 0x100, 1, 0x104, 7, word_of("app.lua"),
		RECORD(LOAD, 6, 10), 0, 0x100, 0x100, 16, 1, word_of("first"),
		RECORD(MOVE, 6, 20), 0, 0x900, 0x100, 0x900, 16, 1,
		RECORD(LOAD, 6, 30), 0, 0x100, 0x100, 16, 2, word_of("second")};
	/* clang-format on */
	FILE *file = fopen(own_path(), "w");
	struct jit *jit = jit_open(getpid(), 0);

	CHECK(file && fwrite(words, sizeof words, 1, file) && !fclose(file));
	jit_add_dump(jit, own_path());

	const uint64_t early = jit_locate(jit, 0x108, 15).offset;
	const uint64_t moved = jit_locate(jit, 0x908, 25).offset;
	const uint64_t late = jit_locate(jit, 0x108, 35).offset;

	finish(jit);
	CHECK_TEXT(jit_describe(jit, early).symbol, "first");
	CHECK_TEXT(jit_describe(jit, moved).file, "app.lua");
	CHECK_EQUAL(jit_describe(jit, moved).line, 7);
	CHECK_TEXT(jit_describe(jit, late).symbol, "second");
	CHECK_EQUAL(jit_describe(jit, late).line, 0);
	jit_close(jit);
}

TEST(the_lines_of_v8_are_shifted_back_whatever_the_name_of_the_code)
{
	/* clang-format off */
	const uint64_t words[] = {
		0x14a695444, 40, 0xdeadbeef, 0, 0,
		RECORD(DEBUG_INFO, 8, 10), 0x100, 2,
			0x140, 7, word_of("main.js"), 0x148, 9, word_of("main.js"),
		RECORD(LOAD, 6, 10), 0, 0x100, 0x100, 16, 1, word_of("Eval:")};
	/* clang-format on */
	FILE *file = fopen(own_path(), "w");
	struct jit *jit = jit_open(getpid(), 0);

	CHECK(file && fwrite(words, sizeof words, 1, file) && !fclose(file));
	jit_add_dump(jit, own_path());

	const uint64_t before = jit_locate(jit, 0x107, 15).offset;
	const uint64_t after = jit_locate(jit, 0x108, 15).offset;

	finish(jit);
	CHECK_EQUAL(jit_describe(jit, before).line, 7);
	CHECK_EQUAL(jit_describe(jit, after).line, 9);
	jit_close(jit);
}
