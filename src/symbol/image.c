/* Maps the files of a process's code, and searches their symbols. */
#include "symbol/image.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "symbol/demangle/demangle.h"
#include "symbol/maps.h"
#include "sys/files.h"
#include "translate/events.h"

enum search { BY_SOURCE_NAME, BY_SOURCE_NAME_IN_DEBUG_FILES, BY_EXACT_NAME, ALL_FUNCTIONS };

/* Under --instrument, a process also maps the translator, which is none of its libraries. */
static bool is_own_code(const struct code_mapping *code, uint64_t entry)
{
	return (code->start <= entry && entry < code->end) ||
	       !starts_with(code->path, TRANSLATOR_FILE);
}

static int find_objects(pid_t process, uint64_t entry, struct image *image)
{
	struct arena *arena = &image->arena;
	char *lines = sys_read(arena, LIVE_ROOT, "/proc/%d/maps", process);
	struct loaded_object *last = NULL;

	if (!lines)
		return FAIL_ERRNO("cannot read /proc/%d/maps", process);
	for (struct code_mapping code; lines;) {
		if (!parse_code_mapping(strsep(&lines, "\n"), &code) || *code.path != '/' ||
		    !is_own_code(&code, entry))
			continue;
		if (!last || strcmp(code.path, last->path) != 0) {
			last = ARENA_PUSH(arena, image->objects, image->object_count);
			*last = (struct loaded_object){
				.path = code.path, .start = code.start, .offset = code.offset};
			/* Open it under the process's own root, which may be a container's. */
			last->file = mapped_file_open(
				arena_format(arena, "/proc/%d/root%s", process, code.path));
		}
		last->end = code.end;
	}
	return 0;
}

static int read_object(struct loaded_object *object, uint16_t machine)
{
	if (!object->file.bytes)
		return FAIL(EACCES, "it cannot be read");
	TRY(elf_parse(object->file.bytes, object->file.size, machine, &object->elf));
	return elf_load_bias(&object->elf, object->start, object->offset,
	                     object->end - object->start, &object->bias);
}

int image_open(pid_t process, uint64_t entry, uint16_t machine, struct image *image)
{
	*image = (struct image){.process = process};
	TRY(find_objects(process, entry, image));
	for (size_t i = 0; i < image->object_count; i++) {
		struct loaded_object *object = &image->objects[i];

		object->name = file_name_of(object->path);
		object->is_program = object->start <= entry && entry < object->end;
		if (object->is_program)
			image->program = object;
		if (read_object(object, machine) < 0) {
			object->problem = arena_strdup(&image->arena, error_message());
			object->elf.symbols.count = 0;
		}
	}
	if (!image->program)
		return FAIL(ENOENT, "/proc does not show the program of process %d", process);
	return 0;
}

/* Returns how well a symbol matches a name: higher is better, and 0 is no match. */
static int rank_of(enum search search, const char *name, const struct symbol *symbol,
                   const struct loaded_object *object)
{
	if (search == BY_EXACT_NAME)
		return !strcmp(name, symbol->name);
	if (symbol->kind == SYMBOL_VARIABLE)
		return 0;
	if (search == ALL_FUNCTIONS)
		return 1;

	const enum name_match match = match_name(name, symbol->name);

	/* Rank a library's scoped names lower, so `write` means write(2) and not ostream::write. */
	return (int)(match == NAME_IN_SCOPE && object->is_program ? NAME_WHOLE : match);
}

/*
 * Picks the symbols to search. A library's debug file comes last, or the C library's static
 * functions would match common names, such as `init`, along with the program's own.
 */
static const struct elf *symbols_of(const struct image *image, struct loaded_object *object,
                                    enum search search)
{
	if (elf_has_dwarf(&object->elf) || object->problem ||
	    (!object->is_program && search != BY_SOURCE_NAME_IN_DEBUG_FILES))
		return &object->elf;
	if (!object->debug.file.bytes)
		debug_file_open(&object->elf, image->process, object->path, WITH_SYMBOLS,
		                &object->debug);
	return object->debug.file.bytes ? &object->debug.elf : &object->elf;
}

/* Returns all the symbols that share the highest rank. */
static struct matches find_best(struct image *image, const char *name, enum search search)
{
	struct matches matches = {0};
	int best = 1;

	for (size_t i = 0; i < image->object_count; i++) {
		struct loaded_object *object = &image->objects[i];
		const struct elf *elf = symbols_of(image, object, search);

		for (size_t j = 0; j < elf->symbols.count; j++) {
			struct symbol symbol;
			const int rank = elf_symbol(elf, j, &symbol)
			                         ? rank_of(search, name, &symbol, object)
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

struct matches image_find(struct image *image, const char *name)
{
	const struct matches matches = find_best(image, name, BY_SOURCE_NAME);

	return matches.count ? matches : find_best(image, name, BY_SOURCE_NAME_IN_DEBUG_FILES);
}

struct matches image_find_exactly(struct image *image, const char *name)
{
	return find_best(image, name, BY_EXACT_NAME);
}

static const char *near_matches(struct image *image, const char *name)
{
	const struct matches functions = find_best(image, name, ALL_FUNCTIONS);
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
	for (size_t i = 0; i < image->object_count; i++)
		if (image->objects[i].problem)
			return arena_format(&image->arena, "%s has no symbols, because %s",
			                    image->objects[i].name, image->objects[i].problem);
	if (image_find_exactly(image, name).count)
		return "that is a variable";
	if (strpbrk(name, "(<"))
		return "give a name without parameters or template arguments";
	if (image->program->elf.is_stripped && !image->program->debug.file.bytes)
		return "the program is stripped, so only its exported functions have names; "
		       "use an unstripped build, and run it directly, not through a script or "
		       "launcher";
	return "it is misspelt, inlined (prevent that with __attribute__((noinline))), or in a "
	       "library that was not loaded";
}

int image_explain_absence(struct image *image, const char *name)
{
	return FAIL(ENOENT, "no function '%.100s' in %s or its libraries: %s%s", name,
	            image->program->name, likely_cause(image, name), near_matches(image, name));
}

void image_close(struct image *image)
{
	for (size_t i = 0; i < image->object_count; i++) {
		mapped_file_close(&image->objects[i].file);
		mapped_file_close(&image->objects[i].debug.file);
	}
	arena_free(&image->arena);
}
