/*
 * Keeps the time, thread and stack of each sample and each wait, in bounded memory. A full log
 * drops light entries at random, and raises the weights of those that stay, so that any part of it
 * still sums to the right count on average.
 */
#pragma once

#include "collect/profile/address_tree.h"
#include "collect/profile/thread_states.h"

struct log_entry {
	uint64_t time_ns;
	double weight;
	struct followed_thread *thread;
	uint32_t node, count; /* as in struct profile_sample */
	double dropped;       /* how many other entries it stands for */
};

struct sample_log {
	struct arena *arena;
	struct log_entry *entries;
	size_t entry_count;
	size_t width; /* the number of counts */
	/* For each count. A lighter entry stays by chance, and then gets this weight. */
	double *least_weights;
	uint64_t random;
};

struct sample_log sample_log_make(struct arena *arena, size_t width);
/* The entries must come in order of time. */
void sample_log_add(struct sample_log *log, struct log_entry entry);
/* Fills in the profile's threads and samples. `switch_event` is as for address_tree_name(). */
void sample_log_move(const struct sample_log *log, const struct thread_states *threads,
                     struct named_tree named, size_t switch_event, struct result *result);
