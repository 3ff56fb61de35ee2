/* The names of --function, and what was found for them. ptrace and the translator both use it. */
#pragma once

#include "result/result.h"
#include "symbol/image.h"

struct function_search {
	struct arena *arena;
	struct strings names;
	struct wanted_function {
		struct strings symbols; /* those that the name has matched */
		const char *absence;    /* why a program did not have it when it started */
		size_t unresolved;      /* matches that are IFUNCs whose resolver has not run yet */
	} * wanted;                     /* one for each name */
	bool has_succeeded;             /* a program has been searched */
};

/* The functions that switch to another stack, after which no call can be followed. */
extern const char *const stack_switches[3];

int function_search_init(struct function_search *search, struct arena *arena,
                         const struct strings *asked);
/* Records a match. Fails if it is Go code. */
int function_search_add(struct function_search *search, size_t function, const struct match *match);
/* Fails if the name is that of Go code in the object. */
int refuse_go(const struct loaded_object *object, const char *name);
/* Call when the command has ended. Fails if none of the names was ever found. */
int function_search_check(const struct function_search *search);
/* Adds the notes on each function's region. `marked` are the regions of -m. */
void function_search_finish(const struct function_search *search, struct result *result,
                            struct rows regions, struct rows marked);

/* Marks a function's counts and times as incomplete, unless they are already. */
void mark_function(struct result *result, struct row *region, const char *why);
extern const char missed_end_text[], never_returned_text[];
