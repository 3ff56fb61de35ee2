/* Reads an exact profile from the translator, once the command has ended. */
#pragma once

#include "translate/translator.h"

struct code_place {
	const char *file; /* empty for generated code, whose offset is its address */
	uint64_t offset;
};

/* A path is a number that the visitor chooses. */
struct path_visitor {
	uint32_t root, truncated;
	/* Returns the path that goes on through the instruction at that place. */
	uint32_t (*extend)(struct path_visitor *self, uint32_t path, struct code_place place);
	/* `arrivals` is how often control came to its instruction from elsewhere, loops apart. */
	void (*count)(struct path_visitor *self, uint32_t path,
	              const struct translator_counts *counts, uint64_t arrivals);
	/* If not, all of a block is counted at its first instruction. */
	bool (*has_lines)(struct path_visitor *self, const char *file);
};

/* Visits every instruction on every call path. Returns a bit for each enum path_merge. */
unsigned translator_visit_paths(struct translator *translator, struct path_visitor *visitor);
