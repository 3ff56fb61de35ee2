/* Counts the calls of chosen functions under the translator, with no ptrace and no stops. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "translate/events.h"

enum { MOST_FUNCTIONS = 64 };

/* An address where the runtime looks at the calls in progress. Each set has a bit a function. */
struct call_hook {
	uint64_t address;
	uint64_t entered;  /* the functions that begin here */
	uint64_t resolved; /* the functions whose address this IFUNC resolver returns */
	bool switches_stack;
};

enum call_ending { CALL_RETURNED, CALL_NEVER_RETURNED, CALL_END_MISSED };

struct translator_call {
	uint32_t function, ending;
	pid_t thread;
	char name[16];
	uint64_t elapsed_ns;
	struct translator_counts counts;
};

struct call_listener {
	/* Writes at most `room` hooks for the code that the process has now, and returns how many.
	 */
	size_t (*find_hooks)(struct call_listener *self, pid_t process, uint64_t program_entry,
	                     struct call_hook *hooks, size_t room);
	void (*add_call)(struct call_listener *self, size_t slot,
	                 const struct translator_call *call);
};

struct translator;
struct call_service;

/* Returns a descriptor that is readable whenever call_service_run() has work, or -errno. */
int call_service_open(struct call_service **opened, struct translator *translator,
                      struct call_listener *listener);
void call_service_run(struct call_service *service);
/* Also gives the listener the calls that are still in progress. */
void call_service_finish(struct call_service *service);
/* Safe on NULL. */
void call_service_close(struct call_service *service);
