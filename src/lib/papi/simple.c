/* PAPI's calls that need no event set: the rates, and PAPI_start_counters() and its family. */
#include "lib/papi/papi.h"

#include "lib/uncounted.h"

static _Thread_local struct pcount *started;

static _Thread_local struct {
	struct pcount *counters;
	int event; /* the first */
	long long real_ns, cpu_ns;
} rate;

static int start_counters(const int *events, int count)
{
	if (started)
		return papi_fail(PAPI_EISRUN, "");
	if (!events || count < 1 || count > PAPI_SET_EVENTS)
		return papi_fail(PAPI_EINVAL, "");
	TRY(papi_open(&started, events, count, papi_default_domain(), true));
	return papi_outcome(pcount_start(started));
}

static int take_started(long long *values, int count, bool adding)
{
	if (!started)
		return papi_fail(PAPI_ENOTRUN, "");
	if (count < (int)pcount_size(started))
		return papi_fail(PAPI_EINVAL, "");
	return papi_take(started, values, adding, PCOUNT_EXACT);
}

static int read_counters(long long *values, int count)
{
	return take_started(values, count, false);
}

static int accum_counters(long long *values, int count)
{
	return take_started(values, count, true);
}

static int stop_counters(long long *values, int count)
{
	if (!started)
		return papi_fail(PAPI_ENOTRUN, "");
	pcount_stop(started);

	const int code = values ? take_started(values, count, false) : PAPI_OK;

	pcount_close(started);
	started = NULL;
	return code;
}

/* Gets the counts and the times since the last call. A first call starts them, and gets zeros. */
static int next_interval(const int *events, int count, long long *values, float *real_s,
                         float *cpu_s)
{
	const bool is_first = !direct_counts_this_thread(rate.counters) || rate.event != *events;

	if (is_first) {
		if (!PAPI_is_initialized())
			PAPI_library_init(PAPI_VER_CURRENT);
		TRY(papi_open(&rate.counters, events, count, papi_default_domain(), false));
		rate.event = *events;
	}

	const int code = is_first ? papi_outcome(pcount_start(rate.counters))
	                          : papi_take(rate.counters, values, false, PCOUNT_EXACT);
	const long long real_ns = PAPI_get_real_nsec(), cpu_ns = PAPI_get_virt_nsec();

	*real_s = is_first ? 0 : (float)(real_ns - rate.real_ns) / NS_PER_S;
	*cpu_s = is_first ? 0 : (float)(cpu_ns - rate.cpu_ns) / NS_PER_S;
	rate.real_ns = real_ns;
	rate.cpu_ns = cpu_ns;
	return code;
}

static int ipc_rate(float *real_s, float *cpu_s, long long *instructions, float *ipc)
{
	static const int events[] = {PAPI_TOT_INS, PAPI_TOT_CYC};
	long long values[LENGTH(events)] = {0};

	if (!real_s || !cpu_s || !instructions || !ipc)
		return papi_fail(PAPI_EINVAL, "");
	TRY(next_interval(events, LENGTH(events), values, real_s, cpu_s));
	*instructions = values[0];
	*ipc = values[1] ? (float)values[0] / (float)values[1] : 0;
	return PAPI_OK;
}

static int next_rate(int event, float *real_s, float *cpu_s, long long *count,
                     float *millions_per_s)
{
	if (!real_s || !cpu_s || !count || !millions_per_s)
		return papi_fail(PAPI_EINVAL, "");
	*count = 0;
	TRY(next_interval(&event, 1, count, real_s, cpu_s));
	*millions_per_s = *cpu_s > 0 ? (float)*count / *cpu_s / 1e6F : 0;
	return PAPI_OK;
}

static int flops_rate(int event, float *real_s, float *cpu_s, long long *count,
                      float *millions_per_s)
{
	if (event != PAPI_FP_OPS && event != PAPI_SP_OPS && event != PAPI_DP_OPS)
		return papi_fail(PAPI_ENOEVNT, "expected PAPI_FP_OPS, PAPI_SP_OPS or PAPI_DP_OPS");
	return next_rate(event, real_s, cpu_s, count, millions_per_s);
}

static int flips_rate(int event, float *real_s, float *cpu_s, long long *count,
                      float *millions_per_s)
{
	if (event != PAPI_FP_INS && event != PAPI_VEC_SP && event != PAPI_VEC_DP)
		return papi_fail(PAPI_ENOEVNT, "expected PAPI_FP_INS, PAPI_VEC_SP or PAPI_VEC_DP");
	return next_rate(event, real_s, cpu_s, count, millions_per_s);
}

int PAPI_rate_stop(void)
{
	const bool was_counting = rate.counters;

	pcount_close(rate.counters);
	rate.counters = NULL;
	return was_counting ? PAPI_OK : PAPI_ENOEVNT;
}

UNCOUNTED_COMPAT(PAPI_start_counters, start_counters);
UNCOUNTED_COMPAT(PAPI_read_counters, read_counters);
UNCOUNTED_COMPAT(PAPI_accum_counters, accum_counters);
UNCOUNTED_COMPAT(PAPI_stop_counters, stop_counters);
UNCOUNTED_COMPAT(PAPI_ipc, ipc_rate);
UNCOUNTED_COMPAT(PAPI_flops_rate, flops_rate);
UNCOUNTED_COMPAT(PAPI_flips_rate, flips_rate);
