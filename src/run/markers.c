#include "run/markers.h"

int markers_create(const struct watch *watch, struct watcher **watcher)
{
	*watcher = ARENA_NEW(watch->arena, struct watcher, 1);
	(*watcher)->fd = -1;
	return 0;
}
