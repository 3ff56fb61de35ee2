#pragma once

#include <stddef.h>

/* The bytes of the character that the text begins with, 1 to 4; 0 if it is not valid UTF-8. */
size_t utf8_length(const char *text);
