/* Demangles Rust's symbols, legacy and v0, without their hashes and generic arguments. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "symbol/demangle/demangle.h"

/* Limit the steps, or back references could take exponential time. */
enum { HASH_DIGITS = 16, MAX_DEPTH = 200, MAX_STEPS = 20000 };

struct rust_parser {
	const char *start, *at, *end;
	char *plain;
	size_t length;
	int hidden; /* how many things that are not shown enclose the current one */
	int depth, steps;
	bool failed;
};

static void show_bytes(struct rust_parser *parser, const char *text, size_t length)
{
	length = parser->hidden ? 0 : MIN(length, MAX_PLAIN_NAME - 1 - parser->length);
	memcpy(parser->plain + parser->length, text, length);
	parser->plain[parser->length += length] = '\0';
}

static void show(struct rust_parser *parser, const char *text)
{
	show_bytes(parser, text, strlen(text));
}

static void fail(struct rust_parser *parser)
{
	parser->failed = true;
	parser->at = parser->end;
}

static char next_letter(struct rust_parser *parser)
{
	parser->failed |= parser->at == parser->end;
	return parser->failed ? '\0' : *parser->at++;
}

static bool accept_letter(struct rust_parser *parser, char letter)
{
	return *parser->at == letter && next_letter(parser);
}

static bool has_more(struct rust_parser *parser)
{
	return !parser->failed && !accept_letter(parser, 'E');
}

static size_t read_length(struct rust_parser *parser)
{
	char *end;

	if (accept_letter(parser, '0'))
		return 0;

	const size_t length = strtoul(parser->at, &end, 10);

	if (!isdigit((unsigned char)*parser->at) || length > (size_t)(parser->end - end)) {
		fail(parser);
		return 0;
	}
	parser->at = end;
	return length;
}

/* Undoes legacy escapes: "::" is written as "..", and other signs as "$LT$" or "$u20$". */
static char read_legacy_letter(struct rust_parser *parser, const char *end)
{
	static const char *const escapes[] = {"<$LT$", ">$GT$", "&$RF$", "*$BP$",
	                                      "($LP$", ")$RP$", "@$SP$", ",$C$"};
	const char *at = parser->at;

	for (size_t i = 0; i < LENGTH(escapes); i++)
		if (starts_with(at, escapes[i] + 1) && at + strlen(escapes[i] + 1) <= end) {
			parser->at += strlen(escapes[i] + 1);
			return *escapes[i];
		}
	if (end - at >= 5 && starts_with(at, "$u") && at[2] >= '2' && at[2] <= '7' &&
	    at[4] == '$') {
		parser->at += 5;
		return (char)strtoul(at + 2, NULL, 16);
	}
	parser->at++;
	return *at == '.' && (at[1] == '.' || at[-1] == '.') ? ':' : *at;
}

static void read_legacy_component(struct rust_parser *parser)
{
	const size_t length = read_length(parser);
	const char *end = parser->at + length;
	char previous = ' ';

	parser->at += length && starts_with(parser->at, "_$");
	for (char letter; parser->at < end; previous = letter) {
		letter = read_legacy_letter(parser, end);
		/* Hide arguments, which follow a name. A "<" elsewhere opens "<Type as Trait>". */
		parser->hidden +=
			letter == '<' && (parser->hidden || isalnum((unsigned char)previous));
		show_bytes(parser, &letter, 1);
		parser->hidden -=
			letter == '>' && parser->hidden && previous != '.' && previous != '-';
	}
	parser->hidden = 0;
}

static bool is_at_hash(const char *at)
{
	return starts_with(at, "17h") && strspn(at + 3, "0123456789abcdef") == HASH_DIGITS &&
	       at[3 + HASH_DIGITS] == 'E';
}

static struct rust_parser new_parser(const char *mangled, char *plain)
{
	*plain = '\0';
	return (struct rust_parser){
		.start = mangled, .at = mangled, .end = strchr(mangled, '\0'), .plain = plain};
}

bool demangle_legacy_rust(const char *mangled, char plain[MAX_PLAIN_NAME])
{
	struct rust_parser parser = new_parser(mangled, plain);

	if (!accept_letter(&parser, 'N') || !strstr(mangled, "17h"))
		return false;
	while (!parser.failed && !is_at_hash(parser.at)) {
		show(&parser, parser.length ? "::" : "");
		read_legacy_component(&parser);
	}
	return !parser.failed && parser.length;
}

/* Reads a number: "_" is 0, "0_" is 1, and so on in base 62. */
static uint64_t read_number(struct rust_parser *parser)
{
	uint64_t value = 0;

	if (accept_letter(parser, '_'))
		return 0;
	for (char digit; (digit = next_letter(parser)) && digit != '_';)
		value = 62 * value + (uint64_t)(digit >= 'a'   ? digit - 'a' + 10
		                                : digit >= 'A' ? digit - 'A' + 36
		                                               : digit - '0');
	return value + 1;
}

static uint64_t read_tagged_number(struct rust_parser *parser, char tag)
{
	return accept_letter(parser, tag) ? read_number(parser) + 1 : 0;
}

/* Shows a name after `prefix`, or nothing if it is empty. Punycode is left as it is. */
static void read_identifier(struct rust_parser *parser, const char *prefix)
{
	accept_letter(parser, 'u');

	const size_t length = read_length(parser);

	accept_letter(parser, '_');
	if (length > (size_t)(parser->end - parser->at)) {
		fail(parser);
	} else if (length) {
		show(parser, prefix);
		show_bytes(parser, parser->at, length);
		parser->at += length;
	}
}

/* Reads a type. A path is one too, and is told from the others by its first letter. */
static void read_type(struct rust_parser *parser);

static void skip_type(struct rust_parser *parser)
{
	parser->hidden++;
	read_type(parser);
	parser->hidden--;
}

static void skip_constant(struct rust_parser *parser)
{
	const char kind = next_letter(parser);

	if (kind == 'B')
		read_number(parser);
	else if (!islower((unsigned char)kind))
		fail(parser);
	else if (kind != 'p')
		while (!parser->failed && next_letter(parser) != '_')
			continue;
}

static void skip_generic_arguments(struct rust_parser *parser)
{
	while (has_more(parser))
		if (accept_letter(parser, 'K'))
			skip_constant(parser);
		else if (!read_tagged_number(parser, 'L'))
			skip_type(parser);
}

static void read_nested_path(struct rust_parser *parser)
{
	const char namespace = next_letter(parser);
	char number[24];

	read_type(parser);

	const uint64_t disambiguator = read_tagged_number(parser, 's');

	if (islower((unsigned char)namespace)) {
		read_identifier(parser, "::");
		return;
	}
	show(parser, namespace == 'C' ? "::{closure" : "::{shim");
	read_identifier(parser, ":");
	snprintf(number, sizeof number, "#%ju}", (uintmax_t)disambiguator);
	show(parser, number);
}

/* Reads a type's own impl (M), that of a trait for a type (X), or a trait's definition (Y). */
static void read_impl(struct rust_parser *parser, char kind)
{
	if (kind != 'Y') {
		read_tagged_number(parser, 's');
		skip_type(parser);
	}
	show(parser, kind == 'M' ? "" : "<");
	read_type(parser);
	if (kind != 'M') {
		show(parser, " as ");
		read_type(parser);
		show(parser, ">");
	}
}

static void read_back_reference(struct rust_parser *parser)
{
	const size_t here = (size_t)(parser->at - parser->start);
	const uint64_t target = read_number(parser);
	const char *resume = parser->at;

	if (target >= here - 1) {
		fail(parser);
	} else if (!parser->hidden) {
		parser->at = parser->start + target;
		read_type(parser);
		parser->at = resume;
	}
}

static void read_list(struct rust_parser *parser)
{
	show(parser, "(");
	for (const char *separator = ""; has_more(parser); separator = ", ") {
		show(parser, separator);
		read_type(parser);
	}
	show(parser, ")");
}

static void read_function_type(struct rust_parser *parser)
{
	read_tagged_number(parser, 'G');
	accept_letter(parser, 'U');
	parser->hidden++;
	if (accept_letter(parser, 'K') && !accept_letter(parser, 'C'))
		read_identifier(parser, "");
	parser->hidden--;
	show(parser, "fn");
	read_list(parser);
	skip_type(parser);
}

static void read_trait_object(struct rust_parser *parser)
{
	read_tagged_number(parser, 'G');
	for (const char *separator = "dyn "; has_more(parser); separator = " + ") {
		show(parser, separator);
		read_type(parser);
		parser->hidden++;
		while (accept_letter(parser, 'p')) { /* an associated type */
			read_identifier(parser, "");
			read_type(parser);
		}
		parser->hidden--;
	}
	read_tagged_number(parser, 'L');
}

static void read_basic_type(struct rust_parser *parser, char letter)
{
	static const char *const names['z' - 'a' + 1] = {
		"i8",    "bool", "char", "f64", "str",  "f32",  NULL,  "u8", "isize",
		"usize", NULL,   "i32",  "u32", "i128", "u128", "_",   NULL, NULL,
		"i16",   "u16",  "()",   "...", NULL,   "i64",  "u64", "!"};

	if (letter >= 'a' && letter <= 'z' && names[letter - 'a'])
		show(parser, names[letter - 'a']);
	else
		fail(parser);
}

static void read_type_of_kind(struct rust_parser *parser, char kind)
{
	switch (kind) {
	case 'C': /* a crate */
		read_tagged_number(parser, 's');
		read_identifier(parser, "");
		break;
	case 'N':
		read_nested_path(parser);
		break;
	case 'M':
	case 'X':
	case 'Y':
		read_impl(parser, kind);
		break;
	case 'I':
		read_type(parser);
		skip_generic_arguments(parser);
		break;
	case 'B':
		read_back_reference(parser);
		break;
	case 'A':
	case 'S':
		show(parser, "[");
		read_type(parser);
		show(parser, kind == 'A' ? "; N]" : "]");
		if (kind == 'A')
			skip_constant(parser);
		break;
	case 'T':
		read_list(parser);
		break;
	case 'R':
	case 'Q':
		show(parser, kind == 'R' ? "&" : "&mut ");
		read_tagged_number(parser, 'L');
		read_type(parser);
		break;
	case 'P':
	case 'O':
		show(parser, kind == 'P' ? "*const " : "*mut ");
		read_type(parser);
		break;
	case 'F':
		read_function_type(parser);
		break;
	case 'D':
		read_trait_object(parser);
		break;
	default:
		read_basic_type(parser, kind);
	}
}

static void read_type(struct rust_parser *parser)
{
	if (parser->depth == MAX_DEPTH || ++parser->steps > MAX_STEPS)
		fail(parser);
	parser->depth++;
	read_type_of_kind(parser, next_letter(parser));
	parser->depth--;
}

bool demangle_rust_v0(const char *mangled, char plain[MAX_PLAIN_NAME])
{
	struct rust_parser parser = new_parser(mangled, plain);

	if (!strchr("CNMXYI", *mangled))
		return false;
	read_type(&parser);
	return !parser.failed && parser.length;
}
