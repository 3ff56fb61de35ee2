/*
 * The collector that compares the counters with wait4, since either can miss a process in silence.
 * The kernel takes the counters off a process that executes a setuid or unreadable program. And
 * wait4 lacks the children of a process that ignores SIGCHLD.
 *
 * Both know the CPU time and the page faults. CPU time alone proves little: only wait4 has the end
 * of each exit, however long that takes, and only the counters have the time that a hypervisor
 * steals. But neither of those causes a page fault, and every process has some.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "collect/collector.h"
#include "counter/attr.h"
#include "sys/perf.h"

/* The kernel divides CPU time into user and system time by ticks, which are at most this long. */
#define LONGEST_TICK_S 0.01
/* A hypervisor is not expected to stop a CPU for longer than this. */
#define LONGEST_STEAL_S 0.25
/* Even a static program has this many page faults as it starts. */
enum { FEWEST_FAULTS = 16 };

struct command_check {
	struct collector collector;
	bool counts_whole_command, inherit;
	size_t faults_column; /* the event that has all the command's page faults, or NO_INDEX */
	int fd;               /* gives what the plan's counters do not; else -1 */
	bool fd_counts_faults;
};

/* What the command did, according to the counters or to wait4. */
struct work {
	double cpu_s;
	double faults; /* NAN if they were not counted */
};

static size_t find_faults_column(const struct pass *pass)
{
	for (size_t i = 0; i < pass->result->event_count; i++) {
		const struct event *event = &pass->plan->selection->events[i];

		if (pass->counters.first->access[i].status == STATUS_EXACT &&
		    pass->result->columns[i].user && event->encoding_count == 1 &&
		    event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS))
			return i;
	}
	return NO_INDEX;
}

/* Whether a core event covers kernel mode, and so would include the work of counting faults. */
static bool counts_core_in_kernel(const struct result *result)
{
	for (size_t i = 0; i < result->event_count; i++)
		if (result->columns[i].on_core && result->columns[i].kernel &&
		    result->total->cells[i].status == STATUS_EXACT)
			return true;
	return false;
}

static int open_check(struct collector *self)
{
	struct command_check *check = (struct command_check *)self;
	const struct pass *pass = self->pass;
	const bool plan_sees_all =
		check->counts_whole_command && !pass->sites.cpus.count && !pass->plan->turn_count;
	struct perf_event_attr attr = dummy_attr();

	check->faults_column = plan_sees_all ? find_faults_column(pass) : NO_INDEX;
	check->fd_counts_faults =
		check->faults_column == NO_INDEX && !counts_core_in_kernel(pass->result);
	if (plan_sees_all && !check->fd_counts_faults)
		return 0;
	if (check->fd_counts_faults) {
		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
		attr.exclude_kernel = pass->plan->user_only;
	}
	attr.read_format = PERF_FORMAT_TIMES;
	attr.disabled = attr.enable_on_exec = attr.inherit = 1;
	check->fd = perf_open(&attr, pass->command.pid, -1, -1, 0);
	return 0;
}

/* False if no counter followed the command. */
static bool read_counted(const struct command_check *check, struct work *counted)
{
	const struct pass *pass = check->collector.pass;
	const struct counters *counters = pass->counters.first;
	struct counter_reading own;

	if (check->fd >= 0 && !perf_read_counter(check->fd, &own)) {
		counted->cpu_s = (double)own.enabled_ns / NS_PER_S;
		counted->faults = check->fd_counts_faults ? (double)own.value : NAN;
		return true;
	}
	if (!counters->group_count || counters->groups->pid < 0)
		return false;
	counted->cpu_s =
		(double)snapshot_group(pass->snapshot, counters->groups)->enabled_ns / NS_PER_S;
	counted->faults = check->faults_column == NO_INDEX
	                          ? NAN
	                          : (double)pass->result->total->cells[check->faults_column].value;
	return true;
}

/* The file that execvp() runs for that name, or NULL. */
static const char *find_on_path(struct arena *arena, const char *name, struct stat *file)
{
	const struct strings folders =
		strings_split(arena, strchr(name, '/') ? "" : getenv("PATH") ?: "/bin:/usr/bin", ':');

	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];
		const char *path = *folder ? arena_format(arena, "%s/%s", folder, name) : name;

		if (!stat(path, file) && S_ISREG(file->st_mode) && !access(path, X_OK))
			return path;
	}
	return NULL;
}

/* Why the kernel would take the counters off the command's own program, or NULL. */
static const char *program_cause(const struct pass *pass)
{
	struct stat file;
	const char *path = find_on_path(pass->arena, pass->result->command.items[0], &file);

	if (!path)
		return NULL;
	if (file.st_mode & S_ISUID && file.st_uid != getuid())
		return "is setuid; run pcount as its owner";
	if (file.st_mode & S_ISGID && file.st_gid != getgid())
		return "is setgid; run pcount with its group";
	if (access(path, R_OK))
		return "is unreadable; make it readable, or run pcount as root";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "has capabilities; run pcount as root";
	return NULL;
}

/* Whether the counters were taken off before the command's first instruction. */
static bool missed_command(const struct pass *pass, struct work counted, struct work waited)
{
	if (isnan(counted.faults))
		return counted.cpu_s < waited.cpu_s / 4 && program_cause(pass);
	return counted.faults == 0 && waited.faults >= FEWEST_FAULTS / 2.0;
}

/*
 * What counters usually miss: the start of exec, part of each sleep, and the end of each exit. The
 * kernel records an exit as a voluntary switch. An exit unmaps at most the peak memory, and most
 * exits free things faster than they were made.
 */
static double usually_unseen_s(const struct usage *usage)
{
	const double cpu = usage->user_s + usage->system_s;
	const double per_exit = 50e-6 + 15e-9 * usage->peak_kib;
	const double kernel = 2e-3 + per_exit * usage->voluntary_switches +
	                      5e-6 * usage->involuntary_switches + 0.35 * usage->system_s;

	return 1e-3 + 0.01 * cpu + MIN(kernel, 0.65 * cpu);
}

/*
 * Whether wait4 has time that the counters lack, beyond what a slow exit explains. An exit causes
 * neither page faults nor user time.
 */
static bool missed_descendant(const struct usage *usage, struct work counted, struct work waited)
{
	const double unexplained_s = waited.cpu_s - counted.cpu_s - usually_unseen_s(usage);
	const double missing_faults = waited.faults - counted.faults;

	if (missing_faults >= MAX(FEWEST_FAULTS, waited.faults / 4))
		return unexplained_s > 0;
	return unexplained_s > 0.65 * usage->system_s + LONGEST_TICK_S;
}

/*
 * Whether the counters saw more time than wait4. More faults alone prove nothing, since wait4 lacks
 * those that end in a signal.
 */
static bool wait4_missed_some(struct work counted, struct work waited)
{
	return counted.cpu_s >
	       (counted.faults > waited.faults ? waited.cpu_s : 2 * waited.cpu_s + LONGEST_STEAL_S);
}

static void compare(const struct command_check *check, struct work counted)
{
	const struct pass *pass = check->collector.pass;
	const struct usage *usage = &pass->command.usage;
	const struct work waited = {usage->user_s + usage->system_s,
	                            usage->minor_faults + usage->major_faults};
	struct remark remark = {.figures = {counted.cpu_s * 1e3, waited.cpu_s * 1e3}};

	if (missed_command(pass, counted, waited)) {
		remark.subject = pass->result->command.items[0];
		remark.cause = program_cause(pass);
		remark.code = remark.cause ? NOTE_DETACHED : NOTE_WORK_NOT_SEEN;
		result_mark_partial(pass->result);
	} else if (check->inherit && missed_descendant(usage, counted, waited)) {
		remark.code = NOTE_WORK_NOT_SEEN;
		result_mark_partial(pass->result);
	} else if (!pass->command.left_children && wait4_missed_some(counted, waited)) {
		remark.code = NOTE_NOT_WAITED_FOR;
		rusage_mark_partial(pass);
	}
	if (remark.code)
		notes_add(&pass->result->notes, &remark);
}

static void check_command(struct collector *self)
{
	const struct command_check *check = (struct command_check *)self;
	struct pass *pass = self->pass;
	struct work counted = {0};

	if (!pass->begin_ns)
		return;
	if (read_counted(check, &counted))
		compare(check, counted);
	if (check->counts_whole_command && !pass->command.left_children)
		pass->command.cpu_ns = (uint64_t)(counted.cpu_s * NS_PER_S);
}

static void close_check(struct collector *self)
{
	const struct command_check *check = (struct command_check *)self;

	if (check->fd >= 0)
		perf_close(check->fd);
}

void command_check_add(struct pass *pass, bool counts_whole_command, bool inherit)
{
	struct command_check *check = collector_add(pass, sizeof *check,
	                                            (struct collector){.open = open_check,
	                                                               .finish = check_command,
	                                                               .close = close_check});

	check->counts_whole_command = counts_whole_command;
	check->inherit = inherit;
	check->fd = -1;
}
