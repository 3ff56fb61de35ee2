/* Maps the files of a process's code, and searches their symbols. */
#include "symbol/image.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "symbol/demangle.h"
#include "sys/files.h"

/* Returns how well a symbol matches a name: higher is better, and 0 is no match. */
typedef int symbol_rank(const char *name, const struct symbol *symbol,
                        const struct loaded_object *object);

/* "start-end r-xp offset device inode /path" */
static bool parse_code_mapping(const char *line, struct mapped_file *file)
{
	char *at;

	*file = (struct mapped_file){.path = strchr(line, '/')};
	if (!file->path)
		return false;
	file->start = strtoull(line, &at, 16);
	file->end = strtoull(at + 1, &at, 16);
	file->offset = strtoull(at + strlen(" r-xp"), NULL, 16);
	return at[strlen(" r-")] == 'x';
}

static void map_whole(const char *path, struct mapped_file *file)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return;
	if (!fstat(fd, &status)) {
		const void *bytes =
			mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		file->bytes = bytes == MAP_FAILED ? NULL : bytes;
		file->size = (size_t)status.st_size;
	}
	close(fd);
}

static int mapped_files_open(struct arena *arena, pid_t process, struct mapped_files *files)
{
	char *lines = sys_read(arena, LIVE_ROOT, "/proc/%d/maps", process);

	*files = (struct mapped_files){0};
	if (!lines)
		return FAIL_ERRNO("cannot read /proc/%d/maps", process);
	for (struct mapped_file file; lines;) {
		struct mapped_file *last = files->count ? &files->items[files->count - 1] : NULL;

		if (!parse_code_mapping(strsep(&lines, "\n"), &file))
			continue;
		if (last && !strcmp(file.path, last->path)) {
			last->end = file.end;
			continue;
		}
		/* Open it under the process's own root, since that may be a container's. */
		map_whole(arena_format(arena, "/proc/%d/root%s", process, file.path), &file);
		*ARENA_PUSH(arena, files->items, files->count) = file;
	}
	return 0;
}

static void mapped_files_close(const struct mapped_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].bytes)
			munmap((void *)files->items[i].bytes, files->items[i].size);
}

static int read_object(const struct mapped_file *file, uint16_t machine,
                       struct loaded_object *object)
{
	if (!file->bytes)
		return FAIL(EACCES, "it cannot be read");
	TRY(elf_parse(file->bytes, file->size, machine, &object->elf));
	return elf_load_bias(&object->elf, file->start, file->offset, file->end - file->start,
	                     &object->bias);
}

int image_open(pid_t process, uint64_t entry, uint16_t machine, struct image *image)
{
	*image = (struct image){0};
	TRY(mapped_files_open(&image->arena, process, &image->files));
	image->objects = ARENA_NEW(&image->arena, struct loaded_object, image->files.count);
	for (size_t i = 0; i < image->files.count; i++) {
		const struct mapped_file *file = &image->files.items[i];
		struct loaded_object *object = &image->objects[i];

		object->name = strrchr(file->path, '/') + 1;
		object->is_program = file->start <= entry && entry < file->end;
		if (object->is_program)
			image->program = object;
		if (read_object(file, machine, object) < 0) {
			object->problem = arena_strdup(&image->arena, error_message());
			object->elf.symbols.count = 0;
		}
	}
	if (!image->program)
		return FAIL(ENOENT, "/proc does not show the program of process %d", process);
	return 0;
}

/* Returns all the symbols that share the highest rank. */
static struct matches find_best(struct image *image, const char *name, symbol_rank *rank_of)
{
	struct matches matches = {0};
	int best = 1;

	for (size_t i = 0; i < image->files.count; i++) {
		const struct loaded_object *object = &image->objects[i];

		for (size_t j = 0; j < object->elf.symbols.count; j++) {
			struct symbol symbol;
			const int rank = elf_symbol(&object->elf, j, &symbol)
			                         ? rank_of(name, &symbol, object)
			                         : 0;

			if (rank < best)
				continue;
			if (rank > best)
				matches.count = 0;
			best = rank;
			symbol.address += object->bias;
			*ARENA_PUSH(&image->arena, matches.items, matches.count) =
				(struct match){symbol, object};
		}
	}
	return matches;
}

/* A library's scoped names rank lower, so that `write` means write(2) and not ostream::write. */
static int rank_by_source_name(const char *name, const struct symbol *symbol,
                               const struct loaded_object *object)
{
	if (symbol->kind == SYMBOL_VARIABLE)
		return 0;

	const enum name_match match = match_name(name, symbol->name);

	return (int)(match == NAME_IN_SCOPE && object->is_program ? NAME_WHOLE : match);
}

static int rank_exactly(const char *name, const struct symbol *symbol,
                        const struct loaded_object *object)
{
	(void)object;
	return !strcmp(name, symbol->name);
}

static int rank_any_function(const char *name, const struct symbol *symbol,
                             const struct loaded_object *object)
{
	(void)name, (void)object;
	return symbol->kind != SYMBOL_VARIABLE;
}

struct matches image_find(struct image *image, const char *name)
{
	return find_best(image, name, rank_by_source_name);
}

struct matches image_find_exactly(struct image *image, const char *name)
{
	return find_best(image, name, rank_exactly);
}

static const char *near_matches(struct image *image, const char *name)
{
	const struct matches functions = find_best(image, name, rank_any_function);
	struct strings known = {0};
	char plain[MAX_PLAIN_NAME];

	for (size_t i = 0; i < functions.count; i++)
		if (plain_name(functions.items[i].symbol.name, plain))
			strings_add(&image->arena, &known,
			            arena_strdup(&image->arena,
			                         strchr(name, ':') ? plain : unscoped_name(plain)));
	return suggest_nearest(&image->arena, name, &known);
}

static const char *likely_cause(struct image *image, const char *name)
{
	for (size_t i = 0; i < image->files.count; i++)
		if (image->objects[i].problem)
			return arena_format(&image->arena, "%s has no symbols, because %s",
			                    image->objects[i].name, image->objects[i].problem);
	if (image_find_exactly(image, name).count)
		return "that is a variable";
	if (strpbrk(name, "(<"))
		return "give a name without parameters or template arguments";
	if (image->program->elf.is_stripped)
		return "the program is stripped, so only its exported functions have names; "
		       "use an unstripped build, and run it directly, not through a script or "
		       "launcher";
	return "it is misspelt, inlined (prevent that with __attribute__((noinline))), or in a "
	       "library that is opened later";
}

int image_explain_absence(struct image *image, const char *name)
{
	return FAIL(ENOENT, "no function '%.100s' in %s or the libraries that it links: %s%s", name,
	            image->program->name, likely_cause(image, name), near_matches(image, name));
}

void image_close(struct image *image)
{
	mapped_files_close(&image->files);
	arena_free(&image->arena);
}
