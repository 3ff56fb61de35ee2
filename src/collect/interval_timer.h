/* Reads the counters on absolute deadlines, from -D to --for, and hands on the intervals. */
#pragma once

#include "counter/scaler.h"
#include "counter/task_counters.h"
#include "run/request.h"

enum phase { PHASE_WAITING, PHASE_COUNTING, PHASE_OVER };

/* Set the first six; timer is -1. */
struct sampler {
	const struct request *request;
	struct task_counters *all_counters;
	struct scaler *scaler;
	struct tally *tally; /* NULL under --every: only the last snapshot is wanted */
	uint64_t *snapshot;
	uint64_t *second; /* room to confirm a snapshot in, if sampler_must_confirm(); else NULL */

	int timer; /* readable when sampler_wake() is due */
	enum phase phase;
	uint64_t begin_ns, last_ns;
	uint64_t ticks, turn_ticks, missed;
	bool read_failed;
};

/* Before Linux 5.13, a read that meets an exiting child can have that child's counts twice. */
bool sampler_must_confirm(const struct sites *sites, const char *release);
/* Starts the counters unless -D delays them. Those that wait for exec start there. */
int sampler_open(struct sampler *sampler);
/* Time counts from origin_ns: the command's start, or else begin_ns. */
void sampler_start(struct sampler *sampler, uint64_t origin_ns);
void sampler_wake(struct sampler *sampler);
/* Takes the last interval, up to end_ns, if counting is under way. */
void sampler_stop(struct sampler *sampler, uint64_t end_ns, bool tasks_are_left);
void sampler_close(struct sampler *sampler);
