#pragma once

#include "base/text.h"

/*
 * Splits a command line at blanks, honouring a shell's quotes and backslashes. What a shell would
 * expand or redirect is refused.
 */
int split_words(struct arena *arena, const char *line, struct strings *words);
