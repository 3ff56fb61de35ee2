/*
 * A parser of the Itanium C++ ABI's mangled names, in two files that call each other: itanium.c
 * reads names, and itanium_types.c reads types. It builds text as it goes, and leaves template
 * arguments out of it. After an error every step returns at once, with text that means nothing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_SUBSTITUTIONS = 512, MAX_TEMPLATE_ARGUMENTS = 1024, TEXT_BYTES = 64 << 10 };

/* C++ writes a type around its declarator: "void (*" and ")(int)". A name has only a left part. */
struct cxx_type {
	const char *left, *right;
	enum { CXX_PLAIN, CXX_FUNCTION, CXX_ARRAY, CXX_PACK } shape;
	const struct cxx_argument *elements; /* of a pack */
};

struct cxx_argument {
	struct cxx_type type;
	const struct cxx_argument *next;
};

struct cxx_parser {
	const char *at;
	bool failed;
	bool is_in_lambda; /* where template parameters stand for `auto` */
	int depth;
	const char *class_name;               /* constructors and destructors repeat it */
	const char *lambda;                   /* the last one among the types, or NULL */
	const struct cxx_argument *arguments; /* those that T_, T0_ and so on refer to */
	size_t substitution_count, argument_count, text_size;
	struct cxx_type substitutions[MAX_SUBSTITUTIONS];
	struct cxx_argument argument_pool[MAX_TEMPLATE_ARGUMENTS];
	char text[TEXT_BYTES];
};

struct cxx_operator {
	char code[3], symbol[10];
	unsigned char operand_count;
};

/* itanium.c */

/* Returns "", for the caller to return. */
const char *cxx_fail(struct cxx_parser *parser);
/* Moves past `prefix` if it comes next. */
bool cxx_accept(struct cxx_parser *parser, const char *prefix);
/* For loops over a list: returns false once it has moved past the closing E, or after an error. */
bool cxx_has_more(struct cxx_parser *parser);
/* Counts a level of recursion, which the caller ends with depth--. Returns false after an error. */
bool cxx_enter(struct cxx_parser *parser);
size_t cxx_number(struct cxx_parser *parser);
const char *cxx_join(struct cxx_parser *parser, const char *first, const char *second,
                     const char *third);
const char *cxx_numbered(struct cxx_parser *parser, const char *before, size_t number,
                         const char *after);
const char *cxx_source_name(struct cxx_parser *parser);
const char *cxx_qualifiers(struct cxx_parser *parser);
/* Returns NULL if no operator comes next. */
const struct cxx_operator *cxx_operator(struct cxx_parser *parser);
const char *cxx_class_name(struct cxx_parser *parser);
/* A function with its parameters, a variable, or something that the compiler made for one. */
const char *cxx_encoding(struct cxx_parser *parser);

/* itanium_types.c */

struct cxx_type cxx_plain(const char *text);
/* Makes a type or a scope the next one that S_, S0_ and so on can refer to. */
struct cxx_type cxx_remember(struct cxx_parser *parser, struct cxx_type type);
struct cxx_type cxx_substitution(struct cxx_parser *parser);
struct cxx_type cxx_type(struct cxx_parser *parser);
const char *cxx_text_of(struct cxx_parser *parser, struct cxx_type type);
/* Reads the types up to an E or the end, and returns them in parentheses. */
const char *cxx_parameters(struct cxx_parser *parser);
/* Reads the arguments that follow an I. */
const struct cxx_argument *cxx_template_arguments(struct cxx_parser *parser);
