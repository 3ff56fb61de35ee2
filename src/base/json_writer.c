/* Escapes strings, formats numbers and indents JSON output. */
#include "base/json_writer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/text.h"

static void put_escaped(FILE *out, unsigned char byte)
{
	if (byte >= 0x80)
		fputs(UTF8_REPLACEMENT, out);
	else if (byte == '"' || byte == '\\')
		fprintf(out, "\\%c", byte);
	else if (byte == '\n')
		fputs("\\n", out);
	else
		fprintf(out, "\\u%04x", byte);
}

static size_t plain_length(const char *text)
{
	const char *end = text;

	while ((unsigned char)*end >= ' ' && *end != '"' && *end != '\\' && *end != 0x7f) {
		const size_t length = utf8_length(end);

		if (!length)
			break;
		end += length;
	}
	return (size_t)(end - text);
}

void json_quote(FILE *out, const char *text)
{
	putc('"', out);
	while (*text) {
		const size_t length = plain_length(text);

		fwrite(text, 1, length, out);
		text += length;
		if (*text)
			put_escaped(out, (unsigned char)*text++);
	}
	putc('"', out);
}

static bool breaks_lines(const struct json_writer *writer)
{
	return !writer->compact && !writer->one_line_depth;
}

static void new_line(const struct json_writer *writer)
{
	fprintf(writer->out, "\n%*s", 2 * writer->depth, "");
}

static void begin_member(struct json_writer *writer, const char *key)
{
	if (!writer->depth)
		return;
	if (writer->has_members)
		fputs(writer->compact || breaks_lines(writer) ? "," : ", ", writer->out);
	if (breaks_lines(writer))
		new_line(writer);
	if (key) {
		json_quote(writer->out, key);
		fputs(writer->compact ? ":" : ": ", writer->out);
	}
	writer->has_members = true;
}

static void open_bracket(struct json_writer *writer, const char *key, char bracket)
{
	begin_member(writer, key);
	putc(bracket, writer->out);
	writer->depth++;
	writer->has_members = false;
}

static void close_bracket(struct json_writer *writer, char bracket)
{
	writer->depth--;
	if (writer->has_members && breaks_lines(writer))
		new_line(writer);
	if (writer->depth < writer->one_line_depth)
		writer->one_line_depth = 0;
	putc(bracket, writer->out);
	if (!writer->depth)
		putc('\n', writer->out);
	writer->has_members = true;
}

void json_begin_object(struct json_writer *writer, const char *key)
{
	open_bracket(writer, key, '{');
}

void json_end_object(struct json_writer *writer)
{
	close_bracket(writer, '}');
}

void json_begin_array(struct json_writer *writer, const char *key)
{
	open_bracket(writer, key, '[');
}

void json_end_array(struct json_writer *writer)
{
	close_bracket(writer, ']');
}

void json_one_line(struct json_writer *writer)
{
	if (!writer->one_line_depth)
		writer->one_line_depth = writer->depth;
}

void json_put_string(struct json_writer *writer, const char *key, const char *text)
{
	begin_member(writer, key);
	if (text)
		json_quote(writer->out, text);
	else
		fputs("null", writer->out);
}

static void put_shortest(FILE *out, double number)
{
	char text[32];

	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof text, "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	fputs(text, out);
}

void json_put_number(struct json_writer *writer, const char *key, long double number)
{
	begin_member(writer, key);
	if (!isfinite((double)number))
		fputs("null", writer->out);
	else if (is_uint64(number))
		fprintf(writer->out, "%llu", (unsigned long long)number);
	else
		put_shortest(writer->out, (double)number);
}

void json_put_bool(struct json_writer *writer, const char *key, bool truth)
{
	begin_member(writer, key);
	fputs(truth ? "true" : "false", writer->out);
}
