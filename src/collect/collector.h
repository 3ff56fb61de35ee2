/* Something that follows a run beside its counters: markers, the tracer, per-task records. */
#pragma once

#include <sys/types.h>

#include "counter/plan.h"
#include "run/request.h"

/* Embed it first in the watcher's own struct. Any call may be NULL. In the order of a run: */
struct watcher {
	/* In the child, just before exec. */
	void (*in_child)(struct watcher *self);
	/* The child exists and is held. A failure ends the run before the command starts. */
	int (*attach)(struct watcher *self, pid_t child);
	/* fd is readable. */
	void (*on_ready)(struct watcher *self);
	/* Every status that wait4(-1, __WALL) gives. A failure kills the command. */
	int (*on_wait)(struct watcher *self, pid_t task, int status);
	/* The command has ended and the totals stand; result_derive() comes afterwards. */
	int (*finish)(struct watcher *self, struct result *result);
	/* Always, also after a failure. */
	void (*close)(struct watcher *self);
	int fd; /* -1 if none */
};

/* What a watcher is made from. It lives for one run, in that run's arena. */
struct watch {
	struct arena *arena;
	const struct request *request;
	struct plan *plan;
	const struct cpulist *pin; /* -C's CPUs in order; empty without it */
	/* If set, the tracer follows every task, and calls it for each new one before that runs. */
	void (*on_birth)(void *context, pid_t task);
	void *context;
};
