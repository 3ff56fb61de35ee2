#include "result/notes.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

struct known_note {
	struct named key;
	size_t index;
};

/*
 * Each rank of a job may have saved the same note with its own measurements, so these are left out
 * of the key. Digits in a word, in quotes or after "CPU" belong to a name, and stay.
 */
static const char *without_figures(struct arena *arena, const char *text)
{
	char *const kept = arena_strdup(arena, text), *end = kept;
	bool quoted = false;

	for (const char *at = text; *at;) {
		const bool starts_word = at == text || at[-1] == ' ' || at[-1] == '(';
		const bool names_cpu = at - text >= 4 && starts_with(at - 4, "CPU ");

		if (starts_word && !quoted && !names_cpu && isdigit((unsigned char)*at)) {
			at += strspn(at, "0123456789.");
			continue;
		}
		if (*at == '\'')
			quoted = starts_word && !quoted;
		*end++ = *at++;
	}
	*end = '\0';
	return kept;
}

static const char *copy_text(struct arena *arena, const char *text)
{
	return text ? arena_strdup(arena, text) : NULL;
}

static void add_remark(struct notes *notes, struct arena *scratch, const struct remark *remark)
{
	struct arena *arena = notes->arena;
	const char *cause = remark->code == NOTE_SAVED ? without_figures(scratch, remark->cause)
	                                               : remark->cause;
	const char *note_key = arena_format(scratch, "%u %s", remark->code, cause ?: "");
	struct known_note *known = names_find(&notes->known, note_key);

	if (!known) {
		known = names_add(arena, &notes->known, note_key, sizeof *known);
		known->index = notes->count;
		(void)ARENA_PUSH(arena, notes->items, notes->count);
	}
	struct note *note = &notes->items[known->index];
	const char *key = arena_format(scratch, "%zu: %s", known->index, remark->subject ?: "");

	if (names_find(&notes->known, key))
		return;
	names_add(arena, &notes->known, key, sizeof(struct named));
	struct remark *added = ARENA_PUSH(arena, note->remarks, note->count);

	*added = *remark;
	added->subject = copy_text(arena, remark->subject);
	added->cause = note->count > 1 ? note->remarks->cause : copy_text(arena, remark->cause);
}

void notes_add(struct notes *notes, const struct remark *remark)
{
	struct arena scratch = {0};

	if (!notes->known.buckets)
		notes->known = names_make(notes->arena);
	add_remark(notes, &scratch, remark);
	arena_free(&scratch);
}

void notes_add_saved(struct notes *notes, const char *text)
{
	struct note *note = ARENA_PUSH(notes->arena, notes->items, notes->count);

	*ARENA_PUSH(notes->arena, note->remarks, note->count) =
		(struct remark){.code = NOTE_SAVED, .cause = text};
}

void notes_add_all(struct notes *notes, const struct notes *others)
{
	for (size_t i = 0; i < others->count; i++)
		for (size_t j = 0; j < others->items[i].count; j++)
			notes_add(notes, &others->items[i].remarks[j]);
}
