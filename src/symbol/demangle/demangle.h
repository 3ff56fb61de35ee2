/* Turns the names in a symbol table into the names in the source. */
#pragma once

#include <stdbool.h>

enum { MAX_PLAIN_NAME = 512 };

/*
 * Drops a symbol version or a clone suffix (f.constprop.0), and turns a name from C++, Rust or
 * Fortran into scope::name, with no parameters or template arguments. A template of std:: keeps
 * the lambda among its arguments. A Go name loses the address of its package. Returns false for a
 * fragment that is not an entry point (f.cold).
 */
bool plain_name(const char *symbol, char plain[MAX_PLAIN_NAME]);
/* What follows the last "::". */
const char *unscoped_name(const char *plain);

enum name_match {
	NAME_DIFFERS,
	NAME_IN_SCOPE, /* solve, for Grid::solve */
	NAME_WHOLE,
};

/* `wanted` is a raw symbol name or a plain name. With a leading "::" it must match in full. */
enum name_match match_name(const char *wanted, const char *symbol);

/* Each takes what follows the symbol's "_Z" or "_R", and returns false if it cannot parse that. */
bool demangle_cxx(const char *mangled, char plain[MAX_PLAIN_NAME]);
bool demangle_legacy_rust(const char *mangled, char plain[MAX_PLAIN_NAME]);
bool demangle_rust_v0(const char *mangled, char plain[MAX_PLAIN_NAME]);
