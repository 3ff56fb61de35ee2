/* Reads and resets a region of known page faults. Prints each read's events, calls and faults. */
#include <inttypes.h>
#include <pcount/compat/likwid.h>
#include <pthread.h>
#include <stdio.h>

#include "workloads/work.h"

struct reading {
	struct pcount_region region;
	struct pcount_count faults;
};

static void fill(size_t pages)
{
	likwid_markerStartRegion("fill");
	touch_pages(pages);
	likwid_markerStopRegion("fill");
}

static void take(struct reading *reading)
{
	pcount_region_read("fill", &reading->region, &reading->faults, 1);
}

static void print(const char *label, const struct reading *reading)
{
	printf("%s %zu %" PRIu64 " %" PRIu64 "\n", label, reading->region.events,
	       reading->region.calls, reading->faults.value);
}

/* The second thread takes over the slot of the first, and must neither see nor drop its calls. */
static void *fill_in_thread(void *reading)
{
	fill(3);
	likwid_markerResetRegion("fill");
	fill(7);
	take(reading);
	return NULL;
}

int main(void)
{
	static const char *const labels[] = {"unknown", "twice",  "reset",
	                                     "again",   "thread", "thread"};
	struct reading readings[6] = {0};
	double faults = 0, seconds;
	int room = 1, calls;

	touch_pages(0);
	take(&readings[0]);
	likwid_markerStartRegion("outer");
	fill(10);
	fill(20);
	take(&readings[1]);
	LIKWID_MARKER_RESET("fill");
	take(&readings[2]);
	fill(5);
	take(&readings[3]);
	likwid_markerStopRegion("outer");
	for (size_t i = 4; i < 6; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, fill_in_thread, &readings[i]) ||
		    pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	}
	for (size_t i = 0; i < 6; i++)
		print(labels[i], &readings[i]);
	LIKWID_MARKER_GET("fill", &room, &faults, &seconds, &calls);
	printf("likwid %d %d %.0f\n", room, calls, faults);
	return likwid_getProcessorId() < 0;
}
