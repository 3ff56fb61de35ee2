/*
 * Each thread's own counts. The kernel reports an inherited counter when its thread exits; what is
 * left of the total belongs to the threads that the counters were opened on, the roots.
 */
#pragma once

#include "counter/rings.h"
#include "counter/scaler.h"
#include "counter/task_counters.h"
#include "result/result.h"

struct task {
	pid_t id;
	char name[16];
	struct task *leader; /* of its process */
	struct task *root;
	bool has_parent;             /* until then, those two are guesses */
	struct scaled_count *counts; /* once it is done, if they are known */
	bool holds_others;  /* a root whose counts include those of unreported descendants */
	uint64_t unseen_ns; /* for summing a process: the time of threads with no count */
	/* While it lives; freed when it is done: */
	struct arena scratch;
	uint64_t *words; /* its exit reports so far, in the shape of a snapshot */
	size_t reports;
	struct thread_counters
		*thread_counters; /* its own counters, where the kernel sends no reports */
	void *extra;              /* for on_done's owner */
};

struct tasks {
	struct arena *arena;
	const struct counters *counters;
	struct task_counters *all_counters;
	bool descendants; /* are counted too */
	/* If set, called for each task as it exits, and at the end for the others, roots last. */
	void (*on_done)(void *context, struct task *task, uint64_t time_ns);
	void *context;

	struct scaler *scaler;
	struct task **all; /* the roots, one per unit, then the others in order of birth */
	size_t count, root_count;
	void *living; /* a search tree by id */
	struct report *reports;
	size_t report_count;
	size_t *reports_due; /* per unit */
	uint64_t *reported;  /* the sum of the finished tasks' words */
	int *helpers;
	size_t helper_count;
};

/* Makes an inherited counter report at each exit. Kernels before 6.12 refuse it if on_core. */
void tasks_ask_for_exit_record(struct perf_event_attr *attr, bool on_core);
/* For sites.adjust. exit_records says whether the kernel takes that request and honours it. */
void tasks_prepare(const struct member *member, bool exit_records, struct perf_event_attr *attr);
size_t tasks_ring_count(const struct counters *counters, const struct cpulist *online);

/* Set the first four fields before. Adds the rings for exits. */
int tasks_open(struct tasks *tasks, const struct sites *sites, struct rings *rings);
/* Adds the rings for births and names. They come last, so that no exit is seen before its birth. */
int tasks_follow_births(struct tasks *tasks, const struct sites *sites,
                        const struct cpulist *online, struct rings *rings);
/* The living task of that id; a new one if there is none. */
struct task *tasks_find(struct tasks *tasks, pid_t id);
/* Call after the last drain, with a snapshot taken before it. */
void tasks_finish(struct tasks *tasks, const uint64_t *snapshot, uint64_t time_ns);
void tasks_close(struct tasks *tasks);
