/*
 * PAPI's event sets. Each change opens a set's counters again, so an event that cannot be counted
 * is refused when it is added.
 */
#include "lib/papi/papi.h"

#include <stdlib.h>

#include "lib/uncounted.h"

enum { MAX_SETS = 1 << 16 };

struct event_set {
	struct pcount *counters; /* NULL while it has no events */
	int count, domain;
	enum pcount_status allowed; /* estimates are allowed only if it is multiplexed */
	bool is_running;
	int events[PAPI_SET_EVENTS];
};

/* A handle is an index here. Finding a set takes no lock. */
static struct event_set *_Atomic sets[MAX_SETS];
static _Thread_local int last_started = PAPI_NULL;

static struct event_set *set_of(int handle)
{
	return (unsigned)handle < MAX_SETS
	               ? atomic_load_explicit(&sets[handle], memory_order_relaxed)
	               : NULL;
}

ALWAYS_INLINE int find_set(int handle, struct event_set **set)
{
	if ((*set = set_of(handle)))
		return PAPI_OK;
	papi_fail(PAPI_ENOEVST, "");
	return PAPI_ENOEVST;
}

static int find_stopped_set(int handle, struct event_set **set)
{
	TRY(find_set(handle, set));
	return (*set)->is_running ? papi_fail(PAPI_EISRUN, "") : PAPI_OK;
}

ALWAYS_INLINE int find_counters(int handle, struct event_set **set)
{
	TRY(find_set(handle, set));
	return (*set)->counters ? PAPI_OK : papi_fail(PAPI_ENOCMP, "the event set has no events");
}

static int reopen(struct event_set *set)
{
	return papi_open(&set->counters, set->events, set->count, set->domain,
	                 set->allowed == PCOUNT_ESTIMATED);
}

/* Makes `changed` the set's contents if its counters open. */
static int change_set(struct event_set *set, struct event_set *changed)
{
	TRY(reopen(changed));
	*set = *changed;
	return PAPI_OK;
}

int PAPI_create_eventset(int *handle)
{
	TRY(papi_check_init());
	if (!handle || *handle != PAPI_NULL)
		return papi_fail(PAPI_EINVAL, "a new event set's handle must be PAPI_NULL");

	struct event_set *set = calloc(1, sizeof *set);

	if (!set)
		return papi_fail(PAPI_ENOMEM, "");
	set->domain = papi_default_domain();
	for (int i = 0; i < MAX_SETS; i++) {
		struct event_set *none = NULL;

		if (!set_of(i) && atomic_compare_exchange_strong(&sets[i], &none, set)) {
			*handle = i;
			return PAPI_OK; /* NOLINT: the table has the set */
		}
	}
	free(set);
	return papi_fail(PAPI_ENOMEM, "there are 65,536 event sets already");
}

int PAPI_cleanup_eventset(int handle)
{
	struct event_set *set;

	TRY(find_stopped_set(handle, &set));
	pcount_close(set->counters);
	*set = (struct event_set){.domain = papi_default_domain()};
	return PAPI_OK;
}

int PAPI_destroy_eventset(int *handle)
{
	struct event_set *set;

	if (!handle)
		return papi_fail(PAPI_EINVAL, "");
	TRY(find_stopped_set(*handle, &set));
	if (set->count)
		return papi_fail(PAPI_EINVAL, "the event set still has events");
	sets[*handle] = NULL;
	free(set);
	*handle = PAPI_NULL;
	return PAPI_OK;
}

void papi_destroy_sets(void)
{
	for (int i = 0; i < MAX_SETS; i++) {
		struct event_set *set = set_of(i) ? atomic_exchange(&sets[i], NULL) : NULL;

		if (set)
			pcount_close(set->counters);
		free(set);
	}
}

int PAPI_assign_eventset_component(int handle, int component)
{
	struct event_set *set;

	TRY(find_set(handle, &set));
	return papi_check_component(component);
}

/* Returns PAPI_OK, which is also the number of the one component. */
int PAPI_get_eventset_component(int handle)
{
	struct event_set *set;

	return find_set(handle, &set);
}

int PAPI_add_event(int handle, int event)
{
	struct event_set *set;

	TRY(find_stopped_set(handle, &set));
	if (!(event & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK)))
		return papi_fail(PAPI_EINVAL, "that is not the code of an event");
	if (set->count == PAPI_SET_EVENTS)
		return papi_fail(PAPI_ECOUNT, "");

	struct event_set changed = *set;

	changed.events[changed.count++] = event;
	return change_set(set, &changed);
}

int PAPI_remove_event(int handle, int event)
{
	struct event_set *set;

	TRY(find_stopped_set(handle, &set));

	struct event_set changed = *set;

	changed.count = 0;
	for (int i = 0; i < set->count; i++)
		if (set->events[i] != event)
			changed.events[changed.count++] = set->events[i];
	if (changed.count == set->count)
		return papi_fail(PAPI_EINVAL, "the event is not in the set");
	return change_set(set, &changed);
}

int PAPI_add_named_event(int handle, const char *name)
{
	int event = PAPI_NULL;

	TRY(PAPI_event_name_to_code(name, &event));
	return PAPI_add_event(handle, event);
}

int PAPI_remove_named_event(int handle, const char *name)
{
	int event = PAPI_NULL;

	TRY(PAPI_event_name_to_code(name, &event));
	return PAPI_remove_event(handle, event);
}

/* If any but the first fails, this returns the number that succeeded. */
static int for_each_event(int (*change)(int handle, int event), int handle, const int *events,
                          int count)
{
	if (!events || count < 1)
		return papi_fail(PAPI_EINVAL, "");
	for (int i = 0; i < count; i++) {
		const int code = change(handle, events[i]);

		if (code != PAPI_OK)
			return i ? i : code;
	}
	return PAPI_OK;
}

int PAPI_add_events(int handle, const int *events, int count)
{
	return for_each_event(PAPI_add_event, handle, events, count);
}

int PAPI_remove_events(int handle, const int *events, int count)
{
	return for_each_event(PAPI_remove_event, handle, events, count);
}

int PAPI_num_events(int handle)
{
	struct event_set *set;

	TRY(find_set(handle, &set));
	return set->count;
}

int PAPI_list_events(int handle, int *events, int *count)
{
	struct event_set *set;

	if (!count || *count < 0 || (!events && *count))
		return papi_fail(PAPI_EINVAL, "");
	TRY(find_set(handle, &set));
	for (int i = 0; i < MIN(*count, set->count); i++)
		events[i] = set->events[i];
	*count = set->count;
	return PAPI_OK;
}

int PAPI_set_multiplex(int handle)
{
	struct event_set *set;

	TRY(find_stopped_set(handle, &set));
	if (set->allowed == PCOUNT_ESTIMATED)
		return papi_fail(PAPI_EINVAL, "the event set is multiplexed already");
	set->allowed = PCOUNT_ESTIMATED;
	return PAPI_OK;
}

int PAPI_get_multiplex(int handle)
{
	struct event_set *set;

	TRY(find_set(handle, &set));
	return set->allowed == PCOUNT_ESTIMATED;
}

int papi_get_set_domain(int handle, int *domain)
{
	struct event_set *set;

	TRY(find_set(handle, &set));
	*domain = set->domain;
	return PAPI_OK;
}

int papi_change_set_domain(int handle, int domain)
{
	struct event_set *set;

	TRY(find_stopped_set(handle, &set));

	struct event_set changed = *set;

	changed.domain = domain;
	return change_set(set, &changed);
}

int PAPI_state(int handle, int *state)
{
	struct event_set *set;

	if (!state)
		return papi_fail(PAPI_EINVAL, "");
	TRY(find_set(handle, &set));
	*state = (set->is_running ? PAPI_RUNNING : PAPI_STOPPED) |
	         (set->allowed == PCOUNT_ESTIMATED ? PAPI_MULTIPLEXING : 0);
	return PAPI_OK;
}

bool papi_thread_is_counting(void)
{
	const struct event_set *set = set_of(last_started);

	return set && set->is_running && direct_counts_this_thread(set->counters);
}

/* Reopens the counters if another thread filled the set, so that they count this one. */
static int start_set(int handle)
{
	struct event_set *set;

	TRY(find_counters(handle, &set));
	if (set->is_running || papi_thread_is_counting())
		return papi_fail(PAPI_EISRUN, "");
	if (!direct_counts_this_thread(set->counters))
		TRY(reopen(set));
	TRY(papi_outcome(pcount_reset(set->counters)));
	last_started = handle;

	const int outcome = pcount_start(set->counters);

	set->is_running = !outcome;
	return outcome ? papi_outcome(outcome) : PAPI_OK;
}

static int read_set(int handle, long long *values)
{
	struct event_set *set;

	TRY(find_counters(handle, &set));
	if (!values)
		return papi_fail(PAPI_EINVAL, "");

	const int outcome =
		direct_read(set->counters, (uint64_t *)values, PAPI_SET_EVENTS, set->allowed);

	return outcome ? papi_outcome(outcome) : PAPI_OK;
}

static int read_set_and_time(int handle, long long *values, long long *cycles)
{
	if (!cycles)
		return papi_fail(PAPI_EINVAL, "");
	TRY(read_set(handle, values));
	*cycles = PAPI_get_real_cyc();
	return PAPI_OK;
}

int papi_take(struct pcount *counters, long long *values, bool adding, enum pcount_status allowed)
{
	uint64_t counts[PAPI_SET_EVENTS];

	if (!values)
		return papi_fail(PAPI_EINVAL, "");

	const int outcome = direct_read(counters, counts, LENGTH(counts), allowed);

	if (outcome && outcome != -ENODATA)
		return papi_outcome(outcome);
	for (size_t i = 0; i < pcount_size(counters); i++)
		values[i] = (long long)counts[i] + (adding ? values[i] : 0);
	TRY(papi_outcome(pcount_reset(counters)));
	return papi_outcome(outcome);
}

static int accumulate_set(int handle, long long *values)
{
	struct event_set *set;

	TRY(find_counters(handle, &set));
	return papi_take(set->counters, values, true, set->allowed);
}

static int reset_set(int handle)
{
	struct event_set *set;

	TRY(find_counters(handle, &set));
	return papi_outcome(pcount_reset(set->counters));
}

static int stop_set(int handle, long long *values)
{
	struct event_set *set;

	TRY(find_counters(handle, &set));
	if (!set->is_running)
		return papi_fail(PAPI_ENOTRUN, "");

	const int outcome = pcount_stop(set->counters);

	set->is_running = false;
	if (last_started == handle)
		last_started = PAPI_NULL;
	TRY(papi_outcome(outcome));
	return values ? read_set(handle, values) : PAPI_OK;
}

UNCOUNTED_COMPAT(PAPI_start, start_set);
UNCOUNTED_COMPAT(PAPI_read, read_set);
UNCOUNTED_COMPAT(PAPI_read_ts, read_set_and_time);
UNCOUNTED_COMPAT(PAPI_accum, accumulate_set);
UNCOUNTED_COMPAT(PAPI_reset, reset_set);
UNCOUNTED_COMPAT(PAPI_stop, stop_set);
