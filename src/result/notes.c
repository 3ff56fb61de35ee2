#include "result/notes.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

struct known_note {
	struct named key;
	size_t index;
};

static const char *copy_text(struct arena *arena, const char *text)
{
	return text ? arena_strdup(arena, text) : NULL;
}

/* `known` has a key for each note, and one for each of its remarks. */
void notes_add(struct notes *notes, const struct remark *remark)
{
	struct arena *arena = notes->arena;
	SCRATCH_ARENA(scratch);

	if (!notes->known.buckets)
		notes->known = names_make(arena);

	const char *note_key = arena_format(&scratch, "%u %s", remark->code, remark->cause ?: "");
	struct known_note *known = names_find(&notes->known, note_key);

	if (!known) {
		known = names_add(arena, &notes->known, note_key, sizeof *known);
		known->index = notes->count;
		(void)ARENA_PUSH(arena, notes->items, notes->count);
	}
	struct note *note = &notes->items[known->index];
	const char *key = arena_format(&scratch, "%zu: %s", known->index, remark->subject ?: "");

	if (names_find(&notes->known, key))
		return;
	names_add(arena, &notes->known, key, sizeof(struct named));
	struct remark *added = ARENA_PUSH(arena, note->remarks, note->count);

	*added = *remark;
	added->subject = copy_text(arena, remark->subject);
	added->cause = note->count > 1 ? note->remarks->cause : copy_text(arena, remark->cause);
}

bool notes_have(const struct notes *notes, enum note_code code)
{
	for (size_t i = 0; i < notes->count; i++)
		if (notes->items[i].remarks->code == code)
			return true;
	return false;
}

void notes_add_all(struct notes *notes, const struct notes *others)
{
	for (size_t i = 0; i < others->count; i++)
		for (size_t j = 0; j < others->items[i].count; j++)
			notes_add(notes, &others->items[i].remarks[j]);
}

/* "user-mode-only" for NOTE_USER_MODE_ONLY. */
static const char *name_of(struct arena *arena, enum note_code code)
{
	static const char *const identifiers[NOTE_CODES] = {
#define WORDS(code, words) [code] = #code,
#include "result/notes.def"
#undef WORDS
	};
	char *const name = arena_strdup(arena, identifiers[code] + strlen("NOTE_"));

	for (char *at = name; *at; at++)
		*at = *at == '_' ? '-' : (char)tolower((unsigned char)*at);
	return name;
}

/* A code that this version does not know gives NOTE_SAVED. */
static enum note_code code_of(struct arena *arena, const char *name)
{
	for (enum note_code code = NOTE_NONE + 1; code < NOTE_CODES; code++)
		if (!strcmp(name_of(arena, code), name))
			return code;
	return NOTE_SAVED;
}

static void code_remark(struct codec *codec, struct remark *remark)
{
	codec_object(codec, NULL);
	codec_optional_text(codec, "subject", &remark->subject);
	if (codec_has(codec, "figures", remark->figures[0] != 0 || remark->figures[1] != 0)) {
		codec_fixed_list(codec, "figures", NOTE_FIGURES);
		for (size_t i = 0; i < NOTE_FIGURES; i++)
			codec_number(codec, NULL, &remark->figures[i]);
		codec_end(codec);
	}
	codec_end(codec);
}

/* When reading, `note` is empty, and its remarks are added to `notes`. */
static void code_note(struct codec *codec, struct arena *scratch, struct notes *notes,
                      struct note note, const char *words)
{
	struct remark shared = note.count ? *note.remarks : (struct remark){.code = NOTE_SAVED};
	const char *name = name_of(scratch, shared.code);

	codec_brief_object(codec, NULL);
	codec_text(codec, "code", &name);
	if (!codec->writer)
		shared.code = code_of(scratch, name);
	if (shared.code != NOTE_SAVED) {
		codec_optional_text(codec, "cause", &shared.cause);
		note.count = codec_list(codec, "remarks", note.count);
		codec_require(codec, note.count, "a note has no remarks");
		for (size_t i = 0; i < note.count; i++) {
			struct remark remark = note.remarks ? note.remarks[i] : shared;

			code_remark(codec, &remark);
			if (!codec->writer)
				notes_add(notes, &remark);
		}
		codec_end(codec);
	} else if (!codec->writer) {
		notes_add(notes, &(struct remark){.code = NOTE_SAVED, .cause = words});
	}
	codec_end(codec);
}

void code_notes(struct codec *codec, struct notes *notes, struct strings words)
{
	SCRATCH_ARENA(scratch);
	bool has_codes = false;

	assert(!codec->writer || words.count == notes->count);
	for (size_t i = 0; codec->writer && i < notes->count; i++)
		has_codes |= notes->items[i].remarks->code != NOTE_SAVED;
	codec_strings(codec, "notes", &words, false);
	if (codec_has(codec, "note_codes", has_codes)) {
		const size_t count = codec_fixed_list(codec, "note_codes", words.count);

		for (size_t i = 0; i < count; i++)
			code_note(codec, &scratch, notes,
			          codec->writer ? notes->items[i] : (struct note){0},
			          words.items[i]);
		codec_end(codec);
	} else if (!codec->writer) {
		for (size_t i = 0; i < words.count; i++)
			notes_add(notes,
			          &(struct remark){.code = NOTE_SAVED, .cause = words.items[i]});
	}
}
