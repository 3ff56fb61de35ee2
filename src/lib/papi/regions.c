/* PAPI's high-level calls. They are the markers, with PAPI's codes. */
#include "lib/papi/papi.h"

#include "lib/markers/regions.h"
#include "lib/uncounted.h"

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(PAPI_EMISC == -EFAULT, "a marker that fails returns PAPI_EMISC");

static _Thread_local struct {
	uint64_t begins, ends;
	bool is_running;
} this_thread;

static int begin_region(const char *name)
{
	if (!name)
		return PAPI_EINVAL;
	this_thread.begins++;
	this_thread.is_running = true;
	if (process_is_idle() || (!this_recorder && !recorder_start() && process_is_idle()))
		return PAPI_OK;
	return marker_begin(name);
}

/* If nothing is measured, no names are kept, and only an end too many is found. */
static int end_region(const char *name)
{
	if (!name)
		return PAPI_EINVAL;
	if (process_is_idle() ? this_thread.ends == this_thread.begins : marker_end(name) != 0)
		return papi_fail(this_thread.begins ? PAPI_EINVAL : PAPI_EMISC,
		                 "this thread has no such region open");
	this_thread.ends++;
	return PAPI_OK;
}

/* As PAPI does, this ignores a name that is not open once the thread has begun any region. */
static int read_region(const char *name)
{
	const int outcome = pcount_region_checkpoint(name);

	if (!this_thread.begins && (outcome || process_is_idle()))
		return papi_fail(PAPI_EMISC, "this thread has begun no region");
	return outcome == -ENOMEM ? papi_outcome(outcome) : PAPI_OK;
}

int PAPI_hl_stop(void)
{
	const bool was_running = this_thread.is_running;

	this_thread.is_running = false;
	return was_running ? PAPI_OK : papi_fail(PAPI_ENOEVNT, "this thread has begun no region");
}

UNCOUNTED_COMPAT(PAPI_hl_region_begin, begin_region);
UNCOUNTED_COMPAT(PAPI_hl_region_end, end_region);
UNCOUNTED_COMPAT(PAPI_hl_read, read_region);
