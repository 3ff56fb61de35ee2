/* Runs a new program until its libraries are loaded, and sets breakpoints on its functions. */
#pragma once

#include "base/text.h"
#include "collect/ptrace/space.h"

/* The names to look up in each program that the command runs. */
struct function_search {
	struct arena *arena;
	struct strings names;
	struct wanted_function {
		struct strings symbols; /* those that the name has matched */
		const char *absence;    /* why the first program did not have it when it started */
		size_t unresolved;      /* matches that are IFUNCs whose resolver has not run yet */
	} * wanted;                     /* one for each name */
	bool has_succeeded; /* set after the first program; until then a failure is an error */
};

/* Call at PTRACE_EVENT_EXEC. Sets the HOOK_START breakpoint. */
int startup_begin(struct address_space *space, pid_t process);
/* Call at HOOK_START. The loader passes it several times before the libraries are ready. */
bool startup_is_ready(const struct address_space *space, pid_t process);
int startup_find_functions(struct address_space *space, struct remote_thread *remote,
                           struct function_search *search);
/* Call at HOOK_LOAD. Searches the libraries that are new, and forgets those that are gone. */
int startup_follow_loader(struct address_space *space, pid_t thread,
                          struct function_search *search);
/* Call at HOOK_IFUNC, with the address of the breakpoint. */
int startup_resolve(struct address_space *space, struct remote_thread *remote, uint64_t resolver,
                    struct function_search *search);
