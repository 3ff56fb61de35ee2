/* Command lines as a shell writes them. */
#pragma once

#include "base/text.h"

/*
 * A command for people to read. Words are quoted where a shell would split or expand them, and the
 * middle of a very long command is left out.
 */
const char *command_line(struct arena *arena, const struct strings *command);
/*
 * Splits a command line at blanks, honouring a shell's quotes and backslashes. What a shell would
 * expand or redirect is refused.
 */
int split_words(struct arena *arena, const char *line, struct strings *words);
