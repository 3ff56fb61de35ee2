#pragma once

#include <stddef.h>

/* U+FFFD. Every format shows one for each byte that is not part of valid UTF-8. */
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The bytes of the character that the text begins with, 1 to 4; 0 if it is not valid UTF-8. */
size_t utf8_length(const char *text);
