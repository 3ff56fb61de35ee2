/* Shortens the names of functions, and keeps what tells one from another. */
#include <string.h>

#include "report/format.h"

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

const char *shorten_end(struct arena *arena, const char *text, size_t most)
{
	size_t length = most - strlen("..");

	if (strlen(text) <= most)
		return text;
	while (length && continues_character(text[length]))
		length--;
	return arena_format(arena, "%.*s..", (int)length, text);
}

/* What follows the outermost scope, as in C++, Rust, Go or Java; NULL if there is none. */
static const char *after_scope(const char *name)
{
	int depth = 0;

	for (const char *at = name; *at; at++) {
		depth += (strchr("<({[", *at) != NULL) - (depth && strchr(">)}]", *at));
		if (!depth && at > name && strchr(":./", *at)) {
			const char *rest = at + strspn(at, ":./");

			return *rest ? rest : NULL;
		}
	}
	return NULL;
}

/*
 * Rust's "<a::Type as b::Trait>::f" becomes "Type::f". A lambda loses its "::operator()", and a
 * script's function the path that follows it.
 */
static const char *without_noise(struct arena *arena, const char *name)
{
	static const char call[] = "}::operator()";
	const char *rest = after_scope(name), *as = strstr(name, " as ");
	const char *path = strstr(name, ":/") ?: strstr(name, " /");
	const size_t length = strlen(name);

	if (path)
		return arena_strndup(arena, name, (size_t)(path - name));
	if (*name == '<' && rest) {
		const char *end = as && as < rest ? as : memrchr(name, '>', (size_t)(rest - name));
		const char *type =
			arena_strndup(arena, name + 1, end ? (size_t)(end - name - 1) : 0);

		while (after_scope(type))
			type = after_scope(type);
		return arena_format(arena, "%s::%s", type, rest);
	}
	if (length >= strlen(call) && !strcmp(name + length - strlen(call), call))
		return arena_strndup(arena, name, length - strlen(call) + 1);
	return name;
}

const char *shorten_function(struct arena *arena, const char *name, size_t most)
{
	if (strlen(name) <= most || strlen(name = without_noise(arena, name)) <= most)
		return name;
	for (const char *rest; (rest = after_scope(name)); name = rest)
		if (strlen("..") + strlen(rest) <= most)
			return arena_format(arena, "..%s", rest);

	/* Cuts the middle of its own name, since the end has the number of a lambda or namesake. */
	const char *tail = name + strlen(name) - MIN(strlen(name), (most - 1) / 2);

	while (continues_character(*tail))
		tail++;
	return strlen(name) <= most
	               ? name
	               : arena_format(arena, "%s%s", shorten_end(arena, name, most - strlen(tail)),
	                              tail);
}
