/* usage: stolen SECONDS. Spins on the clock, and prints for how many us it was held up. */
#include <stdio.h>
#include <stdlib.h>

#include "sys/clock.h"

/* Shorter gaps are the loop itself; longer ones are other programs, or the hypervisor. */
enum { SHORTEST_GAP_NS = 300, LONGEST_GAP_NS = 500000 };

int main(int argc, char **argv)
{
	uint64_t last = monotonic_ns(), stolen = 0;
	const uint64_t end = last + (uint64_t)(strtod(argv[argc - 1], NULL) * 1e9);

	while (last < end) {
		const uint64_t now = monotonic_ns();

		if (now - last > SHORTEST_GAP_NS && now - last < LONGEST_GAP_NS)
			stolen += now - last;
		last = now;
	}
	printf("%.0f\n", (double)stolen / 1e3);
	return 0;
}
