#include "collect/target.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number.h"
#include "collect/collector.h"
#include "counter/access.h"
#include "counter/attr.h"
#include "counter/probe.h"
#include "machine/topology.h"
#include "sys/cgroups.h"
#include "sys/files.h"
#include "sys/perf.h"

static int add_attached(struct arena *arena, struct target *target, const struct strings *ids,
                        bool whole_process)
{
	for (size_t i = 0; i < ids->count; i++) {
		uint64_t id;

		if (parse_unsigned(ids->items[i], 1, INT_MAX, &id) < 0)
			return FAIL(EINVAL, "%s: %s", whole_process ? "-p" : "-t", error_message());
		*ARENA_PUSH(arena, target->attached, target->attached_count) =
			(struct attached){(pid_t)id, whole_process, -1, NULL};
	}
	if (ids->count) {
		target->kind = TARGET_TASKS;
		target->description =
			arena_format(arena, "%s %s", whole_process ? "process" : "thread",
		                     strings_join(arena, ids, ","));
	}
	return 0;
}

static int parse_skipped(struct arena *arena, const struct strings *words,
                         struct skipped_threads *skipped)
{
	for (size_t i = 0; i < words->count; i++)
		if (parse_unsigned(words->items[i], 0, INT_MAX,
		                   ARENA_PUSH(arena, skipped->numbers, skipped->count)) < 0)
			return FAIL(EINVAL, "--skip: %s", error_message());
	return 0;
}

static struct cpulist whole_sockets(struct machine *machine, const struct cpulist *cpus)
{
	const struct division *sockets = machine_division(machine, LEVEL_SOCKET);
	struct cpulist whole = {0};

	for (size_t i = 0; i < sockets->count; i++) {
		const struct cpulist *socket = &sockets->domains[i];
		bool touched = false;

		for (size_t j = 0; j < socket->count; j++)
			touched |= cpulist_has(cpus, socket->ids[j]);
		for (size_t j = 0; touched && j < socket->count; j++)
			cpulist_add(machine->arena, &whole, socket->ids[j]);
	}
	return whole;
}

static int resolve_cpus(struct machine *machine, const struct target_options *options,
                        struct target *target)
{
	struct arena *arena = machine->arena;

	target->kind = TARGET_CPUS;
	target->cpus = *machine_online(machine);
	target->description = "all CPUs";
	if (options->cpus) {
		struct cpulist listed;

		TRY(cpuexpr_resolve(machine, options->cpus, &target->cpus, &listed));
		target->cpus = cpulist_sorted(arena, &listed);
		target->socket_cpus = whole_sockets(machine, &listed);
		target->description =
			arena_format(arena, "CPUs %s", cpulist_format(arena, &target->cpus));
	}
	if (options->cgroup)
		strings_add(arena, &target->cgroups, options->cgroup);
	if (options->cgroup)
		target->description = arena_format(arena, "cgroup %s on %s", options->cgroup,
		                                   target->description);
	return 0;
}

int target_resolve(struct machine *machine, const struct target_options *options,
                   struct target *target)
{
	*target = (struct target){.cgroups = options->cgroups, .cache_level = options->cache_level};
	if (options->all_cpus || options->cpus || options->cgroup)
		return resolve_cpus(machine, options, target);
	TRY(add_attached(machine->arena, target, &options->pids, true));
	TRY(add_attached(machine->arena, target, &options->tids, false));
	TRY(parse_skipped(machine->arena, &options->skip, &target->skipped));
	if (options->pin)
		TRY(cpuexpr_resolve(machine, options->pin, machine_allowed(machine), &target->pin));
	return 0;
}

static int open_cgroup(struct arena *arena, const char *name, int *fd)
{
	const char *mount = cgroup_mount(arena);
	const char *path =
		starts_with(name, mount) ? name : arena_format(arena, "%s/%s", mount, name);

	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *fd < 0 ? FAIL_ERRNO("-G: cannot open the cgroup %s", path) : 0;
}

static int open_cgroups(struct arena *arena, struct target *target)
{
	const struct strings *names = &target->cgroups;

	target->cgroup_fds = ARENA_NEW(arena, int, names->count);
	for (size_t i = 0; i < names->count; i++)
		target->cgroup_fds[i] = -1;
	for (size_t i = 0; i < names->count; i++)
		if (*names->items[i])
			TRY(open_cgroup(arena, names->items[i], &target->cgroup_fds[i]));
	return 0;
}

static int check_cpus(struct arena *arena, const struct target *target)
{
	const struct perf_event_attr attr = dummy_attr();
	const int cgroup_fd = target->cgroups.count ? *target->cgroup_fds : -1;
	const bool cgroup = cgroup_fd >= 0;
	const int error = probe_attr(&attr, cgroup_fd, target->cpus.ids[0],
	                             cgroup ? PERF_FLAG_PID_CGROUP : 0);

	if (!error)
		return 0;
	if (is_denial(error))
		return FAIL(error, "cannot count %s: %s", target->description,
		            explain_denial(arena, error, NEED_WHOLE_CPUS));
	return FAIL(error, "cannot count %s: %s%s", target->description, strerror(error),
	            cgroup ? "; it needs the perf_event controller" : "");
}

static int refuse_task(struct arena *arena, const struct attached *attached, int error)
{
	const char *cause = strerror(error);

	if (is_denial(error) && probe_privilege(false))
		cause = explain_denial(arena, error, NEED_USER_MODE);
	else if (is_denial(error))
		cause = "it is another user's, or setuid, and that needs root or CAP_PERFMON";
	return FAIL(error, "cannot count %s %d: %s", attached->whole_process ? "process" : "thread",
	            attached->id, cause);
}

static void list_threads(const struct attached *attached, struct arena *arena, pid_t **ids,
                         size_t *count)
{
	struct strings names = {0};

	if (attached->whole_process)
		names = sys_list(arena, LIVE_ROOT, "/proc/%d/task", attached->id);
	if (!names.count)
		*ARENA_PUSH(arena, *ids, *count) = attached->id;
	for (size_t i = 0; i < names.count; i++)
		*ARENA_PUSH(arena, *ids, *count) = (pid_t)strtol(names.items[i], NULL, 10);
}

/* A pidfd reports the end of a process. For a thread, a mapped event on it gives POLLHUP. */
static int attach_task(struct arena *arena, struct attached *attached)
{
	const struct perf_event_attr attr = dummy_attr();
	pid_t *threads = NULL;
	size_t count = 0;
	int fd = -ESRCH;

	if (attached->whole_process && !sys_read(arena, LIVE_ROOT, "/proc/self/stat"))
		return FAIL(ENOENT,
		            "-p needs /proc to find the threads: mount it, or name them with -t");
	list_threads(attached, arena, &threads, &count);
	for (size_t i = 0; i < count && fd == -ESRCH; i++)
		fd = perf_open(&attr, threads[i], -1, -1, 0);
	if (fd < 0)
		return refuse_task(arena, attached, -fd);
	if (attached->whole_process)
		attached->end_fd = (int)syscall(SYS_pidfd_open, attached->id, 0);
	if (attached->end_fd >= 0) {
		perf_close(fd);
		return 0;
	}
	attached->end_fd = fd;

	const int error = -perf_map(fd, 0, &attached->page);

	return error ? FAIL(error, "cannot watch for the end of %d: %s", attached->id,
	                    strerror(error))
	             : 0;
}

int target_attach(struct arena *arena, struct target *target)
{
	if (target->cgroups.count)
		TRY(open_cgroups(arena, target));
	if (target->kind == TARGET_CPUS)
		return check_cpus(arena, target);
	for (size_t i = 0; i < target->attached_count; i++)
		TRY(attach_task(arena, &target->attached[i]));
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void list_attached(const struct target *target, struct arena *arena, struct sites *sites)
{
	pid_t *ids = NULL;
	size_t count = 0;

	for (size_t i = 0; i < target->attached_count; i++)
		list_threads(&target->attached[i], arena, &ids, &count);
	if (count)
		qsort(ids, count, sizeof *ids, compare_ids);
	for (size_t i = 0; i < count; i++)
		if (!i || ids[i] != ids[i - 1])
			ids[sites->pid_count++] = ids[i];
	sites->pids = ids;
}

struct sites target_sites(const struct target *target, struct arena *arena, const pid_t *command)
{
	struct sites sites = {.cpus = target->cpus,
	                      .socket_cpus = target->socket_cpus,
	                      .cgroup = target->cgroups.count};

	if (target->kind == TARGET_COMMAND || sites.cgroup) {
		sites.pids = sites.cgroup ? target->cgroup_fds : command;
		sites.pid_count = MAX(target->cgroups.count, 1);
	} else {
		list_attached(target, arena, &sites);
	}
	return sites;
}

bool target_has_grown(const struct target *target, struct arena *arena, const struct sites *sites)
{
	struct sites now = {0};

	list_attached(target, arena, &now);
	for (size_t i = 0; i < now.pid_count; i++)
		if (!bsearch(&now.pids[i], sites->pids, sites->pid_count, sizeof(pid_t),
		             compare_ids))
			return true;
	return false;
}

static void attached_close(struct attached *attached)
{
	if (attached->page)
		perf_unmap(attached->page, 0);
	if (attached->end_fd >= 0)
		close(attached->end_fd);
	attached->page = NULL;
	attached->end_fd = -1;
}

void target_close(struct target *target)
{
	for (size_t i = 0; i < target->attached_count; i++)
		attached_close(&target->attached[i]);
	for (size_t i = 0; target->cgroup_fds && i < target->cgroups.count; i++)
		if (target->cgroup_fds[i] >= 0)
			close(target->cgroup_fds[i]);
}

/* The collector that waits for the end of one attached task. */
struct end_watch {
	struct collector collector;
	struct attached *attached;
};

static void on_end(struct collector *self)
{
	const struct target *target = self->pass->target;
	bool some_are_left = false;

	attached_close(((struct end_watch *)self)->attached);
	self->fd = -1;
	for (size_t i = 0; i < target->attached_count; i++)
		some_are_left |= target->attached[i].end_fd >= 0;
	self->pass->is_over |= !some_are_left;
}

void attached_tasks_add(struct pass *pass)
{
	for (size_t i = 0; i < pass->target->attached_count; i++) {
		struct end_watch *watch =
			collector_add(pass, sizeof *watch, (struct collector){.ready = on_end});

		watch->attached = &pass->target->attached[i];
		watch->collector.fd = watch->attached->end_fd;
	}
}
