/* A record of a ring buffer, with the fields that say when it happened and to which task. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include "base/macros.h"

struct task_ids {
	pid_t process, thread;
};

struct record {
	const struct perf_event_header *header;
	const uint64_t *words; /* what follows the header */
	uint32_t type;
	struct task_ids task;
	struct task_ids parent; /* of PERF_RECORD_FORK */
	const char *name;       /* of PERF_RECORD_COMM */
	bool is_exec;           /* the same, if an exec changed the name */

	/* These come from its ring. */
	uint64_t time_ns;
	const void *owner;
	size_t tag;
};

/* Every record that pcount asks for begins with the task's ids, but for those of throttling. */
static inline struct record record_decode(const struct perf_event_header *header)
{
	struct record record = {header, (const void *)(header + 1), .type = header->type};
	pid_t ids[4] = {0};

	memcpy(&record.task, record.words, sizeof record.task);
	if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT) {
		memcpy(ids, record.words, MIN(sizeof ids, header->size - sizeof *header));
		record.task = (struct task_ids){ids[0], ids[2]};
		record.parent = (struct task_ids){ids[1], ids[3]};
	} else if (record.type == PERF_RECORD_SWITCH_CPU_WIDE) {
		/* It differs only in naming the other task of the switch first. */
		memcpy(&record.task, record.words + 1, sizeof record.task);
		record.type = PERF_RECORD_SWITCH;
	} else if (record.type == PERF_RECORD_COMM) {
		record.name = (const char *)(record.words + 1);
		record.is_exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
	}
	return record;
}
