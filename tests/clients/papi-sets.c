/*
 * usage: papi-sets faults|instructions|regions|loops|cost
 * The first two check PAPI's event sets against known counts. The next two mark a region "r" and
 * read it midway. `cost` prints the nanoseconds of a read, which in the guest are instructions.
 */
#include <pcount/compat/papi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>

#include "clients/tick.h"

#define EXPECT(value, wanted) expect(__LINE__, value, wanted, wanted)
#define EXPECT_BETWEEN(value, low, high) expect(__LINE__, value, low, high)
#define OK(call) EXPECT(call, PAPI_OK)

static int set = PAPI_NULL;
static long long values[16];

static void expect(int line, long long value, long long low, long long high)
{
	if (value < low || value > high)
		errx(1, "line %d: got %lld; the last error was: %s", line, value, pcount_error());
}

/* The first use of a call may fault in its code, so the counts have some slack. */
static void *count_faults(void *unused)
{
	OK(PAPI_start(set));
	touch_pages(100);
	OK(PAPI_stop(set, values));
	EXPECT_BETWEEN(values[0], 100, 105);
	return unused;
}

static void check_refusals(void)
{
	int other = 0;

	EXPECT(PAPI_create_eventset(&other), PAPI_EINVAL);
	EXPECT(PAPI_read(PAPI_NULL, values), PAPI_ENOEVST);
	EXPECT(PAPI_get_event_component(0), PAPI_ENOEVNT);
	EXPECT(PAPI_stop(set, values), PAPI_ENOTRUN);
	EXPECT(PAPI_add_named_event(set, "no-such-event"), PAPI_ENOEVNT);
	EXPECT(PAPI_add_named_event(set, "major-faults,minor-faults"), PAPI_ENOEVNT);
	EXPECT(PAPI_add_named_event(set, "task-clock"), PAPI_ECNFLCT);
	EXPECT(PAPI_add_event(set, PAPI_CA_SNP), PAPI_ENOEVNT);
	EXPECT(PAPI_remove_event(set, PAPI_TOT_INS), PAPI_EINVAL);
	EXPECT(PAPI_destroy_eventset(&set), PAPI_EINVAL);
	EXPECT(PAPI_num_events(set), 2);
	OK(PAPI_start(set));
	EXPECT(PAPI_start(set), PAPI_EISRUN);
	EXPECT(PAPI_add_named_event(set, "major-faults"), PAPI_EISRUN);
	EXPECT(PAPI_cleanup_eventset(set), PAPI_EISRUN);
	OK(PAPI_stop(set, NULL));
}

static void check_other_tasks(void)
{
	pthread_t thread;
	int status;

	/* The second thread gets the memory of the first, and must not get its counters too. */
	for (int i = 0; i < 2; i++)
		OK(pthread_create(&thread, NULL, count_faults, NULL) || pthread_join(thread, NULL));
	count_faults(NULL);
	if (!fork()) {
		OK(PAPI_start(set));
		touch_pages(1000);
		OK(PAPI_stop(set, values));
		_exit(values[0] < 1000 || values[0] > 1020);
	}
	wait(&status);
	OK(status);
}

static void check_modes_in_names(void)
{
	EXPECT(PAPI_add_named_event(set, "page-faults:u=0:k=0"), PAPI_ENOEVNT);
	OK(PAPI_add_named_event(set, "PERF_COUNT_SW_PAGE_FAULTS_MIN:u=1:k=0"));

	const int code = PAPI_add_named_event(set, "perf::PAGE-FAULTS:k=1");

	count_faults(NULL);
	if (code == PAPI_OK)
		EXPECT_BETWEEN(values[1], 0, 5);
	else
		EXPECT(code, PAPI_EPERM);
	OK(PAPI_cleanup_eventset(set));
}

static void check_faults(void)
{
	char name[PAPI_MAX_STR_LEN];
	int event, count = 1;

	OK(PAPI_add_named_event(set, "perf::PERF_COUNT_SW_PAGE_FAULTS"));
	OK(PAPI_add_named_event(set, "task-clock"));
	OK(PAPI_list_events(set, &event, &count));
	OK(PAPI_event_code_to_name(event, name));
	OK(strcmp(name, "perf::PERF_COUNT_SW_PAGE_FAULTS"));
	EXPECT(PAPI_get_event_component(event), 0);
	EXPECT(PAPI_get_eventset_component(set), 0);
	check_refusals();
	OK(PAPI_start(set));
	touch_pages(50);
	OK(PAPI_read(set, values));
	EXPECT_BETWEEN(values[0], 50, 55);
	touch_pages(50);
	OK(PAPI_accum(set, values));
	EXPECT_BETWEEN(values[0], 150, 160);
	touch_pages(20);
	OK(PAPI_stop(set, values));
	touch_pages(20);
	OK(PAPI_read(set, values));
	EXPECT_BETWEEN(values[0], 20, 25);
	check_other_tasks();
	OK(PAPI_remove_named_event(set, "task-clock"));
	OK(PAPI_cleanup_eventset(set));
	check_modes_in_names();
	OK(PAPI_destroy_eventset(&set));
	EXPECT(set, PAPI_NULL);
}

static long long instructions_of_system_calls(int domain)
{
	OK(PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, set, domain}}));
	OK(PAPI_start(set));
	for (int i = 0; i < 1000; i++)
		getppid();
	OK(PAPI_stop(set, values));
	return values[0];
}

/* The guest has six counters, and each of these names counts instructions. */
static void check_multiplexing(void)
{
	static const char *const names[] = {"r8", "r08", "r008", "r0008", "r00008"};

	for (size_t i = 0; i < 5; i++)
		OK(PAPI_add_named_event(set, names[i]));
	EXPECT(PAPI_add_named_event(set, "r000008"), PAPI_ECNFLCT);
	OK(PAPI_set_multiplex(set));
	OK(PAPI_add_named_event(set, "r000008"));
	OK(PAPI_start(set));
	loop(50000000);
	OK(PAPI_stop(set, values));
	for (size_t i = 0; i < 7; i++)
		EXPECT_BETWEEN(values[i], 98000000, 102000000);
	OK(PAPI_cleanup_eventset(set));
}

static void check_instructions(void)
{
	float real_s, cpu_s, ipc;

	OK(PAPI_add_event(set, PAPI_TOT_INS));
	EXPECT_BETWEEN(instructions_of_system_calls(PAPI_DOM_KERNEL), 50000, 5000000);
	EXPECT_BETWEEN(instructions_of_system_calls(PAPI_DOM_USER), 2000, 20000);
	check_multiplexing();
	OK(PAPI_ipc(&real_s, &cpu_s, values, &ipc));
	EXPECT(values[0], 0);
	for (int i = 0; i < 2; i++) {
		loop(1000000);
		OK(PAPI_ipc(&real_s, &cpu_s, values, &ipc));
		EXPECT_BETWEEN(values[0], 2000000, 2002000);
		EXPECT_BETWEEN((long long)(1000 * ipc), 990, 1010);
		EXPECT_BETWEEN((long long)(1e6 * cpu_s), 1900, 2300);
	}
	OK(PAPI_rate_stop());
}

static void mark_faults(void)
{
	OK(PAPI_hl_read("r"));
	for (int i = 0; i < 2; i++) {
		PAPI_hl_region_begin("r");
		touch_pages(10);
		OK(PAPI_hl_read("r"));
		touch_pages(20);
		OK(PAPI_hl_read("r"));
		touch_pages(40);
		PAPI_hl_region_end("r");
	}
}

static void mark_loops(void)
{
	wait_for_tick();
	PAPI_hl_region_begin("r");
	loop(1000);
	PAPI_hl_read("r");
	loop(1000);
	PAPI_hl_region_end("r");
}

static void print_costs(void)
{
	enum { READS = 10000 };
	struct pcount *counters;
	uint64_t counts[2];

	OK(PAPI_add_events(set, (int[]){PAPI_TOT_CYC, PAPI_TOT_INS}, 2));
	OK(PAPI_start(set));
	OK(pcount_open(&counters, "PAPI_TOT_CYC:u,PAPI_TOT_INS:u") || pcount_start(counters));

	const long long start = PAPI_get_virt_nsec();

	for (int i = 0; i < READS; i++)
		OK(PAPI_read(set, values));

	const long long middle = PAPI_get_virt_nsec();

	for (int i = 0; i < READS; i++)
		OK(pcount_read(counters, counts, 2));
	printf("PAPI_read %lld\npcount_read %lld\n", (middle - start) / READS,
	       (PAPI_get_virt_nsec() - middle) / READS);
	pcount_close(counters);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {{"faults", check_faults},
	             {"instructions", check_instructions},
	             {"regions", mark_faults},
	             {"loops", mark_loops},
	             {"cost", print_costs}};

	touch_pages(0);
	EXPECT(PAPI_create_eventset(&set), PAPI_ENOINIT);
	if (argc == 2 && !strcmp(argv[1], "regions"))
		OK(PAPI_hl_region_begin("initialises") || PAPI_hl_region_end("initialises"));
	else
		EXPECT(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
	OK(PAPI_create_eventset(&set));
	for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run();
			PAPI_shutdown();
			return 0;
		}
	}
	errx(2, "usage: papi-sets faults|instructions|regions|loops|cost");
}
