/* Builds a profile's lists of functions, files and frames. */
#include "result/profile.h"

#include <stdlib.h>

struct profile *profile_make(const struct result *result)
{
	struct arena *arena = result->arena;
	struct profile *profile = ARENA_NEW(arena, struct profile, 1);

	profile->events = ARENA_NEW(arena, struct sampled_event, blocked_index(result) + 1);
	profile->functions_by_key = names_make(arena);
	profile->frames_by_key = names_make(arena);
	profile->files_by_path = names_make(arena);
	profile->stacks = stack_tree_make(arena, blocked_index(result) + 1);
	profile->show_row = profile_show_row;
	return profile;
}

/* The name is left out where there is a symbol, since numbering namesakes changes it. */
static const char *key_of(struct arena *arena, const struct profile_function *function)
{
	return arena_format(arena, "%d %d %zu %s%s", function->is_inlined, !function->symbol,
	                    strlen(function->module), function->module,
	                    function->symbol ?: function->name);
}

struct profile_function *profile_function(struct profile *profile,
                                          const struct profile_function *model)
{
	struct arena *arena = profile->stacks.arena;
	SCRATCH_ARENA(scratch);
	struct profile_function *function = names_get(arena, &profile->functions_by_key,
	                                              key_of(&scratch, model), sizeof *function);

	if (function->name)
		return function;

	/* The key ends with the symbol or the name, so that text need not be copied again. */
	const char *end = function->key.name + function->key.key.length;

	function->symbol = model->symbol ? end - strlen(model->symbol) : NULL;
	function->name =
		model->symbol ? arena_strdup(arena, model->name) : end - strlen(model->name);
	function->module = arena_strdup(arena, model->module);
	function->is_inlined = model->is_inlined;
	function->index = (uint32_t)profile->function_count;
	*ARENA_PUSH(arena, profile->functions, profile->function_count) = function;
	return function;
}

struct profile_function *profile_function_of(const struct profile *profile, const struct row *row)
{
	SCRATCH_ARENA(scratch);
	const struct profile_function model = {.name = row->name,
	                                       .module = row->module,
	                                       .symbol = row->symbol,
	                                       .is_inlined = row->kind == ROW_INLINED};

	return names_find(&profile->functions_by_key, key_of(&scratch, &model));
}

const struct profile_function *profile_find(const struct profile *profile, const char *name,
                                            const char *module)
{
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct profile_function *function = profile->functions[i];

		if (!function->is_inlined && !strcmp(function->name, name) &&
		    !strcmp(function->module, module))
			return function;
	}
	return NULL;
}

const struct profile_file *profile_file(struct profile *profile, const char *path, bool is_library,
                                        time_t built_at)
{
	struct arena *arena = profile->stacks.arena;
	struct profile_file *file = names_find(&profile->files_by_path, path);

	if (!file) {
		file = names_add(arena, &profile->files_by_path, path, sizeof *file);
		file->index = (uint32_t)profile->file_count;
		file->is_library = is_library;
		file->built_at = built_at;
		*ARENA_PUSH(arena, profile->files, profile->file_count) = file;
	}
	return file;
}

time_t profile_built_at(const struct profile *profile, const char *file)
{
	const struct profile_file *found = names_find(&profile->files_by_path, file);

	return found ? found->built_at : 0;
}

uint32_t profile_frame(struct profile *profile, uint32_t function, const struct profile_file *file,
                       uint32_t line)
{
	struct arena *arena = profile->stacks.arena;
	char key[32];

	snprintf(key, sizeof key, "%x %x %x", function, file ? file->index + 1 : 0,
	         file ? line : 0);

	struct profile_frame *frame = names_find(&profile->frames_by_key, key);

	if (!frame) {
		frame = names_add(arena, &profile->frames_by_key, key, sizeof *frame);
		*frame = (struct profile_frame){frame->key,      (uint32_t)profile->frame_count,
		                                function,        file ? file->key.name : NULL,
		                                file ? line : 0, file && file->is_library};
		*ARENA_PUSH(arena, profile->frames, profile->frame_count) = frame;
	}
	return frame->index;
}

uint32_t profile_placeholder(struct profile *profile, const char *name)
{
	const struct profile_function model = {.name = name, .module = ""};

	return profile_frame(profile, profile_function(profile, &model)->index, NULL, 0);
}

size_t short_name_length(const char *name, const char *symbol)
{
	const char *mark = symbol ? strrchr(name, '#') : NULL;

	return mark && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")] ? (size_t)(mark - name)
	                                                                    : strlen(name);
}

static int compare_short_names(const struct profile_function *a, const struct profile_function *b)
{
	return a->is_inlined - b->is_inlined ?: strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
}

static int by_name_and_symbol(const void *left, const void *right)
{
	const struct profile_function *a = *(struct profile_function *const *)left;
	const struct profile_function *b = *(struct profile_function *const *)right;

	return compare_short_names(a, b) ?: strcmp(a->symbol ?: "", b->symbol ?: "");
}

/* A function with no symbol of its own keeps the bare name. */
void profile_number_namesakes(struct profile *profile)
{
	struct arena *arena = profile->stacks.arena;
	SCRATCH_ARENA(scratch);
	const size_t count = profile->function_count, size = sizeof(struct profile_function *);
	struct profile_function **sorted = arena_copy(&scratch, profile->functions, count, size);

	for (size_t i = 0; i < count; i++) {
		const size_t length = short_name_length(sorted[i]->name, sorted[i]->symbol);

		if (sorted[i]->name[length])
			sorted[i]->name = arena_strndup(arena, sorted[i]->name, length);
	}
	qsort(sorted, count, size, by_name_and_symbol);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1;
		     end < count && !compare_short_names(sorted[first], sorted[end]);)
			end++;
		for (size_t i = first; end > first + 1 && i < end; i++)
			if (sorted[i]->symbol)
				sorted[i]->name = arena_format(arena, "%s#%zu", sorted[i]->name,
				                               i - first + 1);
	}
}

bool event_is_profiled(const struct result *result, size_t event)
{
	for (size_t i = 0; i < result->rows.count; i++)
		if (result->rows.items[i]->kind == ROW_FUNCTION &&
		    result->rows.items[i]->cells[event].value > 0)
			return true;
	return false;
}

size_t first_profiled_event(const struct result *result)
{
	size_t found = NO_INDEX;

	for (size_t i = 0; i < result->event_count; i++) {
		if (!event_is_profiled(result, i))
			continue;
		if (!i || is_nanoseconds(result->columns[i].dimension))
			return i;
		found = MIN(found, i);
	}
	return found;
}

/*
 * The number of samples in a part is taken to be binomial. One more sample is allowed for, inside
 * the root and outside it, so that the bound also holds for few samples or none.
 */
double sampling_bound(const struct cell *total, struct sampled_event event, double value,
                      double squares)
{
	const double whole = (double)total->value, one = event.period;

	if (!(one > 0 && whole > 0))
		return 0;
	if (event.gives_total)
		return 1.96 * sqrt(squares + one * one) + one + event.missed;

	const double elsewhere = fmax(fmin((whole - value + one) / whole, 1), 0);
	const double bound = 1.96 * sqrt((squares + one * one) * elsewhere) + one + event.missed;

	return fmin(bound, whole) + fmax(total->error95, 0) * value / whole;
}

double profile_bound(const struct result *result, const struct profile *profile, size_t count,
                     double value)
{
	const struct sampled_event event = profile->events[count];

	if (count == blocked_index(result))
		return 0;
	return sampling_bound(&result->total->cells[count], event, value, value * event.period);
}
