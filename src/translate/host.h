/* pcount's view of the shared file, for the collectors that read more of it than the totals. */
#pragma once

#include "translate/shared.h"
#include "translate/translator.h"

struct translator {
	struct arena *arena;
	int fd;
	struct shared_header *shared;
	const struct slot *slots;
	size_t slot_count; /* as many as are mapped */

	/* Each switch takes off or adds the counts at that time: of the total, and of each task. */
	bool is_on;
	struct translator_counts switched, *switched_tasks;
	size_t switched_task_count;
};

/* Fails if this CPU cannot run it at that level. */
int write_runtime(int fd, enum cpu_level level);
void *map_shared_file(int fd, uint64_t offset, size_t size) NEVER_NULL;
/* Brings `slots` up to date. */
void map_new_slots(struct translator *self);
/* Every task so far, alive or not, in the order of their starts. Returns how many there are. */
size_t translator_tasks(struct translator *self, struct task_record **tasks);
struct strings translator_arguments(const struct translator *self, const struct task_record *task);
