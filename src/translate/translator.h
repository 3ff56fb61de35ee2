/*
 * This folder counts instructions, branches, loads, stores and FLOPs with no PMU. It runs the
 * command from a translated copy of its own x86-64 code, with an increment in each basic block.
 *
 * runtime/ is a small program with no libc, which is built into pcount and executed in place of the
 * command. It loads the command and translates it, with the decoder in decode/. All its processes
 * count into memory that they share with pcount (shared.h). This header is pcount's side.
 */
#pragma once

#include <stdbool.h>

#include "base/text.h"
#include "translate/events.h"

struct translator;

struct translator_options {
	enum cpu_level level;
	bool keeps_tasks;       /* for translator_tasks() */
	bool no_inherit;        /* only the command's first thread counts */
	bool counts_paths;      /* see shared_paths.h */
	bool follows_functions; /* see shared_calls.h */
	bool starts_off;        /* nothing counts until translator_switch() */
};

struct translator_outcome {
	/* Why the command was killed, such as an unknown instruction; else NULL. */
	const char *failure;
	/* Each program that ran natively and uncounted, with the reason: "/bin/su (setuid)". */
	struct strings untranslated;
	bool is_layout_fixed; /* address randomisation was off */
};

/* Fails on other processors than x86-64, and if the CPU is below that level. */
int translator_open(struct translator **translator, struct arena *arena,
                    const struct translator_options *options);
/* What the child needs for translator_exec(). It is close-on-exec. */
int translator_descriptor(const struct translator *translator);
/* Like execvpe(), for the child. It allocates nothing, so it can follow vfork(). */
void translator_exec(int descriptor, char *const *arguments, char *const *environment);

/* The counts so far, of all tasks. It may be called at any time, and stops nothing. */
void translator_read(struct translator *translator, struct translator_counts *counts);
/* What runs while the counting is off is left out of all totals and tasks. */
void translator_switch(struct translator *translator, bool on);
struct translator_outcome translator_outcome(struct translator *translator);
/* Safe on NULL. */
void translator_close(struct translator *translator);
