/* What PAPI's calls tell of the machine: its CPUs and caches, the one component, and the clocks. */
#include "lib/papi/papi.h"

#include <pthread.h>
#include <stdio.h>

#include "base/version.h"
#include "lib/guard.h"
#include "machine/parts.h"
#include "machine/topology.h"

enum { KIB = 1024 };

static PAPI_hw_info_t hardware;
static bool has_hardware;
static double cycles_per_ns = 1; /* stays so if the clock rate is unknown */

static PAPI_component_info_t cpu_component = {
	.name = "perf_event",
	.short_name = "perf",
	.description = "Linux perf_event counters, through libpcount",
	.version = PCOUNT_VERSION,
	.num_mpx_cntrs = PAPI_SET_EVENTS,
	.default_domain = PAPI_DOM_USER,
	.available_domains = PAPI_DOM_USER,
	.default_granularity = PAPI_GRN_THR,
	.available_granularities = PAPI_GRN_THR,
};

static void read_machine(int (*read)(void *machine))
{
	SCRATCH_ARENA(arena);

	guarded(read, &(struct machine){.arena = &arena, .root = LIVE_ROOT});
}

static void describe_processor(const struct cpu_identity *cpu)
{
	hardware.vendor = !strcmp(cpu->vendor, "GenuineIntel")   ? PAPI_VENDOR_INTEL
	                  : !strcmp(cpu->vendor, "AuthenticAMD") ? PAPI_VENDOR_AMD
	                  : cpu->midr                            ? PAPI_VENDOR_ARM
	                                                         : PAPI_VENDOR_UNKNOWN;
	snprintf(hardware.vendor_string, PAPI_MAX_STR_LEN, "%s", cpu->midr ? "ARM" : cpu->vendor);
	snprintf(hardware.model_string, PAPI_MAX_STR_LEN, "%s", cpu->name);
	hardware.cpuid_family = (int)cpu->family;
	hardware.cpuid_model = hardware.model =
		(int)(cpu->midr ? MIDR_PART(cpu->midr) : cpu->model);
	hardware.cpuid_stepping = (int)cpu->stepping;
	hardware.revision = (float)cpu->stepping;
	hardware.mhz = (float)cpu->mhz;
	hardware.cpu_min_mhz = hardware.cpu_max_mhz = hardware.clock_mhz = (int)cpu->mhz;
}

static void add_cache(PAPI_mh_info_t *hierarchy, const struct cache_kind *kind)
{
	const int level = kind->name[1] - '0';

	if (level < 1 || level > PAPI_MAX_MEM_HIERARCHY_LEVELS)
		return;

	PAPI_mh_cache_info_t *cache = hierarchy->level[level - 1].cache;
	const PAPI_mh_cache_info_t *last = cache + PAPI_MH_MAX_LEVELS - 1;

	while (cache->type != PAPI_MH_TYPE_EMPTY && cache < last)
		cache++;
	*cache = (PAPI_mh_cache_info_t){
		.type = kind->name[2] == 'd'   ? PAPI_MH_TYPE_DATA
	                : kind->name[2] == 'i' ? PAPI_MH_TYPE_INST
	                                       : PAPI_MH_TYPE_UNIFIED,
		.size = (int)MIN(kind->kib * KIB, INT_MAX),
		.line_size = (int)kind->line_bytes,
		.num_lines = kind->line_bytes ? (int)(kind->kib * KIB / kind->line_bytes) : 0,
		.associativity = (int)kind->ways,
	};
	hierarchy->levels = MAX(hierarchy->levels, level);
}

static int domain_count(struct machine *machine, enum level level)
{
	return (int)MAX(machine_division(machine, level)->count, 1);
}

static int read_hardware(void *machine)
{
	const struct cache_kinds caches = machine_caches(machine);
	const int cores = domain_count(machine, LEVEL_CORE);

	describe_processor(machine_identity(machine));
	hardware.totalcpus = (int)machine_online(machine)->count;
	hardware.sockets = domain_count(machine, LEVEL_SOCKET);
	hardware.nnodes = domain_count(machine, LEVEL_MEMORY);
	hardware.ncpu = hardware.totalcpus / hardware.nnodes;
	hardware.cores = cores / hardware.sockets;
	hardware.threads = (hardware.totalcpus + cores - 1) / cores;
	for (size_t i = 0; i < caches.count; i++)
		add_cache(&hardware.mem_hierarchy, &caches.items[i]);
	has_hardware = true;
	return 0;
}

static void find_hardware(void)
{
	read_machine(read_hardware);
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_hardware);
	return has_hardware ? &hardware : NULL;
}

static bool can_count(unsigned modes)
{
	struct pcount *counters;
	const int outcome = direct_open(&counters, "page-faults", modes);

	pcount_close(counters);
	return !outcome;
}

static void probe_component(void)
{
	cpu_component.num_cntrs = pcount_hardware_counters();
	if (thread_is_translated())
		return;
	if (can_count(MODE_USER | MODE_KERNEL)) {
		cpu_component.available_domains |= PAPI_DOM_KERNEL;
	} else if (!can_count(MODE_USER)) {
		cpu_component.disabled = PAPI_EPERM;
		snprintf(cpu_component.disabled_reason, PAPI_HUGE_STR_LEN, "%s", error_message());
	}
}

const PAPI_component_info_t *PAPI_get_component_info(int component)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, probe_component);
	return component ? NULL : &cpu_component;
}

int PAPI_get_component_index(const char *name)
{
	return same_text(name, cpu_component.name) ? 0 : papi_fail(PAPI_ENOCMP, "");
}

int PAPI_num_components(void)
{
	return 1;
}

int PAPI_num_cmp_hwctrs(int component)
{
	TRY(papi_check_component(component));
	return PAPI_get_component_info(component)->num_cntrs;
}

int PAPI_num_hwctrs(void)
{
	return PAPI_num_cmp_hwctrs(0);
}

int PAPI_num_counters(void)
{
	return PAPI_num_cmp_hwctrs(0);
}

static int read_clock_rate(void *machine)
{
	const double mhz = machine_identity(machine)->mhz;

	if (mhz > 0)
		cycles_per_ns = mhz / 1000;
	return 0;
}

static void find_clock_rate(void)
{
	read_machine(read_clock_rate);
}

static long long clock_cycles(clockid_t clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_clock_rate);
	return (long long)((long double)clock_ns(clock) * cycles_per_ns);
}

long long PAPI_get_real_nsec(void)
{
	return (long long)monotonic_ns();
}

long long PAPI_get_real_usec(void)
{
	return (long long)(monotonic_ns() / NS_PER_US);
}

long long PAPI_get_real_cyc(void)
{
	return clock_cycles(CLOCK_MONOTONIC);
}

long long PAPI_get_virt_nsec(void)
{
	return (long long)thread_cpu_ns();
}

long long PAPI_get_virt_usec(void)
{
	return (long long)(thread_cpu_ns() / NS_PER_US);
}

long long PAPI_get_virt_cyc(void)
{
	return clock_cycles(CLOCK_THREAD_CPUTIME_ID);
}
