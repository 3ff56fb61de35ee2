/* Reads the types in a C++ symbol. It skips expressions, which are never shown. */
#include "symbol/demangle/itanium.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

struct cxx_type cxx_plain(const char *text)
{
	return (struct cxx_type){text, "", CXX_PLAIN, NULL};
}

struct cxx_type cxx_remember(struct cxx_parser *parser, struct cxx_type type)
{
	if (parser->substitution_count == MAX_SUBSTITUTIONS)
		cxx_fail(parser);
	else
		parser->substitutions[parser->substitution_count++] = type;
	return type;
}

struct cxx_type cxx_substitution(struct cxx_parser *parser)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	static const struct {
		char code[3], name[20];
	} standard[] = {{"Sa", "std::allocator"},     {"Sb", "std::basic_string"},
	                {"Ss", "std::basic_string"},  {"Si", "std::basic_istream"},
	                {"So", "std::basic_ostream"}, {"Sd", "std::basic_iostream"}};
	size_t index = 0;

	if (cxx_accept(parser, "St"))
		return cxx_plain("std");
	for (size_t i = 0; i < LENGTH(standard); i++)
		if (cxx_accept(parser, standard[i].code)) {
			parser->class_name = standard[i].name + strlen("std::");
			return cxx_plain(standard[i].name);
		}
	cxx_accept(parser, "S");

	const size_t length = strspn(parser->at, digits);

	for (size_t i = 0; i < length && index < MAX_SUBSTITUTIONS; i++)
		index = 36 * index + (size_t)(strchr(digits, parser->at[i]) - digits);
	index += length > 0;
	parser->at += length;
	if (!cxx_accept(parser, "_") || index >= parser->substitution_count)
		return cxx_plain(cxx_fail(parser));
	return parser->substitutions[index];
}

/* `end` points at the list's last link. Returns the new last link. */
static const struct cxx_argument **append(struct cxx_parser *parser,
                                          const struct cxx_argument **end, struct cxx_type type)
{
	if (parser->argument_count == MAX_TEMPLATE_ARGUMENTS) {
		cxx_fail(parser);
		return end;
	}

	struct cxx_argument *argument = &parser->argument_pool[parser->argument_count++];

	*argument = (struct cxx_argument){type, NULL};
	*end = argument;
	return &argument->next;
}

static const char *add_to_list(struct cxx_parser *parser, const char *list, const char *item)
{
	return cxx_join(parser, list, *list && *item ? ", " : "", item);
}

const char *cxx_text_of(struct cxx_parser *parser, struct cxx_type type)
{
	const char *text = *type.right ? cxx_join(parser, type.left, type.right, "") : type.left;

	for (const struct cxx_argument *at = type.elements; at && !parser->failed; at = at->next)
		text = add_to_list(parser, text,
		                   cxx_join(parser, at->type.left, at->type.right, ""));
	return text;
}

/* `suffix` is a pointer, a reference, or qualifiers, which start with a space. */
static struct cxx_type modify_one(struct cxx_parser *parser, struct cxx_type type,
                                  const char *suffix)
{
	const size_t length = strlen(type.left);

	if (*suffix == ' ' && type.shape == CXX_FUNCTION) {
		type.right = cxx_join(parser, type.right, suffix, "");
	} else if (*suffix != ' ' && (type.shape == CXX_FUNCTION || type.shape == CXX_ARRAY)) {
		type.left =
			cxx_join(parser, type.left, type.shape == CXX_ARRAY ? " (" : "(", suffix);
		type.right = cxx_join(parser, ")", type.right, "");
		type.shape = CXX_PLAIN;
	} else if (*suffix != '&' || !length || type.left[length - 1] != '&') {
		/* Collapse a reference to a reference. Put a space before a member pointer. */
		type.left = cxx_join(parser, type.left, strchr(" *&", *suffix) ? "" : " ", suffix);
	}
	return type;
}

static struct cxx_type modify(struct cxx_parser *parser, struct cxx_type type, const char *suffix)
{
	if (type.shape != CXX_PACK)
		return modify_one(parser, type, suffix);

	const struct cxx_argument *at = type.elements, **end = &type.elements;

	for (; at && !parser->failed; at = at->next)
		end = append(parser, end, modify_one(parser, at->type, suffix));
	return type;
}

static bool ends_parameters(const char *at)
{
	return strchr("E.@", *at) || starts_with(at, "RE") || starts_with(at, "OE");
}

const char *cxx_parameters(struct cxx_parser *parser)
{
	const char *list = "";

	if (*parser->at == 'v' && ends_parameters(parser->at + 1))
		parser->at++;
	while (!ends_parameters(parser->at))
		list = add_to_list(parser, list, cxx_text_of(parser, cxx_type(parser)));
	return cxx_join(parser, "(", list, ")");
}

static void skip_expression(struct cxx_parser *parser);

static void skip_expressions(struct cxx_parser *parser)
{
	while (cxx_has_more(parser))
		skip_expression(parser);
}

static void skip_any_arguments(struct cxx_parser *parser)
{
	if (cxx_accept(parser, "I"))
		cxx_template_arguments(parser);
}

/* Skips what follows an L: a named thing, or a type and a value. */
static void skip_literal(struct cxx_parser *parser)
{
	const struct cxx_argument *outer = parser->arguments;

	if (cxx_accept(parser, "_Z"))
		cxx_encoding(parser);
	else
		cxx_type(parser);
	parser->arguments = outer;
	while (cxx_has_more(parser))
		parser->at++;
}

static void skip_unresolved_name(struct cxx_parser *parser)
{
	if (!cxx_accept(parser, "on") || !cxx_operator(parser))
		cxx_source_name(parser);
	skip_any_arguments(parser);
}

/* Skips a type, or scopes up to an E, and then a name. Older compilers left out the E. */
static void skip_member_of_scope(struct cxx_parser *parser)
{
	if (isdigit((unsigned char)*parser->at)) {
		while (isdigit((unsigned char)*parser->at))
			skip_unresolved_name(parser);
		if (*parser->at != 'E' ||
		    !(isdigit((unsigned char)parser->at[1]) || starts_with(parser->at, "Eon")))
			return;
		parser->at++;
	} else {
		cxx_type(parser);
	}
	skip_unresolved_name(parser);
}

static bool accept_any(struct cxx_parser *parser, const char *codes)
{
	for (; *codes; codes += 2)
		if (cxx_accept(parser, (const char[]){codes[0], codes[1], '\0'}))
			return true;
	return false;
}

static void skip_operation(struct cxx_parser *parser)
{
	const struct cxx_operator *found = cxx_operator(parser);

	if (!found) {
		skip_unresolved_name(parser);
		return;
	}
	cxx_accept(parser, "_"); /* ++ or -- before its operand */
	for (int i = 0; i < found->operand_count; i++)
		skip_expression(parser);
}

static void skip_expression(struct cxx_parser *parser)
{
	if (!cxx_enter(parser))
		return;
	if (cxx_accept(parser, "L")) {
		skip_literal(parser);
	} else if (*parser->at == 'T' || accept_any(parser, "fpfL")) { /* a parameter */
		parser->at = strchrnul(parser->at, '_');
		cxx_accept(parser, "_");
	} else if (cxx_accept(parser, "sr")) {
		skip_member_of_scope(parser);
	} else if (accept_any(parser, "clil")) { /* a call, or a list in braces */
		skip_expressions(parser);
	} else if (cxx_accept(parser, "tl")) { /* a type with such a list */
		cxx_type(parser);
		skip_expressions(parser);
	} else if (accept_any(parser, "cvscdcccrc")) { /* a cast */
		cxx_type(parser);
		(cxx_accept(parser, "_") ? skip_expressions : skip_expression)(parser);
	} else if (accept_any(parser, "stat")) { /* sizeof or alignof a type */
		cxx_type(parser);
	} else {
		skip_operation(parser);
	}
	parser->depth--;
}

static struct cxx_type read_argument(struct cxx_parser *parser)
{
	if (cxx_accept(parser, "J"))
		return (struct cxx_type){"", "", CXX_PACK, cxx_template_arguments(parser)};
	if (cxx_accept(parser, "X")) {
		skip_expressions(parser);
	} else if (cxx_accept(parser, "L")) {
		skip_literal(parser);
	} else if (cxx_accept(parser, "Tn")) { /* the type of the value that follows */
		cxx_type(parser);
	} else {
		return cxx_type(parser);
	}
	return cxx_plain("");
}

const struct cxx_argument *cxx_template_arguments(struct cxx_parser *parser)
{
	const struct cxx_argument *first = NULL, **end = &first;
	const char *class_name = parser->class_name;

	if (!cxx_enter(parser))
		return NULL;
	while (cxx_has_more(parser))
		end = append(parser, end, read_argument(parser));
	parser->class_name = class_name;
	parser->depth--;
	return first;
}

/* Reads what follows a T. A conversion operator can name an argument that comes only later. */
static struct cxx_type read_template_parameter(struct cxx_parser *parser)
{
	const size_t index = *parser->at == '_' ? 0 : cxx_number(parser) + 1;
	const struct cxx_argument *argument = parser->arguments;

	if (!cxx_accept(parser, "_"))
		cxx_fail(parser);
	if (parser->is_in_lambda)
		return cxx_plain(cxx_numbered(parser, "auto:", index + 1, ""));
	for (size_t i = 0; i < index && argument; i++)
		argument = argument->next;
	return argument ? argument->type : cxx_plain("auto");
}

static struct cxx_type read_function_type(struct cxx_parser *parser)
{
	cxx_accept(parser, "Y"); /* extern "C" */

	const struct cxx_type result = cxx_type(parser);
	const char *parameters = cxx_parameters(parser);
	const char *reference = cxx_accept(parser, "R")   ? " &"
	                        : cxx_accept(parser, "O") ? " &&"
	                                                  : "";

	if (!cxx_accept(parser, "E"))
		cxx_fail(parser);
	return (struct cxx_type){cxx_join(parser, result.left, *result.right ? "" : " ", ""),
	                         cxx_join(parser, parameters, reference, result.right),
	                         CXX_FUNCTION, NULL};
}

/* Reads a length, which may be missing or an expression, and an underscore. */
static const char *read_length(struct cxx_parser *parser, const char *before, const char *after)
{
	const char *text = isdigit((unsigned char)*parser->at)
	                           ? cxx_numbered(parser, before, cxx_number(parser), after)
	                           : cxx_join(parser, before, after, "");

	if (*parser->at != '_')
		skip_expression(parser);
	return cxx_accept(parser, "_") ? text : cxx_fail(parser);
}

static struct cxx_type read_array_type(struct cxx_parser *parser)
{
	const char *length = read_length(parser, " [", "]");
	const struct cxx_type element = cxx_type(parser);
	const char *inner = element.right + (*element.right == ' ');

	return (struct cxx_type){element.left, cxx_join(parser, length, inner, ""), CXX_ARRAY,
	                         NULL};
}

static const char *read_builtin_type(struct cxx_parser *parser)
{
	static const struct {
		char code[6], name[20];
	} builtins[] = {{"v", "void"},
	                {"w", "wchar_t"},
	                {"b", "bool"},
	                {"c", "char"},
	                {"a", "signed char"},
	                {"h", "unsigned char"},
	                {"s", "short"},
	                {"t", "unsigned short"},
	                {"i", "int"},
	                {"j", "unsigned int"},
	                {"l", "long"},
	                {"m", "unsigned long"},
	                {"x", "long long"},
	                {"y", "unsigned long long"},
	                {"n", "__int128"},
	                {"o", "unsigned __int128"},
	                {"f", "float"},
	                {"d", "double"},
	                {"e", "long double"},
	                {"g", "__float128"},
	                {"z", "..."},
	                {"Dd", "decimal64"},
	                {"De", "decimal128"},
	                {"Df", "decimal32"},
	                {"Dh", "half"},
	                {"Di", "char32_t"},
	                {"Ds", "char16_t"},
	                {"Du", "char8_t"},
	                {"Da", "auto"},
	                {"Dc", "decltype(auto)"},
	                {"Dn", "decltype(nullptr)"},
	                {"DF16b", "std::bfloat16_t"}};

	if (!islower((unsigned char)*parser->at) && *parser->at != 'D')
		return NULL;
	for (size_t i = 0; i < LENGTH(builtins); i++)
		if (cxx_accept(parser, builtins[i].code))
			return builtins[i].name;
	if (!cxx_accept(parser, "DF"))
		return NULL;

	const size_t bits = cxx_number(parser);

	return cxx_numbered(parser, "_Float", bits,
	                    cxx_accept(parser, "_")   ? ""
	                    : cxx_accept(parser, "x") ? "x"
	                                              : cxx_fail(parser));
}

/* Returns NULL unless what comes next modifies the type that follows it. */
static const char *read_modifier(struct cxx_parser *parser)
{
	static const struct {
		char code[3], suffix[12];
	} modifiers[] = {{"P", "*"},         {"R", "&"},          {"O", "&&"},
	                 {"C", " _Complex"}, {"Do", " noexcept"}, {"Dp", ""}};

	for (size_t i = 0; i < LENGTH(modifiers); i++)
		if (cxx_accept(parser, modifiers[i].code))
			return modifiers[i].suffix;
	if (*parser->at == 'r' || *parser->at == 'V' || *parser->at == 'K')
		return cxx_qualifiers(parser);
	if (cxx_accept(parser, "M"))
		return cxx_join(parser, cxx_type(parser).left, "::*", "");
	if (cxx_accept(parser, "Dv"))
		return read_length(parser, " __vector(", ")");
	return NULL;
}

/* Reads a type that later ones can refer to. */
static struct cxx_type read_new_type(struct cxx_parser *parser)
{
	const char *suffix = read_modifier(parser);

	/* A function type and its qualifiers count as one type. */
	if (suffix && *suffix == ' ' && cxx_accept(parser, "F"))
		return modify(parser, read_function_type(parser), suffix);
	if (suffix)
		return modify(parser, cxx_type(parser), suffix);
	if (cxx_accept(parser, "F"))
		return read_function_type(parser);
	if (cxx_accept(parser, "A"))
		return read_array_type(parser);
	if (accept_any(parser, "DtDT")) {
		skip_expressions(parser);
		return cxx_plain("decltype(...)");
	}
	if (cxx_accept(parser, "T"))
		return read_template_parameter(parser);
	cxx_accept(parser, "u"); /* a compiler's own type */
	return cxx_plain(cxx_class_name(parser));
}

struct cxx_type cxx_type(struct cxx_parser *parser)
{
	const char *builtin = read_builtin_type(parser);

	if (builtin || !cxx_enter(parser))
		return cxx_plain(builtin ? builtin : "");

	const bool is_substitution = *parser->at == 'S' && parser->at[1] != 't';
	const bool may_be_template = is_substitution || *parser->at == 'T';
	const struct cxx_type type = is_substitution ? cxx_substitution(parser)
	                                             : cxx_remember(parser, read_new_type(parser));

	if (may_be_template && cxx_accept(parser, "I")) {
		cxx_template_arguments(parser);
		cxx_remember(parser, type);
	}
	parser->depth--;
	return type;
}
