#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "check.h"

static const struct json *root;
static char written[4096];

static int parse(const char *text)
{
	return json_parse(&test_arena, "f.json", text, &root);
}

static struct json_writer begin_list(bool compact)
{
	struct json_writer writer = {.out = fmemopen(written, sizeof written, "w"),
	                             .compact = compact};

	json_begin_array(&writer, NULL);
	return writer;
}

static const struct json *read_back(struct json_writer *writer)
{
	json_end_array(writer);
	fclose(writer->out);
	CHECK_OK(parse(written));
	return root->first;
}

TEST(a_document_becomes_a_tree)
{
	CHECK_OK(parse("{\"a\": [1, -2.5e1, null],\r\n\t\"b\": \"\\u00e9\\ud83d\\ude00\\n\", \"\": "
	               "true}"));
	CHECK_EQUAL(json_get(root, "a")->count, 3);
	CHECK_EQUAL(json_number(json_get(root, "a")->first->next), -25);
	CHECK_TEXT(json_string(json_get(root, "b")), "\xc3\xa9\xf0\x9f\x98\x80\n");
	CHECK_EQUAL(json_get(root, "b")->line, 2);
	CHECK(json_is_true(json_get(root, "")));
	CHECK(isnan(json_number(json_get(json_get(root, "absent"), "deeper"))));
}

TEST(a_refusal_gives_the_position_and_the_cause)
{
	CHECK_FAILS(parse("[1,\n 2,]"), "f.json:2:4: not valid JSON: expected a value, found ']'");
	CHECK_FAILS(parse("{\"a\": \"b"), "found the end of the file");
	CHECK_FAILS(parse("[01]"), "expected ',' or ']'");
	CHECK_FAILS(parse("[1.]"), "a digit");
	CHECK_FAILS(parse("[NaN]"), "a value");
	CHECK_FAILS(parse("{a: 1}"), "double quotes");
	CHECK_FAILS(parse("{} {}"), "expected the end");
	CHECK_FAILS(parse("\"\\ud800\""), "surrogate");
	CHECK_FAILS(parse("\"\\u0000\""), "NUL");
	CHECK_FAILS(parse("\"\xc0\x80\""), "UTF-8");
	CHECK_FAILS(parse(memset(ARENA_NEW(&test_arena, char, 100), '[', 99)), "nested");
}

TEST(numbers_read_back_exactly)
{
	for (int i = 0; i < 5000; i++) {
		const uint64_t whole = random_below(UINT64_MAX) >> random_below(64);
		const double real = ldexp(random_fraction() - 0.5, (int)random_below(400) - 200);
		struct json_writer writer = begin_list(i % 2);

		json_put_number(&writer, NULL, whole);
		json_put_number(&writer, NULL, real);

		const struct json *first = read_back(&writer);

		CHECK(json_number(first) == whole);
		CHECK((double)json_number(first->next) == real);
	}
}

TEST(short_decimals_are_rounded_as_libc_does)
{
	for (int i = 0; i < 3000; i++) {
		const char *text = arena_format(&test_arena, "%.*f", (int)random_below(12),
		                                ldexp(random_fraction(), (int)random_below(40)));

		CHECK_OK(parse(text));
		CHECK(json_number(root) == strtod(text, NULL));
	}
}

TEST(any_bytes_make_a_valid_string)
{
	for (int i = 0; i < 5000; i++) {
		char bytes[8] = "", expected[32] = "", *end = expected;
		struct json_writer writer = begin_list(true);

		for (size_t j = 0; j + 1 < sizeof bytes; j++)
			bytes[j] = (char)random_below(256);
		for (const char *at = bytes; *at; at += MAX(utf8_length(at), 1))
			end = utf8_length(at) ? mempcpy(end, at, utf8_length(at))
			                      : stpcpy(end, UTF8_REPLACEMENT);
		json_put_string(&writer, NULL, bytes);
		CHECK_TEXT(json_string(read_back(&writer)), expected);
	}
}

TEST(indented_output_can_keep_a_member_on_one_line)
{
	struct json_writer writer = begin_list(false);

	json_begin_object(&writer, NULL);
	json_one_line(&writer);
	json_put_number(&writer, "a", 0.1);
	json_put_number(&writer, "b", NAN);
	json_end_object(&writer);
	json_put_bool(&writer, NULL, false);
	read_back(&writer);
	CHECK_TEXT(written, "[\n  {\"a\": 0.1, \"b\": null},\n  false\n]\n");
}
