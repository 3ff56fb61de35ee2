/* A partial demangler for C++ and Rust, which recovers only a function's scope and name. */
#include "symbol/demangle.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { MAX_NESTING = 64, RUST_HASH_LENGTH = 17 };

struct identifier {
	const char *text;
	size_t length;
};

/* Parses the Itanium C++ ABI's mangling. Each step returns false on input that it cannot parse. */
struct demangler {
	const char *at;
	char *plain;
	struct identifier last; /* constructors and destructors repeat this name */
};

/* Reads an identifier that is prefixed with its length, such as "5solve". */
static bool read_identifier(const char **at, struct identifier *word)
{
	char *end;

	word->length = strtoul(*at, &end, 10);
	word->text = end;
	if (end == *at || strnlen(end, word->length) < word->length)
		return false;
	*at = end + word->length;
	return true;
}

static bool skip_past(const char **at, char mark)
{
	*at = strchrnul(*at, mark);
	return **at && *(*at)++;
}

static bool skip_piece(const char **at, int depth);

static bool skip_to_end(const char **at, int depth)
{
	while (**at != 'E')
		if (depth > MAX_NESTING || !skip_piece(at, depth + 1))
			return false;
	return *(*at)++;
}

/* Skips one type or value. It parses just enough to find the E that ends a list of them. */
static bool skip_piece(const char **at, int depth)
{
	if (isdigit((unsigned char)**at))
		return read_identifier(at, &(struct identifier){0});
	if (!**at)
		return false;

	const char letter = *(*at)++, next = **at;

	if (strchr("NIJFXZ", letter))
		return skip_to_end(at, depth);
	if (letter == 'L' && next == '_' && (*at)[1] == 'Z') /* the address of a named thing */
		return *at += 2, skip_to_end(at, depth);
	if (letter == 'L') /* a type and a number */
		return depth <= MAX_NESTING && skip_piece(at, depth + 1) && skip_past(at, 'E');
	if (letter == 'D' && (next == 't' || next == 'T'))
		return ++*at, skip_to_end(at, depth);
	if (letter == 'A' || letter == 'T' || (letter == 'S' && !islower((unsigned char)next)) ||
	    (letter == 'D' && next == 'v'))
		return skip_past(at, '_');
	if (letter == 'S' || letter == 'D')
		return next && *(*at)++;
	return true;
}

static bool append(struct demangler *demangler, const char *prefix, struct identifier word)
{
	const size_t used = strlen(demangler->plain);

	demangler->last = word;
	return word.length && word.length < MAX_PLAIN_NAME &&
	       (size_t)snprintf(demangler->plain + used, MAX_PLAIN_NAME - used, "%s%s%.*s",
	                        used ? "::" : "", prefix, (int)word.length,
	                        word.text) < MAX_PLAIN_NAME - used;
}

static bool read_abbreviation(struct demangler *demangler)
{
	static const struct {
		char code[3], name[16];
	} abbreviations[] = {{"St", "std"},          {"Si", "std::istream"},
	                     {"So", "std::ostream"}, {"Sd", "std::iostream"},
	                     {"cl", "operator()"},   {"ix", "operator[]"}};

	for (size_t i = 0; i < LENGTH(abbreviations); i++) {
		const char *name = abbreviations[i].name;

		if (starts_with(demangler->at, abbreviations[i].code)) {
			demangler->at += 2;
			return append(demangler, "", (struct identifier){name, strlen(name)});
		}
	}
	return false;
}

static bool read_component(struct demangler *demangler)
{
	const char **at = &demangler->at;
	struct identifier word;

	*at += **at == 'L'; /* static */
	if (isdigit((unsigned char)**at)) {
		if (!read_identifier(at, &word))
			return false;
		/* Rust ends its names with a hash. */
		return (word.length == RUST_HASH_LENGTH && *word.text == 'h' &&
		        !strcmp(*at, "E")) ||
		       append(demangler, "", word);
	}
	if (**at == 'I')
		return skip_piece(at, 0);
	if (**at == 'B') /* an ABI tag */
		return ++*at, read_identifier(at, &word);
	if ((**at == 'C' || **at == 'D') && isdigit((unsigned char)(*at)[1])) {
		const char *prefix = **at == 'D' ? "~" : "";

		*at += 2;
		return append(demangler, prefix, demangler->last);
	}
	return read_abbreviation(demangler);
}

static bool demangle(const char *mangled, char plain[MAX_PLAIN_NAME])
{
	struct demangler demangler = {.at = mangled, .plain = plain};

	*plain = '\0';
	if (*mangled != 'N')
		return (!starts_with(mangled, "St") || read_component(&demangler)) &&
		       read_component(&demangler);
	demangler.at += 1 + strspn(mangled + 1, "rVKRO"); /* const and the like */
	while (*demangler.at != 'E')
		if (!read_component(&demangler))
			return false;
	return true;
}

/* Only known suffixes mark a clone. In other names, such as Go's main.work, the dot is kept. */
static bool is_clone_suffix(const char *suffix)
{
	/* The last two mark the outlined bodies of a function's OpenMP regions. */
	static const char *const suffixes[] = {
		".constprop", ".isra",        ".part",   ".lto_priv", ".localalias",
		".llvm.",     ".specialized", ".__uniq", "._omp_fn",  ".omp_outlined"};

	for (size_t i = 0; i < LENGTH(suffixes); i++)
		if (starts_with(suffix, suffixes[i]) &&
		    (!islower((unsigned char)suffix[strlen(suffixes[i])])))
			return true;
	return isdigit((unsigned char)suffix[1]);
}

bool plain_name(const char *symbol, char plain[MAX_PLAIN_NAME])
{
	const char *dot = strchr(symbol, '.');
	const size_t length = strcspn(symbol, dot && is_clone_suffix(dot) ? ".@" : "@");

	if (!starts_with(symbol, "_Z") || !demangle(symbol + 2, plain))
		snprintf(plain, MAX_PLAIN_NAME, "%.*s", (int)MIN(length, MAX_PLAIN_NAME), symbol);
	return !dot || !strstr(dot, ".cold");
}

const char *unscoped_name(const char *plain)
{
	const char *colon = strrchr(plain, ':');

	return colon ? colon + 1 : plain;
}

/* A cheap test that rules out most symbols without demangling them. */
static bool may_match(const char *wanted, const char *symbol)
{
	const char *name = unscoped_name(wanted);

	return starts_with(name, "operator") || strstr(symbol, name + (*name == '~'));
}

enum name_match match_name(const char *wanted, const char *symbol)
{
	char plain[MAX_PLAIN_NAME];

	if (!may_match(wanted, symbol) || !plain_name(symbol, plain))
		return NAME_DIFFERS;

	const size_t length = strlen(wanted), plain_length = strlen(plain);

	if (starts_with(wanted, "::"))
		return strcmp(wanted + 2, plain) ? NAME_DIFFERS : NAME_WHOLE;
	if (!strcmp(wanted, plain) || !strcmp(wanted, symbol))
		return NAME_WHOLE;
	if (starts_with(symbol, wanted) && symbol[length] == '.' &&
	    is_clone_suffix(symbol + length))
		return NAME_WHOLE;
	if (plain_length > length && plain[plain_length - length - 1] == ':' &&
	    !strcmp(plain + plain_length - length, wanted))
		return NAME_IN_SCOPE;
	return NAME_DIFFERS;
}
