/* A recursive-descent JSON parser, with limits on depth and size. */
#include "base/json.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

enum { MAX_DEPTH = 64, MAX_VALUES = 20000000, VALUES_PER_BLOCK = 256 };

struct json_parser {
	struct arena *arena;
	const char *name;
	const char *at, *line_start;
	uint32_t line;
	/* Where the next decoded text goes. Decoding never outgrows the input's size. */
	char *pool;
	struct json *block;
	size_t value_count;
};

static uint32_t current_column(const struct json_parser *parser)
{
	return (uint32_t)(parser->at - parser->line_start) + 1;
}

static int refuse(const struct json_parser *parser, const char *cause)
{
	return FAIL(EINVAL, "%s:%u:%u: %s", parser->name, parser->line, current_column(parser),
	            cause);
}

static int expected(const struct json_parser *parser, const char *what)
{
	const unsigned char byte = (unsigned char)*parser->at;
	const char *found = "the end of the file";

	if (byte)
		found = arena_format(parser->arena,
		                     byte >= ' ' && byte <= '~' ? "'%c'" : "byte %#x", byte);
	return refuse(parser, arena_format(parser->arena, "not valid JSON: expected %s, found %s",
	                                   what, found));
}

static void skip_space(struct json_parser *parser)
{
	const char *at = parser->at;

	for (; *at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'; at++) {
		if (*at == '\n') {
			parser->line++;
			parser->line_start = at + 1;
		}
	}
	parser->at = at;
}

static bool take(struct json_parser *parser, char wanted)
{
	if (*parser->at != wanted)
		return false;
	parser->at++;
	return true;
}

static bool take_digits(struct json_parser *parser)
{
	const char *start = parser->at;

	while (*parser->at >= '0' && *parser->at <= '9')
		parser->at++;
	return parser->at > start;
}

static int parse_number(struct json_parser *parser, struct json *value)
{
	const char *start = parser->at;

	take(parser, '-');
	if (!take(parser, '0') && !take_digits(parser))
		return expected(parser, parser->at == start ? "a value" : "a digit");
	if (take(parser, '.') && !take_digits(parser))
		return expected(parser, "a digit");
	if (take(parser, 'e') || take(parser, 'E')) {
		if (!take(parser, '+'))
			take(parser, '-');
		if (!take_digits(parser))
			return expected(parser, "a digit");
	}
	value->type = JSON_NUMBER;
	value->text = parser->pool;
	parser->pool = (char *)mempcpy(parser->pool, start, (size_t)(parser->at - start)) + 1;
	return 0;
}

static int parse_code_unit(struct json_parser *parser, uint32_t *unit)
{
	char digits[5] = "";

	for (size_t i = 0; i < 4; i++) {
		if (!*parser->at || !strchr("0123456789abcdefABCDEF", *parser->at))
			return expected(parser, "a hexadecimal digit");
		digits[i] = *parser->at++;
	}
	*unit = (uint32_t)strtoul(digits, NULL, 16);
	return 0;
}

static char *encode_utf8(char *out, uint32_t code)
{
	static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
	int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*out++ = (char)(leads[following] | code >> 6 * following);
	while (following--)
		*out++ = (char)(0x80 | (code >> 6 * following & 0x3f));
	return out;
}

static int parse_unicode_escape(struct json_parser *parser)
{
	uint32_t code, low = 0;

	TRY(parse_code_unit(parser, &code));
	if (code >= 0xd800 && code <= 0xdfff) {
		if (take(parser, '\\') && take(parser, 'u'))
			TRY(parse_code_unit(parser, &low));
		if (code >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
			return refuse(parser, "a string holds half of a surrogate pair");
		code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
	}
	if (!code)
		return refuse(parser, "a string holds a NUL character");
	parser->pool = encode_utf8(parser->pool, code);
	return 0;
}

static int parse_escape(struct json_parser *parser)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

	if (take(parser, 'u'))
		return parse_unicode_escape(parser);
	for (size_t i = 0; letters[i]; i++) {
		if (take(parser, letters[i])) {
			*parser->pool++ = meanings[i];
			return 0;
		}
	}
	return expected(parser, "an escape such as \\n or \\\\");
}

/* Copies characters up to the next quote, escape or invalid byte. */
static void copy_plain(struct json_parser *parser)
{
	const char *at = parser->at;

	for (size_t length; (unsigned char)*at >= ' ' && *at != '"' && *at != '\\'; at += length) {
		length = (unsigned char)*at < 0x80 ? 1 : utf8_length(at);
		if (!length)
			break;
	}
	parser->pool = mempcpy(parser->pool, parser->at, (size_t)(at - parser->at));
	parser->at = at;
}

/* After the opening quote. */
static int parse_string(struct json_parser *parser, const char **text)
{
	*text = parser->pool;
	for (copy_plain(parser); take(parser, '\\'); copy_plain(parser))
		TRY(parse_escape(parser));
	if (!take(parser, '"'))
		return expected(parser, (unsigned char)*parser->at < ' ' ? "'\"'" : "UTF-8");
	parser->pool++;
	return 0;
}

static bool take_literal(struct json_parser *parser, struct json *value, enum json_type type,
                         const char *word)
{
	if (*parser->at != *word || !starts_with(parser->at, word))
		return false;
	parser->at += strlen(word);
	value->type = type;
	value->text = word;
	return true;
}

static int parse_key(struct json_parser *parser, const char **key)
{
	skip_space(parser);
	if (!take(parser, '"'))
		return expected(parser, "a key in double quotes");
	TRY(parse_string(parser, key));
	skip_space(parser);
	return take(parser, ':') ? 0 : expected(parser, "':'");
}

static int parse_value(struct json_parser *parser, int depth, struct json **out);

/* After the opening bracket. */
static int parse_members(struct json_parser *parser, int depth, struct json *parent,
                         enum json_type type)
{
	const char closer = type == JSON_OBJECT ? '}' : ']';
	struct json **link = &parent->first;

	parent->type = type;
	if (depth == MAX_DEPTH)
		return refuse(parser, "values are nested more than 64 deep");
	skip_space(parser);
	if (take(parser, closer))
		return 0;
	do {
		const char *key = NULL;

		if (type == JSON_OBJECT)
			TRY(parse_key(parser, &key));
		TRY(parse_value(parser, depth + 1, link));
		(*link)->key = key;
		link = &(*link)->next;
		parent->count++;
		skip_space(parser);
	} while (take(parser, ','));
	if (!take(parser, closer))
		return expected(parser, type == JSON_OBJECT ? "',' or '}'" : "',' or ']'");
	return 0;
}

static int parse_value(struct json_parser *parser, int depth, struct json **out)
{
	if (parser->value_count == MAX_VALUES)
		return refuse(parser, "there are more than 20 million values");
	if (parser->value_count % VALUES_PER_BLOCK == 0)
		parser->block = ARENA_NEW(parser->arena, struct json, VALUES_PER_BLOCK);

	struct json *value = *out = &parser->block[parser->value_count++ % VALUES_PER_BLOCK];

	skip_space(parser);
	value->line = parser->line;
	value->column = current_column(parser);
	if (take(parser, '"')) {
		value->type = JSON_STRING;
		return parse_string(parser, &value->text);
	}
	if (take(parser, '{'))
		return parse_members(parser, depth, value, JSON_OBJECT);
	if (take(parser, '['))
		return parse_members(parser, depth, value, JSON_ARRAY);
	if (take_literal(parser, value, JSON_NULL, "null") ||
	    take_literal(parser, value, JSON_BOOLEAN, "true") ||
	    take_literal(parser, value, JSON_BOOLEAN, "false"))
		return 0;
	return parse_number(parser, value);
}

int json_parse(struct arena *arena, const char *name, const char *text, const struct json **root)
{
	struct json_parser parser = {.arena = arena,
	                             .name = name,
	                             .at = text,
	                             .line_start = text,
	                             .line = 1,
	                             .pool = ARENA_NEW(arena, char, strlen(text) + 1)};
	struct json *value;

	TRY(parse_value(&parser, 0, &value));
	skip_space(&parser);
	*root = value;
	return *parser.at ? expected(&parser, "the end of the file") : 0;
}

const struct json *json_get(const struct json *object, const char *key)
{
	JSON_EACH(member, object)
		if (member->key && member->key[0] == key[0] && !strcmp(member->key, key))
			return member;
	return NULL;
}

const char *json_string(const struct json *value)
{
	return value && value->type == JSON_STRING ? value->text : NULL;
}

/*
 * A fast path for short decimals, of which a job's files hold millions. With so few digits both
 * operands are exact, so the quotient is rounded once and equals strtod()'s result.
 */
static bool read_short_decimal(const char *text, double *number)
{
	int64_t digits = 0, divisor = 1;
	bool after_point = false;

	for (int length = 0; length < DBL_DIG; length++, text++) {
		if (*text == '.') {
			after_point = true;
		} else if (*text >= '0' && *text <= '9') {
			digits = 10 * digits + (*text - '0');
			divisor *= after_point ? 10 : 1;
		} else {
			break;
		}
	}
	*number = (double)digits / (double)divisor;
	return !*text;
}

long double json_number(const struct json *value)
{
	double number;
	char *end;

	if (!value || value->type != JSON_NUMBER)
		return NAN;
	if (read_short_decimal(value->text, &number))
		return number;
	errno = 0;

	const unsigned long long whole = strtoull(value->text, &end, 10);

	if (*end || errno || value->text[0] == '-')
		return strtod(value->text, NULL);
	return whole;
}

bool json_is_true(const struct json *value)
{
	return value && value->type == JSON_BOOLEAN && value->text[0] == 't';
}

const char *json_type_name(enum json_type type)
{
	static const char *const names[] = {"null",     "true or false", "a number",
	                                    "a string", "an array",      "an object"};

	return names[type];
}
