#include "collect/profile/sample_log.h"

enum { MOST_ENTRIES = 1 << 16 };

struct sample_log sample_log_make(struct arena *arena, size_t width)
{
	return (struct sample_log){.arena = arena,
	                           .width = width,
	                           .least_weights = ARENA_NEW(arena, double, width),
	                           .random = 1};
}

/* A light entry stays with a chance of its weight over the least weight. */
static bool stays(struct sample_log *log, struct log_entry *entry)
{
	const double least = log->least_weights[entry->count];

	if (entry->weight >= least)
		return true;
	log->random = hash_step(log->random, 1);
	if ((double)(log->random >> 11) * 0x1p-53 * least >= entry->weight)
		return false;
	entry->dropped = (1 + entry->dropped) * least / entry->weight - 1;
	entry->weight = least;
	return true;
}

/* Drops half the entries of the count that has most, so that rare events keep all of theirs. */
static void thin(struct sample_log *log)
{
	SCRATCH_ARENA(scratch);
	struct sample_sum *sums = ARENA_NEW(&scratch, struct sample_sum, log->width);
	size_t most = 0, kept = 0;

	for (size_t i = 0; i < log->entry_count; i++) {
		struct sample_sum *sum = &sums[log->entries[i].count];

		/* The geometric mean keeps a few long waits from pushing out all the short ones. */
		sum->weight += log2(log->entries[i].weight);
		if (++sum->samples > sums[most].samples)
			most = log->entries[i].count;
	}
	log->least_weights[most] = 2 * exp2(sums[most].weight / sums[most].samples);
	for (size_t i = 0; i < log->entry_count; i++)
		if (stays(log, &log->entries[i]))
			log->entries[kept++] = log->entries[i];
		else
			log->entries[i].thread->log_entries--;
	log->entry_count = kept;
}

void sample_log_add(struct sample_log *log, struct log_entry entry)
{
	if (log->entry_count == MOST_ENTRIES)
		while (log->entry_count > MOST_ENTRIES - MOST_ENTRIES / 16)
			thin(log);
	if (!(entry.weight > 0) || !stays(log, &entry))
		return;
	if (log->entry_count)
		entry.time_ns = MAX(entry.time_ns, log->entries[log->entry_count - 1].time_ns);
	entry.thread->log_entries++;
	*ARENA_PUSH(log->arena, log->entries, log->entry_count) = entry;
}

static void move_threads(const struct thread_states *threads, struct result *result)
{
	struct profile *profile = result->profile;

	for (size_t i = 0; i < threads->count; i++) {
		struct followed_thread *thread = threads->all[i];
		const double unit = result->on_cpus ? NAN : 1e9;

		if (!thread->log_entries)
			continue;
		thread->index = (uint32_t)profile->thread_count;
		*ARENA_PUSH(result->arena, profile->threads, profile->thread_count) =
			(struct profile_thread){thread->ids.thread,
		                                thread->ids.process,
		                                arena_strdup(result->arena, thread->name),
		                                (double)thread->times.ns[THREAD_RUNNING] / unit,
		                                (double)thread->times.ns[THREAD_RUNNABLE] / unit,
		                                (double)thread->times.ns[THREAD_BLOCKED] / unit};
	}
}

void sample_log_move(const struct sample_log *log, const struct thread_states *threads,
                     struct named_tree named, size_t switch_event, struct result *result)
{
	struct profile *profile = result->profile;

	move_threads(threads, result);
	profile->samples = ARENA_NEW(result->arena, struct profile_sample, log->entry_count);
	profile->sample_count = log->entry_count;
	for (size_t i = 0; i < log->entry_count; i++) {
		const struct log_entry *entry = &log->entries[i];
		const bool at_switch =
			entry->count == blocked_index(result) || entry->count == switch_event;

		profile->samples[i] = (struct profile_sample){
			entry->time_ns, round(entry->weight * 1e3) / 1e3, entry->thread->index,
			(at_switch ? named.switch_nodes : named.nodes)[entry->node], entry->count};
	}
	for (size_t i = 0; i < log->width; i++)
		profile->is_thinned |= log->least_weights[i] > 0;
}
