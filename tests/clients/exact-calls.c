/*
 * usage: exact-calls regions|counters
 * Makes the library's calls from assembly, with one instruction for each argument and no others.
 * A count between two calls is then the number of arguments of the second. For x86-64 only.
 */
#include <err.h>
#include <inttypes.h>
#include <pcount/compat/papi.h>
#include <stdio.h>
#include <string.h>

#ifdef __x86_64__

/* These are written as functions, since a call in inline assembly would misalign the stack. */
#define FUNCTION(name, body)                                                                  \
	void name(void *first, void *second);                                                 \
	__asm__(".pushsection .text\n" #name ": push %rbx; push %rbp; push %rax\n"            \
	        "mov %rdi, %rbx; mov %rsi, %rbp\n" body "pop %rax; pop %rbp; pop %rbx; ret\n" \
	        ".popsection")
#define FIRST(function) "mov %rbx, %rdi; call pcount_" #function "\n"
#define SECOND(function) "mov %rbp, %rdi; call pcount_" #function "\n"
#define BOTH(function) "mov %rbp, %rsi\n" FIRST(function)

/* clang-format off */
FUNCTION(empty_region, FIRST(region_begin) FIRST(region_end));
FUNCTION(empty_likwid_region, FIRST(likwid_markerStartRegion) FIRST(likwid_markerStopRegion));
FUNCTION(empty_papi_region, FIRST(PAPI_hl_region_begin) FIRST(PAPI_hl_region_end));
FUNCTION(nested_regions, FIRST(region_begin) SECOND(region_begin) SECOND(region_end)
                         SECOND(region_reset) FIRST(region_checkpoint) FIRST(region_end));
FUNCTION(start_and_stop, FIRST(start) FIRST(stop));
FUNCTION(reset_and_read, FIRST(start) FIRST(reset) "mov $1, %edx\n" BOTH(read) FIRST(stop));
FUNCTION(papi_start_and_stop, FIRST(PAPI_start) BOTH(PAPI_stop));
/* clang-format on */

static void mark_regions(void)
{
	for (int i = 0; i < 10; i++) {
		empty_region((char[]){"empty"}, NULL);
		empty_likwid_region((char[]){"likwid"}, NULL);
		empty_papi_region((char[]){"papi"}, NULL);
		nested_regions((char[]){"outer"}, (char[]){"inner"});
	}
}

static void print_count(const char *label, struct pcount *counters)
{
	uint64_t count;

	if (pcount_read(counters, &count, 1))
		errx(1, "%s", pcount_error());
	printf("%s %" PRIu64 "\n", label, count);
}

static void read_counters(void)
{
	struct pcount *counters;
	uint64_t count = 0;
	int set = PAPI_NULL;

	if (pcount_open(&counters, "instructions") ||
	    PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
	    PAPI_get_component_info(0)->disabled || PAPI_create_eventset(&set) ||
	    PAPI_add_event(set, PAPI_TOT_INS))
		errx(1, "%s", pcount_error());
	start_and_stop(counters, NULL);
	print_count("start-stop", counters);
	start_and_stop(counters, NULL);
	print_count("again", counters);
	reset_and_read(counters, &count);
	printf("reset-read %" PRIu64 "\n", count);
	papi_start_and_stop((void *)(intptr_t)set, &count); /* NOLINT: it is passed on as an int */
	printf("papi %" PRIu64 "\n", count);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: exact-calls regions|counters");
	(strcmp(argv[1], "regions") ? read_counters : mark_regions)();
	return 0;
}

#else

int main(void)
{
	errx(2, "this needs x86-64");
}

#endif
