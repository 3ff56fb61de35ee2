/* Picks the demangler for a symbol, shortens Go and Fortran names, and matches typed names. */
#include "symbol/demangle/demangle.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Accepts only known suffixes, so that names such as Go's main.work keep their dot. */
static bool is_clone_suffix(const char *suffix)
{
	/* The last two mark the outlined bodies of a function's OpenMP regions. */
	static const char *const suffixes[] = {
		".constprop", ".isra",   ".part",        ".lto_priv", ".localalias",  ".cold",
		".llvm.",     ".__uniq", ".specialized", "._omp_fn",  ".omp_outlined"};

	for (size_t i = 0; i < LENGTH(suffixes); i++)
		if (starts_with(suffix, suffixes[i]) &&
		    !islower((unsigned char)suffix[strlen(suffixes[i])]))
			return true;
	return isdigit((unsigned char)suffix[1]);
}

static void remove_text(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

/* gfortran writes __module_MOD_name, and flang _QMmodulePname. */
static bool shorten_fortran(char name[MAX_PLAIN_NAME])
{
	static const struct {
		const char *prefix, *separator;
	} styles[] = {{"__", "_MOD_"}, {"_QM", "P"}};

	for (size_t i = 0; i < LENGTH(styles); i++) {
		char *separator = strstr(name, styles[i].separator),
		     *module = name + strlen(styles[i].prefix);
		char scoped[MAX_PLAIN_NAME];

		if (!starts_with(name, styles[i].prefix) || !separator || separator <= module)
			continue;
		snprintf(scoped, sizeof scoped, "%.*s::%s", (int)(separator - module), module,
		         separator + strlen(styles[i].separator));
		memcpy(name, scoped, sizeof scoped);
		return true;
	}
	return false;
}

/* example.com/user/sim.(*Grid[go.shape.int]).Sum becomes sim.(*Grid).Sum. */
static void shorten_go(char *name)
{
	char *open = strchr(name, '['), *suffix = strrchr(name, '.');
	const char *close = strrchr(name, ']');

	if (!suffix)
		return;
	if (!strcmp(suffix, ".abi0")) /* assembly code */
		*suffix = '\0';
	if (open && close > open && (starts_with(open, "[go.") || starts_with(open, "[...")))
		remove_text(open, close + 1);

	/* Standard packages keep their short paths, which tell math/rand from crypto/rand. */
	const size_t path_length = strcspn(name, "([");
	const char *slash = memrchr(name, '/', path_length);

	if (slash && strcspn(name, ".") < strcspn(name, "/"))
		remove_text(name, slash + 1);
}

static bool demangle(const char *symbol, char plain[MAX_PLAIN_NAME])
{
	if (starts_with(symbol, "_Z"))
		return demangle_legacy_rust(symbol + 2, plain) || demangle_cxx(symbol + 2, plain);
	return starts_with(symbol, "_R") && demangle_rust_v0(symbol + 2, plain);
}

bool plain_name(const char *symbol, char plain[MAX_PLAIN_NAME])
{
	const char *dot = strchr(symbol, '.'), *cold = dot ? strstr(dot, ".cold") : NULL;

	if (!demangle(symbol, plain)) {
		const size_t length = strcspn(symbol, dot && is_clone_suffix(dot) ? ".@" : "@");

		snprintf(plain, MAX_PLAIN_NAME, "%.*s", (int)MIN(length, MAX_PLAIN_NAME), symbol);
		if (!shorten_fortran(plain))
			shorten_go(plain);
	}
	return !cold || !is_clone_suffix(cold);
}

/* Removes what people leave out: ABI tags, and the basic_ of std::basic_ostream. */
static void simplify(char *name)
{
	static const char *const streams[] = {"basic_istream", "basic_ostream", "basic_iostream"};
	char *at;

	while ((at = strstr(name, "[abi:")) && strchr(at, ']'))
		remove_text(at, strchr(at, ']') + 1);
	for (size_t i = 0; i < LENGTH(streams); i++)
		while ((at = strstr(name, streams[i])))
			remove_text(at, at + strlen("basic_"));
}

const char *unscoped_name(const char *plain)
{
	for (const char *scope; (scope = strstr(plain, "::"));)
		plain = scope + 2;
	return plain;
}

/*
 * A cheap test that rules out most symbols without demangling them. A plain identifier is spelt out
 * in every symbol that matches it, unless the mangling abbreviates it.
 */
static bool may_match(const char *wanted, const char *symbol)
{
	const char *name = unscoped_name(wanted);

	name += *name == '~';
	return strstr(symbol, name) || strpbrk(name, "[({. ") || starts_with(name, "operator") ||
	       starts_with(name, "basic_") || starts_with(name, "allocator");
}

enum name_match match_name(const char *wanted, const char *symbol)
{
	char plain[MAX_PLAIN_NAME], typed[MAX_PLAIN_NAME];

	if (!may_match(wanted, symbol) || !plain_name(symbol, plain))
		return NAME_DIFFERS;
	if (starts_with(symbol, wanted)) {
		const char *rest = symbol + strlen(wanted);

		if (!*rest || *rest == '@' || (*rest == '.' && is_clone_suffix(rest)))
			return NAME_WHOLE;
	}
	snprintf(typed, sizeof typed, "%s", wanted);
	simplify(typed);
	simplify(plain);
	if (!strchr(typed, '<') && starts_with(plain, "std::"))
		plain[strcspn(plain, "<")] = '\0';

	const size_t length = strlen(typed), plain_length = strlen(plain);

	if (starts_with(typed, "::"))
		return strcmp(typed + 2, plain) ? NAME_DIFFERS : NAME_WHOLE;
	if (!strcmp(typed, plain))
		return NAME_WHOLE;
	if (plain_length > length && plain[plain_length - length - 1] == ':' &&
	    !strcmp(plain + plain_length - length, typed))
		return NAME_IN_SCOPE;
	return NAME_DIFFERS;
}
