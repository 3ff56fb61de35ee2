#include "symbol/image.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "collect/ptrace/isa.h"
#include "symbol/demangle.h"

/* How well a symbol answers to a name; 0 for not at all. */
typedef int symbol_rank(const char *name, const struct symbol *symbol, const struct object *object);

static int read_object(const struct mapped_file *file, struct object *object)
{
	if (!file->bytes)
		return FAIL(EACCES, "it cannot be read");
	TRY(elf_parse(file->bytes, file->size, ISA.elf_machine, &object->elf));
	return elf_load_bias(&object->elf, file->start, file->offset, file->end - file->start,
	                     &object->bias);
}

int image_open(pid_t process, uint64_t entry, struct image *image)
{
	*image = (struct image){0};
	TRY(mapped_files_open(&image->arena, process, &image->files));
	image->objects = ARENA_NEW(&image->arena, struct object, image->files.count);
	for (size_t i = 0; i < image->files.count; i++) {
		const struct mapped_file *file = &image->files.items[i];
		struct object *object = &image->objects[i];

		object->name = strrchr(file->path, '/') + 1;
		object->is_program = file->start <= entry && entry < file->end;
		if (object->is_program)
			image->program = object;
		if (read_object(file, object) < 0) {
			object->problem = arena_strdup(&image->arena, error_message());
			object->elf.symbols.count = 0;
		}
	}
	if (!image->program)
		return FAIL(ENOENT, "/proc does not show the program of process %d", process);
	return 0;
}

/* The symbols of the highest rank that any has. */
static struct places find_best(struct image *image, const char *name, symbol_rank *rank_of)
{
	struct places places = {0};
	int best = 1;

	for (size_t i = 0; i < image->files.count; i++) {
		const struct object *object = &image->objects[i];

		for (size_t j = 0; j < object->elf.symbols.count; j++) {
			struct symbol symbol;
			const int rank = elf_symbol(&object->elf, j, &symbol)
			                         ? rank_of(name, &symbol, object)
			                         : 0;

			if (rank < best)
				continue;
			if (rank > best)
				places.count = 0;
			best = rank;
			symbol.address += object->bias;
			*ARENA_PUSH(&image->arena, places.items, places.count) =
				(struct place){symbol, object};
		}
	}
	return places;
}

/* `write` does not mean the C++ library's ostream::write while there is a better match. */
static int rank_as_meant(const char *name, const struct symbol *symbol, const struct object *object)
{
	if (symbol->kind == SYMBOL_VARIABLE)
		return 0;

	const enum name_match match = match_name(name, symbol->name);

	return (int)(match == NAME_IN_SCOPE && object->is_program ? NAME_WHOLE : match);
}

static int rank_exactly(const char *name, const struct symbol *symbol, const struct object *object)
{
	(void)object;
	return !strcmp(name, symbol->name);
}

static int rank_any_function(const char *name, const struct symbol *symbol,
                             const struct object *object)
{
	(void)name, (void)object;
	return symbol->kind != SYMBOL_VARIABLE;
}

struct places image_find(struct image *image, const char *name)
{
	return find_best(image, name, rank_as_meant);
}

struct places image_find_exactly(struct image *image, const char *name)
{
	return find_best(image, name, rank_exactly);
}

static const char *near_matches(struct image *image, const char *name)
{
	const struct places functions = find_best(image, name, rank_any_function);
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
			return arena_format(&image->arena, "%s has no symbols, as %s",
			                    image->objects[i].name, image->objects[i].problem);
	if (image_find_exactly(image, name).count)
		return "that is a variable";
	if (strpbrk(name, "(<"))
		return "give a name without parameters or template arguments";
	if (image->program->elf.is_stripped)
		return "the program is stripped and names only the functions that it exports, "
		       "so use a build that is not (and the program itself, not a script or "
		       "launcher that starts it)";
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
