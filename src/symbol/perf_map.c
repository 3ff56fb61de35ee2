/* Reads a JIT compiler's map in one pass, and keeps only the names of sampled addresses. */
#include "symbol/perf_map.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbol/demangle/demangle.h"
#include "sys/files.h"

#define JIT_MODULE "[jit]"

/* The last number of the line "NSpid: 4321 7" is the ID that the process itself sees. */
static long innermost_id(struct arena *arena, pid_t process)
{
	char *status = sys_read(arena, LIVE_ROOT, "/proc/%d/status", process);
	char *at = status ? strstr(status, "\nNSpid:\t") : NULL;
	long id = process;

	for (at = at ? strchr(at, '\t') : NULL; at && *at == '\t';)
		id = strtol(at + 1, &at, 10);
	return id;
}

struct perf_map *perf_map_open(struct function_pool *pool, pid_t process, time_t not_before)
{
	enum { FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC };
	struct perf_map *map = ARENA_NEW(&pool->arena, struct perf_map, 1);
	struct arena scratch = {0};
	struct stat status;

	*map = (struct perf_map){.pool = pool, .not_before = not_before, .process = process};
	map->folder = open(arena_format(&scratch, "/proc/%d/root/tmp", process), FOLDER_FLAGS);
	if (map->folder >= 0)
		map->process = innermost_id(&scratch, process);
	else
		map->folder = open("/tmp", FOLDER_FLAGS);
	if (!stat(arena_format(&scratch, "/proc/%d", process), &status))
		map->owner = status.st_uid;
	arena_free(&scratch);
	return map;
}

const struct function *perf_map_function(struct perf_map *map, uint64_t address)
{
	struct function_record *record = number_map_get(&map->unnamed, address);

	if (!record) {
		record = function_add(map->pool, JIT_MODULE, NULL, address);
		record->name = JIT_MODULE;
		record->awaited_map = map;
		number_map_put(&map->unnamed, address, record);
	}
	return &record->function;
}

/* Anyone can write to /tmp, so the file must belong to the process's user, this user or root. */
static FILE *open_file(const struct perf_map *map)
{
	char name[40];
	struct stat status;

	snprintf(name, sizeof name, "perf-%ld.map", map->process);

	const int fd = openat(map->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0)
		return NULL;

	const bool is_trusted =
		!fstat(fd, &status) && S_ISREG(status.st_mode) &&
		status.st_mtime >= map->not_before &&
		(!status.st_uid || status.st_uid == map->owner || status.st_uid == geteuid());
	FILE *file = is_trusted ? fdopen(fd, "r") : NULL;

	if (!file)
		close(fd);
	return file;
}

/* Keeps the start of a line that is too long. */
static bool read_line(FILE *file, char line[MAX_PLAIN_NAME])
{
	size_t length = 0;
	int byte;

	while ((byte = getc_unlocked(file)) != EOF && byte != '\n')
		if (length < MAX_PLAIN_NAME - 1)
			line[length++] = (char)byte;
	line[length] = '\0';
	return byte != EOF || length;
}

/* "start size name", in hexadecimal. A later line replaces an earlier one. */
static void apply_line(struct arena *arena, char *line, const struct number_entry *records,
                       size_t count)
{
	const uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
	const char *name = NULL;
	size_t low = 0, high = count;

	if ((*line != ' ' && *line != '\t') || !*(line = trim(line)))
		return;
	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (records[middle].key < start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && records[low].key - start < size; low++) {
		name = name ? name : arena_strdup(arena, line);
		((struct function_record *)records[low].value)->name = name;
	}
}

static int compare_keys(const void *a, const void *b)
{
	const struct number_entry *first = a, *second = b;

	return (first->key > second->key) - (first->key < second->key);
}

void perf_map_read(struct perf_map *map, FILE *file)
{
	struct number_entry *records = map->unnamed.entries;
	char line[MAX_PLAIN_NAME];
	size_t count = 0;

	/* The hash table is not needed again, so its entries are sorted in place. */
	for (size_t i = 0; i < map->unnamed.capacity; i++)
		if (records[i].value) {
			((struct function_record *)records[i].value)->awaited_map = NULL;
			records[count++] = records[i];
		}
	if (file && count) {
		qsort(records, count, sizeof *records, compare_keys);
		while (read_line(file, line))
			apply_line(&map->pool->arena, line, records, count);
	}
	number_map_free(&map->unnamed);
}

void perf_map_resolve(struct perf_map *map)
{
	FILE *file = map->unnamed.count ? open_file(map) : NULL;

	perf_map_read(map, file);
	if (file)
		fclose(file);
}

void perf_map_close(struct perf_map *map)
{
	if (!map)
		return;
	perf_map_resolve(map);
	if (map->folder >= 0)
		close(map->folder);
}
