/*
 * usage: can-count user|kernel|cpu|hardware|breakpoint
 * Asks the kernel; says ENOENT if that is why not.
 */
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *what = argv[argc - 1];
	const int whole_cpu = !strcmp(what, "cpu");
	struct perf_event_attr attr = {
		.size = sizeof attr,
		.type = strcmp(what, "hardware") ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
		.exclude_kernel = !whole_cpu && strcmp(what, "kernel"),
	};

	if (!strcmp(what, "breakpoint")) {
		attr.type = PERF_TYPE_BREAKPOINT;
		attr.bp_type = HW_BREAKPOINT_W;
		attr.bp_addr = (unsigned long)&attr;
		attr.bp_len = HW_BREAKPOINT_LEN_8;
	}
	if (syscall(SYS_perf_event_open, &attr, whole_cpu ? -1 : 0, whole_cpu ? 0 : -1, -1, 0) >= 0)
		return 0;
	if (errno == ENOENT)
		puts("ENOENT");
	return 1;
}
