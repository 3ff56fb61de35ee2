/*
 * What a user should know beside the numbers. A note is a code and its subjects, such as the
 * events or regions that it is about. notes.def lists the codes and their words.
 */
#pragma once

#include "base/names.h"
#include "result/codec.h"

enum note_code {
	NOTE_NONE,
#define WORDS(code, words) code,
#include "result/notes.def"
#undef WORDS
	NOTE_CODES
};

enum { NOTE_FIGURES = 2 };

/* One thing to tell. All but the code may be left out. The texts are copied. */
struct remark {
	enum note_code code;
	const char *subject, *cause;
	double figures[NOTE_FIGURES];
};

/* All remarks with the same code and cause, one for each subject. */
struct note {
	struct remark *remarks;
	size_t count;
};

/* Set the arena, and leave the rest zero. */
struct notes {
	struct arena *arena;
	struct note *items;
	size_t count;
	struct names known;
};

/* A remark that differs from an earlier one only in its figures is dropped. */
void notes_add(struct notes *notes, const struct remark *remark);
void notes_add_all(struct notes *notes, const struct notes *others);
bool notes_have(const struct notes *notes, enum note_code code);
/* Their part of the saved format. For writing, `words` has each note in words. */
void code_notes(struct codec *codec, struct notes *notes, struct strings words);

/* NOTE(result, NOTE_REFUSED, .subject = name, .cause = reason); */
#define NOTE(owner, ...) notes_add(&(owner)->notes, &(struct remark){.code = __VA_ARGS__})
