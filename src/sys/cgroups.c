#include "sys/cgroups.h"

#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "sys/files.h"

const char *cgroup_mount(struct arena *arena)
{
	enum { SOURCE, FOLDER, TYPE, OPTIONS };
	const char *mounts = sys_read(arena, LIVE_ROOT, "/proc/self/mounts");
	const struct strings lines = strings_split(arena, mounts ? mounts : "", '\n');
	const char *found = "/sys/fs/cgroup";

	for (size_t i = lines.count; i--;) {
		const struct strings mount = strings_split(arena, lines.items[i], ' ');

		if (mount.count <= OPTIONS)
			continue;
		if (!strcmp(mount.items[TYPE], "cgroup") &&
		    strstr(mount.items[OPTIONS], "perf_event"))
			return mount.items[FOLDER];
		if (!strcmp(mount.items[TYPE], "cgroup2"))
			found = mount.items[FOLDER];
	}
	return found;
}

static void list_below(struct arena *arena, const char *mount, const char *prefix,
                       struct strings *names)
{
	const struct strings entries = sys_list(arena, LIVE_ROOT, "%s/%s", mount, prefix);

	for (size_t i = 0; i < entries.count; i++) {
		const char *name = arena_format(arena, "%s%s", prefix, entries.items[i]);
		struct stat entry;

		if (lstat(arena_format(arena, "%s/%s", mount, name), &entry) ||
		    !S_ISDIR(entry.st_mode))
			continue;
		strings_add(arena, names, name);
		list_below(arena, mount, arena_format(arena, "%s/", name), names);
	}
}

int cgroups_matching(struct arena *arena, const struct strings *patterns, struct strings *names)
{
	struct strings all = {0};

	strings_add(arena, &all, "/");
	list_below(arena, cgroup_mount(arena), "", &all);

	bool *matched = ARENA_NEW(arena, bool, all.count);

	for (size_t i = 0; i < patterns->count; i++) {
		regex_t pattern;

		if (regcomp(&pattern, patterns->items[i], REG_NOSUB))
			return FAIL(EINVAL, "'%s' is not a regular expression", patterns->items[i]);
		for (size_t j = 0; j < all.count; j++)
			matched[j] |= !regexec(&pattern, all.items[j], 0, NULL, 0);
		regfree(&pattern);
	}
	for (size_t i = 0; i < all.count; i++)
		if (matched[i])
			strings_add(arena, names, all.items[i]);
	return names->count
	               ? 0
	               : FAIL(ENOENT, "no cgroup matches '%s'", strings_join(arena, patterns, ","));
}
