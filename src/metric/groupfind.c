/* Finds group files. A built-in one is events/groups/NUMBER-NAME.txt. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/error.h"
#include "event/names.h"
#include "metric/groupfile.h"
#include "metric/likwid.h"
#include "sys/files.h"

#define GROUPS "groups/"
#define SUFFIX ".txt"

enum { MAX_GROUP_FILE = 256 << 10 };

static const char *without_suffix(struct arena *arena, const char *file)
{
	const char *dot = strrchr(file, '.');

	return dot && dot > file && !strcasecmp(dot, SUFFIX)
	               ? arena_strndup(arena, file, (size_t)(dot - file))
	               : file;
}

static const char *built_in_name(struct arena *arena, const struct embedded_file *file)
{
	return without_suffix(arena, strchr(file->path, '-') + 1);
}

static int built_in_number(const struct embedded_file *file)
{
	return (int)strtol(file->path + strlen(GROUPS), NULL, 10);
}

static const struct embedded_file *find_built_in(struct arena *arena, const char *word)
{
	const bool numbered = *word && !word[strspn(word, "0123456789")];

	for (const struct embedded_file *file = embedded_events; file->path; file++)
		if (starts_with(file->path, GROUPS) &&
		    (numbered ? built_in_number(file) == strtol(word, NULL, 10)
		              : same_name(built_in_name(arena, file), word)))
			return file;
	return NULL;
}

const char *group_built_in_text(struct arena *arena, const char *name)
{
	const struct embedded_file *file = find_built_in(arena, name);

	return file ? file->text : NULL;
}

/* The files in the user's folders, in the order of the search. */
static struct strings user_files(struct arena *arena)
{
	const char *path = secure_getenv("PCOUNT_GROUP_PATH"), *own = config_path(arena, "groups");
	struct strings folders = path ? strings_split(arena, path, ':') : (struct strings){0};
	struct strings files = {0};

	if (own)
		strings_add(arena, &folders, own);
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];
		const struct strings names = sys_list(arena, LIVE_ROOT, "%s", folder);

		for (size_t j = 0; j < names.count; j++)
			strings_add_format(arena, &files, "%s/%s", folder, names.items[j]);
	}
	return files;
}

static const char *name_of_file(struct arena *arena, const char *path)
{
	return without_suffix(arena, basename(path));
}

static const char *find_user_file(struct arena *arena, const char *name)
{
	const struct strings files = user_files(arena);

	for (size_t i = 0; i < files.count; i++)
		if (same_name(name_of_file(arena, files.items[i]), name))
			return files.items[i];
	return NULL;
}

static bool has_name(const struct strings *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (same_name(names->items[i], name))
			return true;
	return false;
}

/* Names with a dot are skipped, since they are editors' backups or other kinds of file. */
struct strings group_names(struct arena *arena)
{
	const struct strings files = user_files(arena);
	struct strings names = {0};

	for (const struct embedded_file *file = embedded_events; file->path; file++)
		if (starts_with(file->path, GROUPS))
			strings_add(arena, &names, built_in_name(arena, file));
	for (size_t i = 0; i < files.count; i++) {
		const char *name = name_of_file(arena, files.items[i]);

		if (!strchr(name, '.') && !has_name(&names, name))
			strings_add(arena, &names, name);
	}
	return names;
}

struct strings group_words(struct arena *arena, const struct strings *lists)
{
	struct strings words = {0};

	for (size_t i = 0; i < lists->count; i++) {
		char *rest = arena_strdup(arena, lists->items[i]);

		while (rest && !likwid_is_short_form(rest))
			strings_add(arena, &words, trim(strsep(&rest, ",")));
		if (rest)
			strings_add(arena, &words, trim(rest));
	}
	return words;
}

static int unknown_group(struct arena *arena, const char *word)
{
	const struct strings known = group_names(arena);
	const char *nearest = suggest_nearest(arena, word, &known);

	return FAIL(ENOENT, "unknown group '%.200s'%s", word,
	            *nearest ? nearest : "; --list-groups shows the known ones");
}

int group_find(struct arena *arena, const char *word, struct group *group)
{
	const struct embedded_file *built_in = find_built_in(arena, word);
	char *text;

	*group = (struct group){.name = built_in ? built_in_name(arena, built_in) : word,
	                        .number = built_in ? built_in_number(built_in) : -1,
	                        .purpose = "",
	                        .explanation = ""};
	group->path = strchr(word, '/') ? NULL : find_user_file(arena, group->name);
	if (!group->path && built_in)
		return group_parse(arena, built_in->text, group);
	if (!group->path && likwid_is_short_form(word)) {
		group->name = "custom";
		group->path = "-g";
		return likwid_short_form_as_file(arena, word, &text)
		               ?: group_parse(arena, text, group);
	}
	if (!group->path && !strchr(word, '/') && access(word, F_OK))
		return unknown_group(arena, word);
	group->path = group->path ?: word;
	group->name = name_of_file(arena, group->path);
	TRY(read_text_file(arena, group->path, MAX_GROUP_FILE, &text));
	return group_parse(arena, text, group);
}
