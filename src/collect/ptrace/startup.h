/* Takes a new program from its exec to where its functions can be found, and sets breakpoints. */
#pragma once

#include "base/text.h"
#include "collect/ptrace/space.h"

/* What is looked for in every program, and what has been found. */
struct search {
	struct arena *arena;
	struct strings names;
	struct strings *symbols; /* for each name, all that it stands for */
	bool has_succeeded;      /* until then, a name that is not found is an error */
};

/* At the exec stop. */
int startup_begin(struct space *space, pid_t process);
/* At HOOK_START: whether the libraries are ready. */
bool startup_is_ready(const struct space *space, pid_t process);
int startup_find_functions(struct space *space, struct remote_thread *remote,
                           struct search *search);
