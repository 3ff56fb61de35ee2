/*
 * Unwinds the samples of --profile as they come, on the thread of the record queue. Each goes into
 * the tree of addresses and the log.
 */
#pragma once

#include "collect/profile/record_queue.h"
#include "collect/profile/sample_log.h"
#include "collect/target.h"

/* An open event that takes samples. It is the owner of its samples in the queue. */
struct sampler {
	uint64_t id; /* PERF_SAMPLE_ID */
	int fd;
	size_t event;    /* its column; NO_INDEX if it has none */
	double weight;   /* of its term in that event */
	uint64_t period; /* 0 if the kernel adapts it, and puts it into each sample */
	bool at_switch;  /* it samples threads as they leave their CPUs */
	bool is_standby; /* see samplers.h */
	bool whole_cpu;  /* it also samples threads that are not the target's */
	const struct open_group *group; /* if it is the counter that gives the total; else NULL */
	size_t member;
};

struct stack_samples {
	struct arena arena;
	struct address_tree *tree;
	struct thread_states threads;
	struct sample_log log;
	bool on_cpus;
	uint64_t samples, truncated;
	/* Of the stack being unwound: */
	const struct function *functions[DEEPEST_STACK - 2];
	const struct code_site *sites[DEEPEST_STACK - 2];
};

/* Asks for what a sample must hold. The period or frequency must be set already. */
void stack_samples_prepare(struct perf_event_attr *attr, bool at_switch);
/* A sample's PERF_SAMPLE_ID. */
uint64_t sample_id(const struct record *sample);
/* The size of a sample without the unused part of its stack. */
size_t sample_used_size(const struct sampler *sampler, const struct record *sample);

/* `kallsyms` is for processes_new(). */
void stack_samples_init(struct stack_samples *all, size_t event_count, struct kallsyms *kallsyms);
/* Reads from /proc what ran before the events were opened, since no records tell of that. */
void stack_samples_attach(struct stack_samples *all, const struct target *target,
                          const struct sites *sites);
/* Takes any record from the queue. The context is the struct stack_samples. */
record_consumer stack_samples_consume;
/* Safe on a zeroed struct. */
void stack_samples_free(struct stack_samples *all);
