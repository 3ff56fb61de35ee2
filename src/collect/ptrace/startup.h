/* Runs a new program until its libraries are loaded, and sets breakpoints on its functions. */
#pragma once

#include "collect/function_search.h"
#include "collect/ptrace/space.h"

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
