/* The collector for -m. It gives the markers shared memory, and reads that at the end. */
#include <stdlib.h>

#include "base/version.h"
#include "collect/collector.h"
#include "lib/region_shm.h"

struct markers {
	struct collector collector;
	struct region_shm shm;
};

static void tell_child(struct collector *self)
{
	setenv(MARKERS_VARIABLE, ((struct markers *)self)->shm.address, true);
}

static void finish(struct collector *self)
{
	const struct region_shm *shm = &((struct markers *)self)->shm;
	struct result *result = self->pass->result;

	shm_add_rows(shm, NULL, result);
	if (*shm->memory->other_version)
		NOTE(result, NOTE_OTHER_LIBRARY_VERSION, .cause = PCOUNT_VERSION,
		     .subject = arena_strndup(result->arena, shm->memory->other_version,
		                              VERSION_BYTES));
	else if (!shm->memory->thread_count)
		NOTE(result, NOTE_NO_MARKERS, .cause = MARKERS_VARIABLE);
}

static void close_markers(struct collector *self)
{
	shm_close(&((struct markers *)self)->shm);
}

int markers_add(struct pass *pass, struct region_options options)
{
	struct markers *markers = collector_add(pass, sizeof *markers,
	                                        (struct collector){.prepare_child = tell_child,
	                                                           .finish = finish,
	                                                           .close = close_markers});

	return shm_create(pass->arena, schedule_make(pass->arena, pass->plan, true), options,
	                  &markers->shm);
}
