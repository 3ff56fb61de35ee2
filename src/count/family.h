/*
 * Counters, and copies of them on later threads, switched and read as one. It does by hand what
 * sites.inherit leaves to the kernel, for kernels that cannot say what each thread counted.
 */
#pragma once

#include "count/counters.h"

struct heir {
	struct counters counters;
	struct heir *next, **link;
};

/* Set `first`, and leave the rest zero. With no heirs, each call is that of its counters. */
struct family {
	struct counters *first;
	struct heir *heirs;
	bool on;
	bool lost_heirs; /* a thread could not be given counters */

	struct arena arena;
	struct plan plan; /* the heirs' refusals must not reach the first's plan */
	uint64_t *retired, *words;
};

/* Gives a thread that has not run yet counters like those of `sites`. NULL if that fails. */
struct heir *family_adopt(struct family *family, struct sites sites, pid_t thread);
/* Closes them, and keeps their counts in the sum. Gives them as a snapshot, until the next call. */
const uint64_t *family_retire(struct family *family, struct heir *heir);

void family_switch(struct family *family, bool on);
void family_end_turn(struct family *family);
void family_next_turn(struct family *family);
int family_read(struct family *family, uint64_t *snapshot);
/* Closes the heirs only. */
void family_close(struct family *family);
