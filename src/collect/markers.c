#include "collect/markers.h"

#include <stdlib.h>

#include "base/version.h"
#include "lib/region_rows.h"

struct markers {
	struct watcher watcher;
	struct counters model;
	struct region_shm shm;
	char *variable;
};

static void tell_child(struct watcher *self)
{
	putenv(((struct markers *)self)->variable);
}

static int finish(struct watcher *self, struct result *result)
{
	const struct markers *markers = (struct markers *)self;
	const struct shm_contents *memory = markers->shm.memory;

	collect_regions(&markers->shm, NULL, result);
	if (*memory->other_version)
		RESULT_NOTE(
			result,
			"the markers of a program with libpcount %.*s were ignored: link it with "
			"this pcount's version, " PCOUNT_VERSION,
			VERSION_BYTES, memory->other_version);
	else if (!memory->thread_count)
		RESULT_NOTE(result, "no markers were reached: -m needs a program that calls "
		                    "pcount_region_begin() and _end(), as pcount's user and "
		                    "with " MARKERS_VARIABLE
		                    " left in its environment; --function needs no markers");
	return 0;
}

static void close_markers(struct watcher *self)
{
	struct markers *markers = (struct markers *)self;

	shm_close(&markers->shm);
	counters_close(&markers->model);
}

int markers_create(const struct watch *watch, struct watcher **watcher)
{
	struct markers *markers = ARENA_NEW(watch->arena, struct markers, 1);
	const struct request *request = watch->request;
	const int outcome =
		shm_create(watch->arena, watch->plan, request->stats_level > 0,
	                   request->breakdown & 1U << ROW_THREAD, &markers->model, &markers->shm);

	if (outcome < 0) {
		close_markers(&markers->watcher);
		return outcome;
	}
	markers->variable =
		arena_format(watch->arena, MARKERS_VARIABLE "=%s", markers->shm.address);
	markers->watcher = (struct watcher){
		.in_child = tell_child, .finish = finish, .close = close_markers, .fd = -1};
	*watcher = &markers->watcher;
	return 0;
}
