/*
 * Unwinds the samples of --profile as they come, and adds each to its call stack. No sample is
 * kept. Functions get their names only at the end, when the stacks move into the result.
 */
#pragma once

#include "analysis/profile.h"
#include "collect/profile/thread_states.h"
#include "collect/target.h"
#include "symbol/processes.h"

/* An open event that takes samples. */
struct sampler {
	uint64_t id;     /* PERF_SAMPLE_ID */
	size_t event;    /* its column; NO_INDEX if it has none */
	double weight;   /* of its term in that event */
	uint64_t period; /* 0 if the kernel adapts it, and puts it into each sample */
	bool at_switch;  /* it samples threads as they leave their CPUs */
};

/* Records of these types come from pcount itself. */
enum { RECORD_COUNTING_ON = 0x10000, RECORD_COUNTING_OFF, RECORD_BLOCKED_STACK };

struct stack_samples {
	struct arena arena;
	size_t event_count;
	size_t switch_event;      /* the one that is sampled at switches, or NO_INDEX */
	struct sampler *samplers; /* in order of id */
	size_t sampler_count;
	struct processes *processes;
	struct thread_states threads;
	struct stack_tree stacks; /* each count of a profile's stack is a struct sample_sum here */
	const struct function **functions; /* by their numbers in that tree */
	size_t function_count;
	uint64_t samples, truncated;
	const struct function *frames[DEEPEST_STACK - 1]; /* of the stack being unwound */
};

/* Asks for what a sample must hold. The period or frequency must be set already. */
void stack_samples_prepare(struct perf_event_attr *attr, bool at_switch);

/* `kallsyms` is for processes_new(). */
void stack_samples_init(struct stack_samples *all, size_t event_count, struct kallsyms *kallsyms);
/* Reads from /proc what ran before the events were opened, since no records tell of that. */
void stack_samples_attach(struct stack_samples *all, const struct target *target,
                          const struct sites *sites);
/* Queues the stack of a thread that is already blocked, and so has no sample at its switch. */
void stack_samples_queue_blocked(struct record_queue *queue, pid_t thread);
/* Ids rise in the order of opening, so add them in that order, and before any record comes. */
void stack_samples_add_sampler(struct stack_samples *all, struct sampler sampler);
/* Queues a PERF_RECORD_SAMPLE, less the unused part of its stack. Returns its sampler or NULL. */
const struct sampler *stack_samples_queue(const struct stack_samples *all,
                                          struct record_queue *queue,
                                          const struct perf_event_header *header, uint64_t time_ns);
/* Takes any record from the queue. The context is the struct stack_samples. */
record_consumer stack_samples_consume;
/* Moves the stacks into the profile, and closes the files. Returns function_sums.sums. */
const struct sample_sum *stack_samples_name(struct stack_samples *all, struct profile *profile);
/* Safe on a zeroed struct. */
void stack_samples_free(struct stack_samples *all);
