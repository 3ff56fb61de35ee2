#include <stdio.h>

#include "cli/options.h"

void print_help(struct arena *arena)
{
	puts("usage: pcount [options] [--] command [args...]\n"
	     "       pcount [options] -a | -p PID | -t TID | -G CGROUP  [--for TIME]\n"
	     "       pcount --list [PATTERN] | --list-groups [PATTERN] | --topology | --doctor\n"
	     "       pcount --from RUN.json... [output options]\n\n"
	     "Counts hardware and software events, and reports totals, rates and statistics.");
	for (size_t i = 0; i < option_count; i++) {
		const struct option_row *row = &option_table[i];
		const struct strings words = option_spellings(arena, row);
		const char *usage = arena_format(arena, "%s %s", strings_join(arena, &words, ", "),
		                                 row->argument ? row->argument : "");

		if (row->heading)
			printf("\n%s:\n", row->heading);
		printf("  %-28s %s\n", usage, row->help);
	}
	puts("\nTIME is a number with us, ms, s, m or h. File names expand %r (rank), %h (host),\n"
	     "%p (pid) and %j (job). The exit status is the command's, or 125 if pcount fails.\n\n"
	     "  pcount -e cycles,instructions ./app\n"
	     "  pcount -g 0 -Stats 2 ./app\n\n"
	     "The manual: pcount(1), pcount-events(5), pcount-formats(5), libpcount(3).");
}
