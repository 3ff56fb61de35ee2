/* usage: papi-style ROUNDS. Prints the instructions of loops, as PAPI's simple calls give them. */
#include <pcount/compat/papi.h>
#include <stdio.h>

#include "workloads/work.h"

static void check(int code)
{
	if (code != PAPI_OK)
		errx(1, "%d: %s", code, PAPI_strerror(code));
}

int main(int argc, char **argv)
{
	const size_t rounds = number_argument(argc, argv, 1, 1);
	int events[] = {PAPI_TOT_CYC, PAPI_TOT_INS};
	long long read[2] = {0}, summed[2] = {0}, last[2] = {0};

	check(PAPI_hl_region_begin("papi"));
	check(PAPI_hl_region_end("papi"));
	printf("counters %d\n", PAPI_num_counters());
	if (PAPI_read_counters(read, 2) != PAPI_ENOTRUN)
		errx(2, "counters that were not started could be read");
	check(PAPI_start_counters(events, 2));
	if (PAPI_start_counters(events, 2) != PAPI_EISRUN)
		errx(2, "counters could be started twice");
	loop(rounds);
	check(PAPI_read_counters(read, 2));
	for (int i = 0; i < 2; i++) {
		loop(rounds);
		check(PAPI_accum_counters(summed, 2));
	}
	loop(3 * rounds);
	check(PAPI_stop_counters(last, 2));
	printf("read %lld\nsummed %lld\nlast %lld\n", read[1], summed[1], last[1]);
	return 0;
}
