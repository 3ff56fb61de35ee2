/* From the names in a symbol table to those in the source. */
#pragma once

#include <stdbool.h>

enum { MAX_PLAIN_NAME = 512 };

/*
 * Drops a version or a compiler's suffix for a copy (f.constprop.0), and turns a mangled name into
 * scope::name, with no parameters or template arguments. False for a part that is no entry
 * (f.cold).
 */
bool plain_name(const char *symbol, char plain[MAX_PLAIN_NAME]);
/* What follows the last "::". */
const char *unscoped_name(const char *plain);

enum name_match {
	NAME_DIFFERS,
	NAME_IN_SCOPE, /* solve, for Grid::solve */
	NAME_WHOLE,
};

/* `wanted` is a symbol's own name or a plain one. A leading "::" asks for a whole name. */
enum name_match match_name(const char *wanted, const char *symbol);
