/* Runs a new program until its libraries are loaded, and sets breakpoints on its functions. */
#pragma once

#include "base/text.h"
#include "collect/ptrace/space.h"

/* The names to look up in each program that the command runs. */
struct function_search {
	struct arena *arena;
	struct strings names;
	struct strings *symbols; /* for each name, the symbols that it matched */
	bool has_succeeded; /* set after the first program; until then a missing name is an error */
};

/* Call at PTRACE_EVENT_EXEC. Sets the HOOK_START breakpoint. */
int startup_begin(struct address_space *space, pid_t process);
/* Call at HOOK_START. The loader passes it several times before the libraries are ready. */
bool startup_is_ready(const struct address_space *space, pid_t process);
int startup_find_functions(struct address_space *space, struct remote_thread *remote,
                           struct function_search *search);
