/*
 * usage: compat-results
 * Prints what LIKWID's and PAPI's calls on regions return, when they are in order and when not.
 */
#include <pcount/compat/likwid.h>
#include <pcount/compat/papi.h>
#include <stdio.h>

static void show(int result)
{
	printf(" %d", result);
}

int main(void)
{
	printf("likwid");
	show(likwid_markerRegisterRegion("l"));
	show(likwid_markerStopRegion("l"));
	show(likwid_markerStartRegion("l"));
	show(likwid_markerResetRegion("l"));
	show(likwid_markerStopRegion("l"));
	show(likwid_markerResetRegion("l"));
	show(likwid_markerResetRegion("unknown"));
	printf("\npapi");
	show(PAPI_hl_region_end("p"));
	show(PAPI_hl_read("p"));
	show(PAPI_hl_stop());
	show(PAPI_hl_region_begin("p"));
	show(PAPI_hl_read("unknown"));
	show(PAPI_hl_region_end("p"));
	show(PAPI_hl_region_end("p"));
	show(PAPI_hl_stop());
	printf("\nstrerror");
	show(!PAPI_strerror(-999));
	show(!PAPI_strerror(1));
	show(!PAPI_strerror(PAPI_EBUF));
	printf("\n");
	return 0;
}
