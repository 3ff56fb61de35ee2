/* Writes a profile as pprof's protocol buffer. The field numbers are those of profile.proto. */
#include <assert.h>

#include "report/profile/views.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINED = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

struct message {
	struct arena *arena;
	unsigned char *bytes;
	size_t length;
};

struct numbered {
	struct named key;
	uint64_t number; /* from 1 */
};

struct pprof_writer {
	struct printer *p;
	const struct profile *profile;
	struct names strings, mappings;
	/* A location is a real frame and those inlined into it, so it is a path in this tree. */
	struct stack_tree locations;
	uint32_t *location_of; /* each node of the stacks */
	bool *is_written;      /* for each count */
	double *carried;       /* for each count, what rounding has left over so far */
	/* A field of the profile, a field of that, and what goes before the first in the file. */
	struct message outer, inner, head;
};

static void put_varint(struct message *message, uint64_t value)
{
	do
		*ARENA_PUSH(message->arena, message->bytes, message->length) =
			(unsigned char)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
	while (value >>= 7);
}

static void put_number(struct message *message, unsigned field, uint64_t value)
{
	put_varint(message, field << 3 | WIRE_VARINT);
	put_varint(message, value);
}

/* Moves the inner message into the outer one. */
static void put_inner(struct pprof_writer *w, unsigned field)
{
	put_varint(&w->outer, field << 3 | WIRE_BYTES);
	put_varint(&w->outer, w->inner.length);
	for (size_t i = 0; i < w->inner.length; i++)
		*ARENA_PUSH(w->p->arena, w->outer.bytes, w->outer.length) = w->inner.bytes[i];
	w->inner.length = 0;
}

static void write_field(struct pprof_writer *w, unsigned field, const void *bytes, size_t length)
{
	w->head.length = 0;
	put_varint(&w->head, field << 3 | WIRE_BYTES);
	put_varint(&w->head, length);
	fwrite(w->head.bytes, 1, w->head.length, w->p->out);
	fwrite(bytes, 1, length, w->p->out);
}

static void write_outer(struct pprof_writer *w, unsigned field)
{
	write_field(w, field, w->outer.bytes, w->outer.length);
	w->outer.length = 0;
}

/* Writes the string at once if it is new, since the profile's fields may come in any order. */
static uint64_t string_index(struct pprof_writer *w, const char *raw)
{
	const char *text = escape_text(w->p->arena, raw);
	struct numbered *entry = names_get(w->p->arena, &w->strings, text, sizeof *entry);

	if (!entry->number) {
		entry->number = w->strings.count;
		write_field(w, PROFILE_STRING, text, strlen(text));
	}
	return entry->number - 1;
}

/* Each mapping says that it has its names already, or pprof would look for the file. */
static uint64_t mapping_id(struct pprof_writer *w, const char *module)
{
	struct numbered *entry = names_get(w->p->arena, &w->mappings, module, sizeof *entry);

	if (entry->number)
		return entry->number;
	entry->number = w->mappings.count;
	put_number(&w->outer, MAPPING_ID, entry->number);
	put_number(&w->outer, MAPPING_FILE, string_index(w, module));
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		put_number(&w->outer, field, true);
	write_outer(w, PROFILE_MAPPING);
	return entry->number;
}

/* Writes each frame as a function, since pprof's have a file. pprof merges those that are equal. */
static void write_functions(struct pprof_writer *w)
{
	for (size_t i = 0; i < w->profile->frame_count; i++) {
		const struct profile_frame *frame = w->profile->frames[i];

		put_number(&w->outer, FUNCTION_ID, i + 1);
		put_number(&w->outer, FUNCTION_NAME,
		           string_index(w, w->profile->functions[frame->function]->name));
		put_number(&w->outer, FUNCTION_FILE, string_index(w, frame->file ?: ""));
		write_outer(w, PROFILE_FUNCTION);
	}
}

static void write_locations(struct pprof_writer *w)
{
	const struct stack_tree *stacks = &w->profile->stacks;

	for (uint32_t i = 1; i < stacks->node_count; i++) {
		const uint32_t outer = node_function(w->profile, i)->is_inlined
		                               ? w->location_of[stacks->nodes[i].caller]
		                               : STACK_ROOT;

		w->location_of[i] = stack_tree_callee(&w->locations, outer, stacks->nodes[i].frame);
	}
	for (uint32_t i = 1; i < w->locations.node_count; i++) {
		const struct stack_node *nodes = w->locations.nodes;
		const uint32_t function = w->profile->frames[nodes[i].frame]->function;
		const uint64_t mapping = mapping_id(w, w->profile->functions[function]->module);

		put_number(&w->outer, LOCATION_ID, i);
		put_number(&w->outer, LOCATION_MAPPING, mapping);
		for (uint32_t at = i; at != STACK_ROOT; at = nodes[at].caller) {
			put_number(&w->inner, LINE_FUNCTION, nodes[at].frame + 1);
			put_number(&w->inner, LINE_NUMBER,
			           w->profile->frames[nodes[at].frame]->line);
			put_inner(w, LOCATION_LINE);
		}
		write_outer(w, PROFILE_LOCATION);
	}
}

static void put_label(struct pprof_writer *w, const char *key, const char *text)
{
	put_number(&w->inner, LABEL_KEY, string_index(w, key));
	put_number(&w->inner, LABEL_TEXT, string_index(w, text));
	put_inner(w, SAMPLE_LABEL);
}

/* `thread` may be NULL. Values are whole, and what rounding takes is added to the next sample. */
static void write_sample(struct pprof_writer *w, uint32_t node, const double *counts,
                         const struct profile_thread *thread)
{
	const struct stack_tree *stacks = &w->profile->stacks;
	bool has_value = false;

	for (size_t i = 0; i < stacks->width; i++) {
		if (!w->is_written[i])
			continue;
		const double value =
			counts[i] > 0 ? fmin(fmax(round(counts[i] + w->carried[i]), 0), 0x1p62) : 0;

		w->carried[i] += counts[i] - value;
		has_value |= value > 0;
		put_varint(&w->inner, (uint64_t)value);
	}
	if (!has_value) {
		w->inner.length = 0;
		return;
	}
	put_inner(w, SAMPLE_VALUES);
	for (bool is_innermost = true; node != STACK_ROOT; node = stacks->nodes[node].caller) {
		if (is_innermost)
			put_varint(&w->inner, w->location_of[node]);
		is_innermost = !node_function(w->profile, node)->is_inlined;
	}
	put_inner(w, SAMPLE_LOCATIONS);
	if (thread) {
		put_label(w, "thread",
		          arena_format(w->p->arena, "%s-%ld", thread->name ?: "", thread->id));
		put_label(w, "process", arena_format(w->p->arena, "%ld", thread->process));
	}
	write_outer(w, PROFILE_SAMPLE);
}

/*
 * The stacks have the true counts, and the log only knows the threads. So each stack is shared
 * among the threads as its samples are, and what has no samples gets no thread.
 */
static void write_samples(struct pprof_writer *w)
{
	const struct profile *profile = w->profile;
	const struct stack_tree *stacks = &profile->stacks;
	/* Its first level has the nodes of the stacks, and its second their threads. */
	struct stack_tree logged = stack_tree_make(w->p->arena, stacks->width);
	double *part = ARENA_NEW(w->p->arena, double, stacks->width);

	for (uint32_t node = 1; node < stacks->node_count; node++) {
		const uint32_t same = stack_tree_callee(&logged, STACK_ROOT, node);

		assert(same == node);
	}
	for (size_t i = 0; i < profile->sample_count; i++) {
		const struct profile_sample *sample = &profile->samples[i];

		if (sample->node == STACK_ROOT)
			continue;
		const uint32_t of_thread = stack_tree_callee(&logged, sample->node, sample->thread);

		stack_tree_counts(&logged, sample->node)[sample->count] += sample->weight;
		stack_tree_counts(&logged, of_thread)[sample->count] += sample->weight;
	}
	for (uint32_t node = 1; node < stacks->node_count; node++) {
		const double *counts = stacks->nodes[node].counts, *all = logged.nodes[node].counts;

		for (size_t k = 0; counts && k < stacks->width; k++)
			part[k] = all && all[k] > 0 ? 0 : counts[k];
		if (counts)
			write_sample(w, node, part, NULL);
	}
	for (size_t i = stacks->node_count; i < logged.node_count; i++) {
		const struct stack_node *thread = &logged.nodes[i];
		const double *counts = stacks->nodes[thread->caller].counts;
		const double *all = logged.nodes[thread->caller].counts;

		for (size_t k = 0; counts && k < stacks->width; k++)
			part[k] = all[k] > 0 ? counts[k] * thread->counts[k] / all[k] : 0;
		if (counts)
			write_sample(w, thread->caller, part, &profile->threads[thread->frame]);
	}
}

static void write_heading(struct pprof_writer *w, size_t first)
{
	const struct result *result = w->p->result;
	const struct strings notes = notes_in_words(w->p->arena, result);

	string_index(w, "");
	for (size_t i = 0; i <= blocked_index(result); i++) {
		const char *unit = count_unit(result, i);

		w->is_written[i] = i == first || count_is_profiled(result, i);
		if (!w->is_written[i])
			continue;
		put_number(&w->outer, TYPE_NAME, string_index(w, count_name(result, i)));
		put_number(&w->outer, TYPE_UNIT,
		           string_index(w, is_nanoseconds(dimension_of_unit(unit)) ? "nanoseconds"
		                           : *unit                                 ? unit
		                                                                   : "count"));
		write_outer(w, PROFILE_SAMPLE_TYPE);
	}
	put_number(&w->outer, PROFILE_DEFAULT_TYPE, string_index(w, count_name(result, first)));
	if (row_seconds(result->total) > 0 && !time_includes_translator(result))
		put_number(&w->outer, PROFILE_DURATION,
		           (uint64_t)fmin(row_seconds(result->total) * NS_PER_S, 0x1p62));
	for (size_t i = 0; i < notes.count; i++)
		put_number(&w->outer, PROFILE_COMMENT, string_index(w, notes.items[i]));
	fwrite(w->outer.bytes, 1, w->outer.length, w->p->out);
	w->outer.length = 0;
}

void pprof_report(struct printer *p)
{
	const struct profile *profile = p->result->profile;

	if (!profile)
		return;

	const size_t first = leading_count(p->result);
	struct arena *arena = p->arena;
	struct pprof_writer w = {p,
	                         profile,
	                         names_make(arena),
	                         names_make(arena),
	                         .locations = stack_tree_make(arena, 0),
	                         .location_of =
	                                 ARENA_NEW(arena, uint32_t, profile->stacks.node_count),
	                         .is_written = ARENA_NEW(arena, bool, profile->stacks.width),
	                         .carried = ARENA_NEW(arena, double, profile->stacks.width)};

	w.outer.arena = w.inner.arena = w.head.arena = arena;
	write_heading(&w, first);
	/* pprof takes the first mapping for the program, so the hottest function's goes first. */
	const struct indexes hottest = rank_values(arena, profile_own_counts(arena, profile, first),
	                                           profile->function_count);

	if (hottest.count)
		mapping_id(&w, profile->functions[*hottest.items]->module);
	write_functions(&w);
	write_locations(&w);
	write_samples(&w);
}
