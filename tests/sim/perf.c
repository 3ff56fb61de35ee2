/*
 * A model of the kernel's PMU drivers, linked in place of src/sys/perf.c. The PMUs are those of the
 * sysroot SIM_ROOT. Whatever is counted runs for one second, and at 1000 events a second:
 *   SIM_COUNTERS=N       general counters of each PMU (4)
 *   SIM_WATCHDOG=1       a watchdog holds one of the core's
 *   SIM_DEAD=1           the core's counters run but never move
 *   SIM_CPUS=.9,0,.1,0   the share of a task's second on each CPU (all on the first)
 *   SIM_RATES=0xc0=5,... other rates, by config
 *   SIM_LACKS=PMU        that core PMU has no cache events
 *   SIM_TWICE=N          the first N reads of a group have its counts twice
 *   SIM_SKEW=NS          software keeps time apart from the core's counters, and gains that much
 */
#include "sys/perf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "machine/cpulist.h"
#include "sys/files.h"

#define DEVICES "/sys/bus/event_source/devices"

enum {
	FIRST_FD = 1 << 20,
	SLOTS = 0x400,
	FIRST_TOPDOWN = 0x8000,
	LAST_TOPDOWN = 0x8700,
	AMD_FLOPS = 0x03
};

struct device {
	const char *name;
	uint32_t type;
	bool core, shared, has_slots, is_amd;
	struct cpulist cpus;
};

struct counter {
	struct perf_event_attr attr;
	const struct device *device; /* NULL for software */
	pid_t pid;
	int cpu;
	size_t leader;
	bool open, started;
	unsigned long reads;
};

static struct arena arena;
static struct device *devices;
static struct counter *counters;
static size_t device_count, counter_count;

static const char *setting(const char *name, const char *otherwise)
{
	return getenv(name) ? getenv(name) : otherwise;
}

static char *device_file(const char *name, const char *file)
{
	return sys_read(&arena, setting("SIM_ROOT", "/nowhere"), DEVICES "/%s/%s", name, file);
}

__attribute__((constructor)) static void find_devices(void)
{
	const struct strings names = sys_list(&arena, setting("SIM_ROOT", "/nowhere"), DEVICES);

	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *cpus = device_file(name, "cpus");
		const char *mask = device_file(name, "cpumask"),
			   *format = device_file(name, "format/event");
		struct device *device = ARENA_PUSH(&arena, devices, device_count);

		*device = (struct device){
			.name = name,
			.type = (uint32_t)strtoul(device_file(name, "type"), NULL, 10),
			.core = cpus || !strcmp(name, "cpu"),
			.shared = mask,
			.has_slots = device_file(name, "events/slots"),
			.is_amd = !mask && format && strstr(format, "32-35"),
		};
		cpulist_parse(&arena, cpus ? cpus : "", &device->cpus);
	}
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static uint64_t config_of(const struct perf_event_attr *attr)
{
	return is_generic(attr) ? (uint32_t)attr->config : attr->config;
}

/* A generic or raw event that names no PMU goes to the first core PMU, and counts only there. */
static const struct device *find_device(const struct perf_event_attr *attr)
{
	const uint64_t named = is_generic(attr) ? attr->config >> 32 : attr->type;
	const uint64_t type = named ? named : PERF_TYPE_RAW;
	const struct device *first_core = NULL;

	for (size_t i = device_count; i--;) {
		if (devices[i].type == type)
			return &devices[i];
		if (devices[i].core)
			first_core = &devices[i];
	}
	return type == PERF_TYPE_RAW ? first_core : NULL;
}

static bool is_topdown(const struct counter *counter)
{
	const uint64_t config = counter->attr.config;

	return counter->device && counter->device->has_slots && !is_generic(&counter->attr) &&
	       config >= FIRST_TOPDOWN && config <= LAST_TOPDOWN && !(config & 0xff);
}

static unsigned width(const struct counter *counter)
{
	const struct device *device = counter->device;

	if (!device || !(device->core || device->shared) || is_topdown(counter) ||
	    (device->has_slots && counter->attr.config == SLOTS))
		return 0;
	return device->is_amd && !is_generic(&counter->attr) &&
	                       (counter->attr.config & 0xf000000ff) == AMD_FLOPS
	               ? 2
	               : 1;
}

/* The group's PMU, and how many of its counters the group takes. */
static const struct device *group_device(size_t leader, unsigned *taken)
{
	const struct device *device = NULL;

	*taken = 0;
	for (size_t i = leader; i < counter_count; i++) {
		if (!counters[i].open || counters[i].leader != leader)
			continue;
		*taken += width(&counters[i]);
		if (counters[i].device && (counters[i].device->core || counters[i].device->shared))
			device = counters[i].device;
	}
	return device;
}

static unsigned general_counters(void)
{
	return (unsigned)strtoul(setting("SIM_COUNTERS", "4"), NULL, 10);
}

static int check(const struct counter *counter)
{
	const struct perf_event_attr *attr = &counter->attr;
	const struct device *device = counter->device;
	const struct counter *leader = &counters[counter->leader];
	unsigned taken;
	const struct device *others = group_device(counter->leader, &taken);

	if (leader->pid != counter->pid || leader->cpu != counter->cpu ||
	    (attr->pinned && leader != counter))
		return -EINVAL;
	if (!device)
		return attr->type == PERF_TYPE_SOFTWARE ? 0 : -ENOENT;
	if (!device->core && (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	                      attr->exclude_guest || attr->exclude_host))
		return -EINVAL;
	if (device->cpus.count && counter->cpu >= 0 && !cpulist_has(&device->cpus, counter->cpu))
		return -ENOENT;
	if (attr->type == PERF_TYPE_HW_CACHE && !strcmp(device->name, setting("SIM_LACKS", "")))
		return -ENOENT;
	if ((device->shared && counter->cpu < 0) ||
	    (is_topdown(counter) && leader->attr.config != SLOTS))
		return -EINVAL;
	if (others && others != device && (device->core || device->shared))
		return -EINVAL;
	return taken + width(counter) > general_counters() ? -EINVAL : 0;
}

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
              unsigned long flags)
{
	const size_t index = counter_count;
	struct counter *counter = ARENA_PUSH(&arena, counters, counter_count);

	(void)flags;
	*counter = (struct counter){
		.attr = *attr,
		.device = attr->type == PERF_TYPE_SOFTWARE ? NULL : find_device(attr),
		.pid = pid,
		.cpu = cpu,
		.leader = leader < 0 ? index : (size_t)(leader - FIRST_FD),
		.started = !attr->disabled || attr->enable_on_exec,
	};

	const int error = check(counter);

	counter->open = !error;
	return error ? error : FIRST_FD + (int)index;
}

/* The part of the second in which the counter's task is where the group can run. */
static double share_of_place(const struct counter *leader, const struct device *device)
{
	const struct strings shares = strings_split(&arena, setting("SIM_CPUS", "1"), ',');
	double share = 0;

	if (leader->pid <= 0)
		return 1;
	for (int cpu = 0; cpu < (int)shares.count; cpu++)
		if ((leader->cpu < 0 || leader->cpu == cpu) &&
		    (!device || !device->cpus.count || cpulist_has(&device->cpus, cpu)))
			share += strtod(shares.items[cpu], NULL);
	return share;
}

static double share_of_counters(const struct counter *leader, const struct device *device,
                                unsigned taken)
{
	const unsigned available =
		general_counters() - (device && device->core && getenv("SIM_WATCHDOG"));
	unsigned pinned = 0, wanted = 0, groups = 0, other;

	if (!device || taken > available)
		return !device;
	for (size_t i = 0; !leader->attr.pinned && i < counter_count; i++) {
		if (!counters[i].open || counters[i].leader != i || !counters[i].started ||
		    counters[i].pid != leader->pid || counters[i].cpu != leader->cpu ||
		    group_device(i, &other) != device)
			continue;
		wanted += other;
		if (counters[i].attr.pinned)
			pinned += other;
		else
			groups++;
	}
	if (pinned + taken > available)
		return 0;
	return wanted > available ? 1.0 / groups : 1;
}

static uint64_t count_of(const struct counter *counter, double seconds)
{
	const struct strings rates = strings_split(&arena, setting("SIM_RATES", ""), ',');
	double rate = 1000;

	if (!counter->device)
		rate = counter->attr.config <= PERF_COUNT_SW_TASK_CLOCK ? 1e9 : 1000;
	else if (counter->device->core && getenv("SIM_DEAD"))
		return 0;
	for (size_t i = 0; counter->device && i < rates.count; i++) {
		char *equals;

		if (strtoull(rates.items[i], &equals, 0) == config_of(&counter->attr) &&
		    *equals == '=')
			rate = strtod(equals + 1, NULL);
	}
	return (uint64_t)(rate * seconds + 0.5);
}

int perf_read(int fd, uint64_t *words, size_t capacity)
{
	struct counter *counter = &counters[fd - FIRST_FD];
	const struct counter *leader = &counters[counter->leader];
	unsigned taken;
	const struct device *device = group_device(counter->leader, &taken);
	const double running = leader->started * share_of_place(leader, device) *
	                       share_of_counters(leader, device, taken);
	const uint64_t skew = device ? 0 : strtoul(setting("SIM_SKEW", "0"), NULL, 10);
	const uint64_t copies =
		counter->reads++ < strtoul(setting("SIM_TWICE", "0"), NULL, 10) ? 2 : 1;
	const uint64_t head[] = {count_of(counter, running), leader->started * NS_PER_S + skew,
	                         (uint64_t)(running * 1e9 + 0.5) + skew};
	size_t count = MIN(capacity, LENGTH(head));

	memcpy(words, head, count * sizeof *words);
	if (!(counter->attr.read_format & PERF_FORMAT_GROUP))
		return (int)count;
	for (size_t i = counter->leader; i < counter_count; i++) {
		if (!counters[i].open || counters[i].leader != counter->leader)
			continue;
		if (count == capacity)
			return -ENOSPC;
		words[count++] = copies * count_of(&counters[i], running);
	}
	words[0] = count - LENGTH(head);
	return (int)count;
}

int perf_switch(int fd, bool on)
{
	counters[fd - FIRST_FD].started |= on;
	return 0;
}

void perf_close(int fd)
{
	counters[fd - FIRST_FD].open = false;
}

int perf_redirect(int fd, int ring_fd)
{
	(void)fd, (void)ring_fd;
	return -ENOSYS;
}

int perf_map(int fd, size_t data_pages, struct perf_event_mmap_page **page)
{
	(void)fd, (void)data_pages, (void)page;
	return -ENOSYS;
}

void perf_unmap(struct perf_event_mmap_page *page, size_t data_pages)
{
	(void)page, (void)data_pages;
}
