/* Reads the names in a C++ symbol, and words them as `c++filt -p` does. */
#include "symbol/demangle/itanium.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "symbol/demangle/demangle.h"

enum { MAX_DEPTH = 200, MAX_NUMBER = 1 << 30 };

struct cxx_name {
	const char *text;
	const char *qualifiers; /* of a member function */
	const struct cxx_argument *arguments;
	bool is_template, has_no_return_type;
};

const char *cxx_fail(struct cxx_parser *parser)
{
	parser->failed = true;
	parser->at = "";
	return "";
}

bool cxx_accept(struct cxx_parser *parser, const char *prefix)
{
	if (*parser->at != *prefix || !starts_with(parser->at, prefix))
		return false;
	parser->at += strlen(prefix);
	return true;
}

static void expect(struct cxx_parser *parser, const char *prefix)
{
	if (!cxx_accept(parser, prefix))
		cxx_fail(parser);
}

bool cxx_has_more(struct cxx_parser *parser)
{
	if (!*parser->at)
		cxx_fail(parser);
	return !parser->failed && !cxx_accept(parser, "E");
}

bool cxx_enter(struct cxx_parser *parser)
{
	if (parser->depth == MAX_DEPTH || !*parser->at)
		cxx_fail(parser);
	parser->depth += !parser->failed;
	return !parser->failed;
}

size_t cxx_number(struct cxx_parser *parser)
{
	size_t number = 0;

	for (; isdigit((unsigned char)*parser->at); parser->at++)
		number = MIN(10 * number + (size_t)(*parser->at - '0'), MAX_NUMBER);
	return number;
}

/* Makes room for one name. Longer text is cut, so that substitutions cannot make it explode. */
static char *new_text(struct cxx_parser *parser)
{
	if (parser->text_size + MAX_PLAIN_NAME > TEXT_BYTES) {
		cxx_fail(parser);
		parser->text_size = TEXT_BYTES - MAX_PLAIN_NAME;
	}
	return parser->text + parser->text_size;
}

static const char *end_text(struct cxx_parser *parser, char *text, size_t length)
{
	text[length] = '\0';
	parser->text_size += length + 1;
	return text;
}

const char *cxx_join(struct cxx_parser *parser, const char *first, const char *second,
                     const char *third)
{
	const char *const parts[] = {first, second, third};
	char *text = new_text(parser);
	size_t length = 0;

	for (size_t i = 0; i < LENGTH(parts) && !parser->failed; i++) {
		const size_t added = strnlen(parts[i], MAX_PLAIN_NAME - 1 - length);

		memcpy(text + length, parts[i], added);
		length += added;
	}
	return end_text(parser, text, length);
}

const char *cxx_numbered(struct cxx_parser *parser, const char *before, size_t number,
                         const char *after)
{
	char digits[24];

	snprintf(digits, sizeof digits, "%zu", number);
	return cxx_join(parser, before, digits, after);
}

const char *cxx_source_name(struct cxx_parser *parser)
{
	const size_t length = cxx_number(parser), kept = MIN(length, MAX_PLAIN_NAME - 1);
	const char *name = parser->at;
	char *text = new_text(parser);

	if (parser->failed || !length || strnlen(name, length) < length)
		return cxx_fail(parser);
	parser->at += length;
	if (starts_with(name, "_GLOBAL__N"))
		return "(anonymous namespace)";
	return end_text(parser, memcpy(text, name, kept), kept);
}

const char *cxx_qualifiers(struct cxx_parser *parser)
{
	const char *is_restrict = cxx_accept(parser, "r") ? " restrict" : "";
	const char *is_volatile = cxx_accept(parser, "V") ? " volatile" : "";

	return cxx_join(parser, cxx_accept(parser, "K") ? " const" : "", is_volatile, is_restrict);
}

const struct cxx_operator *cxx_operator(struct cxx_parser *parser)
{
	static const struct cxx_operator operators[] = {
		{"nw", " new", 0},      {"na", " new[]", 0},   {"dl", " delete", 1},
		{"da", " delete[]", 1}, {"ps", "+", 1},        {"ng", "-", 1},
		{"ad", "&", 1},         {"de", "*", 1},        {"co", "~", 1},
		{"pl", "+", 2},         {"mi", "-", 2},        {"ml", "*", 2},
		{"dv", "/", 2},         {"rm", "%", 2},        {"an", "&", 2},
		{"or", "|", 2},         {"eo", "^", 2},        {"aS", "=", 2},
		{"pL", "+=", 2},        {"mI", "-=", 2},       {"mL", "*=", 2},
		{"dV", "/=", 2},        {"rM", "%=", 2},       {"aN", "&=", 2},
		{"oR", "|=", 2},        {"eO", "^=", 2},       {"ls", "<<", 2},
		{"rs", ">>", 2},        {"lS", "<<=", 2},      {"rS", ">>=", 2},
		{"eq", "==", 2},        {"ne", "!=", 2},       {"lt", "<", 2},
		{"gt", ">", 2},         {"le", "<=", 2},       {"ge", ">=", 2},
		{"ss", "<=>", 2},       {"nt", "!", 1},        {"aa", "&&", 2},
		{"oo", "||", 2},        {"pp", "++", 1},       {"mm", "--", 1},
		{"cm", ",", 2},         {"pm", "->*", 2},      {"pt", "->", 2},
		{"cl", "()", 0},        {"ix", "[]", 2},       {"qu", "?", 3},
		{"dt", ".", 2},         {"ds", ".*", 2},       {"aw", " co_await", 1},
		{"sz", " sizeof", 1},   {"az", " alignof", 1}, {"nx", " noexcept", 1},
		{"tw", " throw", 1},    {"sp", "...", 1},      {"sZ", " sizeof", 1},
		{"gs", "::", 1}};

	for (size_t i = 0; i < LENGTH(operators); i++)
		if (cxx_accept(parser, operators[i].code))
			return &operators[i];
	return NULL;
}

/* Reads an ordinal: "_" is the first, "0_" the second, and so on. */
static size_t read_ordinal(struct cxx_parser *parser)
{
	const size_t ordinal = *parser->at == '_' ? 1 : cxx_number(parser) + 2;

	expect(parser, "_");
	return ordinal;
}

static const char *read_lambda(struct cxx_parser *parser)
{
	const bool was_in_lambda = parser->is_in_lambda;

	parser->is_in_lambda = true;
	while (cxx_accept(parser, "Ty"))
		continue;

	const char *start = cxx_join(parser, "{lambda", cxx_parameters(parser), "#");

	parser->is_in_lambda = was_in_lambda;
	expect(parser, "E");
	return cxx_numbered(parser, start, read_ordinal(parser), "}");
}

static const char *read_constructor(struct cxx_parser *parser)
{
	const char *prefix = *parser->at++ == 'D' ? "~" : "";
	const bool is_inherited = cxx_accept(parser, "I");

	if (!isdigit((unsigned char)*parser->at))
		return cxx_fail(parser);
	parser->at++;
	if (is_inherited)
		cxx_type(parser);
	return cxx_join(parser, prefix, parser->class_name, "");
}

static const char *read_untagged_name(struct cxx_parser *parser, struct cxx_name *name)
{
	name->has_no_return_type = *parser->at == 'C' || *parser->at == 'D';
	if (name->has_no_return_type)
		return read_constructor(parser);
	cxx_accept(parser, "L"); /* static */
	if (isdigit((unsigned char)*parser->at))
		return parser->class_name = cxx_source_name(parser);
	if (cxx_accept(parser, "Ul"))
		return read_lambda(parser);
	if (cxx_accept(parser, "Ut"))
		return cxx_numbered(parser, "{unnamed type#", read_ordinal(parser), "}");
	if (cxx_accept(parser, "li"))
		return cxx_join(parser, "operator\"\" ", cxx_source_name(parser), "");
	name->has_no_return_type = cxx_accept(parser, "cv");
	if (name->has_no_return_type)
		return cxx_join(parser, "operator ", cxx_text_of(parser, cxx_type(parser)), "");

	const struct cxx_operator *found = cxx_operator(parser);

	return found ? cxx_join(parser, "operator", found->symbol, "") : cxx_fail(parser);
}

static void add_unqualified_name(struct cxx_parser *parser, struct cxx_name *name)
{
	const char *text = read_untagged_name(parser, name);

	while (cxx_accept(parser, "B"))
		text = cxx_join(parser, text,
		                cxx_join(parser, "[abi:", cxx_source_name(parser), "]"), "");
	name->text = *name->text ? cxx_join(parser, name->text, "::", text) : text;
	name->is_template = false;
}

static void add_template_arguments(struct cxx_parser *parser, struct cxx_name *name)
{
	name->arguments = cxx_template_arguments(parser);
	name->is_template = true;
}

static void read_nested_name(struct cxx_parser *parser, struct cxx_name *name)
{
	name->qualifiers = cxx_qualifiers(parser);
	if (cxx_accept(parser, "R"))
		name->qualifiers = cxx_join(parser, name->qualifiers, " &", "");
	else if (cxx_accept(parser, "O"))
		name->qualifiers = cxx_join(parser, name->qualifiers, " &&", "");
	if (*parser->at == 'S')
		name->text = cxx_substitution(parser).left;
	else if (*parser->at == 'T' || starts_with(parser->at, "Dt") ||
	         starts_with(parser->at, "DT"))
		name->text = cxx_type(parser).left;
	while (cxx_has_more(parser)) {
		if (cxx_accept(parser, "M")) /* what follows is in a member's initializer */
			continue;
		if (cxx_accept(parser, "I"))
			add_template_arguments(parser, name);
		else
			add_unqualified_name(parser, name);
		if (*parser->at != 'E')
			cxx_remember(parser, cxx_plain(name->text));
	}
}

static struct cxx_name read_name(struct cxx_parser *parser);

/* Skips the number that tells apart things of one name in one function. */
static void skip_discriminator(struct cxx_parser *parser)
{
	if (cxx_accept(parser, "__")) {
		cxx_number(parser);
		cxx_accept(parser, "_");
	} else if (*parser->at == '_' && isdigit((unsigned char)parser->at[1])) {
		parser->at += 2;
	}
}

static struct cxx_name read_local_name(struct cxx_parser *parser)
{
	const char *function = cxx_encoding(parser);
	struct cxx_name name = {.text = "string literal", .qualifiers = ""};

	expect(parser, "E");
	if (cxx_accept(parser, "d"))
		function = cxx_numbered(parser, cxx_join(parser, function, "::{default arg#", ""),
		                        read_ordinal(parser), "}");
	if (!cxx_accept(parser, "s"))
		name = read_name(parser);
	skip_discriminator(parser);
	name.text = cxx_join(parser, function, "::", name.text);
	return name;
}

static struct cxx_name read_name(struct cxx_parser *parser)
{
	struct cxx_name name = {.text = "", .qualifiers = ""};

	if (!cxx_enter(parser))
		return name;
	if (cxx_accept(parser, "N")) {
		read_nested_name(parser, &name);
	} else if (cxx_accept(parser, "Z")) {
		name = read_local_name(parser);
	} else {
		const bool is_substitution = *parser->at == 'S' && parser->at[1] != 't';

		if (*parser->at == 'S')
			name.text = cxx_substitution(parser).left;
		if (!is_substitution)
			add_unqualified_name(parser, &name);
		if (*parser->at == 'I' && !is_substitution)
			cxx_remember(parser, cxx_plain(name.text));
		if (cxx_accept(parser, "I"))
			add_template_arguments(parser, &name);
	}
	parser->depth--;
	return name;
}

const char *cxx_class_name(struct cxx_parser *parser)
{
	const struct cxx_argument *outer = parser->arguments;
	const char *text = read_name(parser).text;

	parser->arguments = outer;
	/* Remember a lambda. clang calls those with internal linkage $_0, $_1 and so on. */
	if ((strstr(text, "{lambda") && strchr(text, '\0')[-1] == '}') ||
	    starts_with(unscoped_name(text), "$_"))
		parser->lambda = text;
	return text;
}

static void skip_offsets(struct cxx_parser *parser, int count)
{
	while (count--) {
		cxx_accept(parser, "n");
		cxx_number(parser);
		expect(parser, "_");
	}
}

/* Skips the offsets by which a thunk adjusts `this`. */
static void skip_call_offset(struct cxx_parser *parser)
{
	skip_offsets(parser, cxx_accept(parser, "h") ? 1 : (expect(parser, "v"), 2));
}

static const char *read_thunk(struct cxx_parser *parser)
{
	const char *kind = *parser->at == 'h' ? "non-virtual" : "virtual";

	if (cxx_accept(parser, "c")) {
		kind = "covariant return";
		skip_call_offset(parser);
	}
	skip_call_offset(parser);
	return cxx_join(parser, kind, " thunk to ", cxx_encoding(parser));
}

static const char *read_type_text(struct cxx_parser *parser)
{
	return cxx_text_of(parser, cxx_type(parser));
}

static const char *read_construction_vtable(struct cxx_parser *parser)
{
	const char *derived = read_type_text(parser);

	skip_offsets(parser, 1);
	return cxx_join(parser, read_type_text(parser), "-in-", derived);
}

static const char *read_special_name(struct cxx_parser *parser)
{
	static const struct {
		const char *code, *words;
		const char *(*read)(struct cxx_parser *parser);
	} kinds[] = {{"TV", "vtable for ", read_type_text},
	             {"TT", "VTT for ", read_type_text},
	             {"TI", "typeinfo for ", read_type_text},
	             {"TS", "typeinfo name for ", read_type_text},
	             {"TC", "construction vtable for ", read_construction_vtable},
	             {"TH", "TLS init function for ", cxx_class_name},
	             {"TW", "TLS wrapper function for ", cxx_class_name},
	             {"GV", "guard variable for ", cxx_class_name},
	             {"GTt", "transaction clone for ", cxx_encoding},
	             {"T", "", read_thunk}};

	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (cxx_accept(parser, kinds[i].code))
			return cxx_join(parser, kinds[i].words, kinds[i].read(parser), "");
	return cxx_fail(parser);
}

static bool is_at_special_name(const struct cxx_parser *parser)
{
	return *parser->at == 'T' || *parser->at == 'G';
}

static const char *read_function_or_variable(struct cxx_parser *parser)
{
	const struct cxx_name name = read_name(parser);

	if (strchr("E.@", *parser->at))
		return name.text;
	if (name.is_template)
		parser->arguments = name.arguments;
	if (name.is_template && !name.has_no_return_type)
		cxx_type(parser);
	return cxx_join(parser, name.text, cxx_parameters(parser), name.qualifiers);
}

const char *cxx_encoding(struct cxx_parser *parser)
{
	if (!cxx_enter(parser))
		return "";

	const char *text = is_at_special_name(parser) ? read_special_name(parser)
	                                              : read_function_or_variable(parser);

	parser->depth--;
	return text;
}

bool demangle_cxx(const char *mangled, char plain[MAX_PLAIN_NAME])
{
	struct cxx_parser parser;

	/* Clear only the fields before the arrays, which are large. */
	memset(&parser, 0, offsetof(struct cxx_parser, substitutions));
	parser.at = mangled;
	parser.class_name = "";

	const char *text =
		is_at_special_name(&parser) ? read_special_name(&parser) : read_name(&parser).text;

	/* Name the lambda that std::function, std::thread or an algorithm runs, often inlined. */
	if (parser.lambda && starts_with(text, "std::"))
		text = cxx_join(&parser, cxx_join(&parser, text, "<", ""), parser.lambda, ">");
	if (!parser.failed)
		memcpy(plain, text, strlen(text) + 1);
	return !parser.failed && *text;
}
