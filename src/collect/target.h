/* What is counted: the command, running processes or threads, whole CPUs, or a cgroup. */
#pragma once

#include "counter/counters.h"

/* The threads that -C leaves unpinned, numbered in order of starting. The first thread is 0. */
struct skipped_threads {
	uint64_t *numbers;
	size_t count;
};

/* The options that choose the target, as they were typed. */
struct target_options {
	const char *pin; /* -C */
	struct strings skip;
	const char *cpus; /* -c */
	bool all_cpus;
	const char *cgroup;
	struct strings cgroups; /* perf stat's --for-each-cgroup */
	unsigned cache_level;   /* of its --per-cache; 0 for the last */
	struct strings pids, tids;
};

enum target_kind { TARGET_COMMAND, TARGET_TASKS, TARGET_CPUS };

/* A process of -p or a thread of -t. */
struct attached {
	pid_t id;
	bool whole_process;
	int end_fd; /* can be polled for its end; -1 after that */
	struct perf_event_mmap_page *page;
};

struct target {
	enum target_kind kind;
	const char *description;    /* NULL for the command */
	struct cpulist cpus;        /* to count on one by one; may be empty unless TARGET_CPUS */
	struct cpulist socket_cpus; /* under -c, all CPUs of those CPUs' sockets */
	struct cpulist pin;         /* -C */
	struct skipped_threads skipped;
	struct strings cgroups; /* "" stands for everything */
	int *cgroup_fds;        /* one for each, and -1 for everything; NULL until attached */
	unsigned cache_level;
	struct attached *attached;
	size_t attached_count;
};

/* Parses the options. It opens nothing. */
int target_resolve(struct machine *machine, const struct target_options *options,
                   struct target *target);
/* Checks that the target exists and that we may count it. */
int target_attach(struct arena *arena, struct target *target);
/* Where to open counters now. For TARGET_COMMAND, *command is the one thread. */
struct sites target_sites(const struct target *target, struct arena *arena, const pid_t *command);
/* For TARGET_TASKS: whether the attached processes have threads that the sites lack. */
bool target_has_grown(const struct target *target, struct arena *arena, const struct sites *sites);
void target_close(struct target *target);
