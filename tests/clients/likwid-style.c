/* A region "fill" of 100 page faults, marked the way that LIKWID's users do. */
#include <pcount/compat/likwid-marker.h>

#include "workloads/work.h"

int main(void)
{
	touch_pages(0);
	LIKWID_MARKER_INIT;
	LIKWID_MARKER_THREADINIT;
	LIKWID_MARKER_REGISTER("fill");
	LIKWID_MARKER_START("fill");
	touch_pages(100);
	LIKWID_MARKER_STOP("fill");
	LIKWID_MARKER_CLOSE;
	return 0;
}
