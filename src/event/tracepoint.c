/* Finds tracefs, and reads the names and IDs of tracepoints from it. */
#include "event/tracepoint.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "event/names.h"
#include "sys/files.h"

static const char *const mount_points[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

static int unreadable(const char *mount_point)
{
	return FAIL(EACCES,
	            "this user may not read the tracepoints in %s; to allow it: "
	            "sudo mount -o remount,mode=750,gid=%u %s",
	            mount_point, (unsigned)getgid(), mount_point);
}

static int find_tracefs(struct machine *machine, const char **mount_point)
{
	struct stat status;

	for (size_t i = 0; i < LENGTH(mount_points); i++) {
		*mount_point = mount_points[i];
		if (!stat(arena_format(machine->arena, "%s%s/events", machine->root, *mount_point),
		          &status))
			return 0;
		/* EACCES from debugfs proves nothing: only root may enter it, tracefs or not. */
		if (errno == EACCES && i == 0)
			return unreadable(*mount_point);
	}
	return FAIL(ENODEV,
	            "tracefs, which lists the tracepoints, is not mounted; to mount it: "
	            "sudo mount -t tracefs none %s",
	            mount_points[0]);
}

/* Control files and ftrace-only events have no ID, so they give -ENOENT too. */
static int read_id(struct machine *machine, const char *mount_point, const char *name, uint64_t *id)
{
	const int colon = (int)strcspn(name, ":");
	const long number = sys_read_long(-1, machine->root, "%s/events/%.*s/%s/id", mount_point,
	                                  colon, name, name + colon + 1);

	if (number < 0)
		return errno == EACCES ? unreadable(mount_point) : -ENOENT;
	*id = (uint64_t)number;
	return 0;
}

static int match_subsystem(struct machine *machine, const char *mount_point, const char *subsystem,
                           const char *pattern, struct strings *names)
{
	const struct strings events =
		sys_list(machine->arena, machine->root, "%s/events/%s", mount_point, subsystem);

	if (errno == EACCES)
		return unreadable(mount_point);
	for (size_t i = 0; i < events.count; i++) {
		if (!glob_matches(pattern, events.items[i]))
			continue;

		const char *name =
			arena_format(machine->arena, "%s:%s", subsystem, events.items[i]);
		uint64_t id;

		if (read_id(machine, mount_point, name, &id) != -ENOENT)
			strings_add(machine->arena, names, name);
	}
	return 0;
}

int tracepoint_match(struct machine *machine, const char *pattern, struct strings *names)
{
	char *event = arena_strdup(machine->arena, pattern);
	const char *subsystem = strsep(&event, ":"), *mount_point;

	TRY(find_tracefs(machine, &mount_point));

	const struct strings subsystems =
		sys_list(machine->arena, machine->root, "%s/events", mount_point);

	if (errno == EACCES)
		return unreadable(mount_point);
	for (size_t i = 0; i < subsystems.count; i++)
		if (glob_matches(subsystem, subsystems.items[i]))
			TRY(match_subsystem(machine, mount_point, subsystems.items[i], event,
			                    names));
	return 0;
}

int tracepoint_id(struct machine *machine, const char *name, uint64_t *id)
{
	struct strings other_case = {0};
	const char *mount_point;

	TRY(find_tracefs(machine, &mount_point));
	if (!read_id(machine, mount_point, name, id))
		return 0;
	TRY(tracepoint_match(machine, name, &other_case));
	return other_case.count && !is_glob(name)
	               ? read_id(machine, mount_point, other_case.items[0], id)
	               : -ENOENT;
}
