#pragma once

#include "base/text.h"

/*
 * A command for people to read: its words are quoted where a shell would split or expand them, and
 * the middle of a very long one is left out.
 */
const char *command_line(struct arena *arena, const struct strings *command);
