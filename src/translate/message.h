/* Builds a text in a fixed buffer, with no libc. What does not fit is left out. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct message {
	char *end;   /* where the NUL is */
	char *limit; /* the last byte of the buffer */
};

static inline struct message message_begin(char *buffer, size_t size)
{
	*buffer = '\0';
	return (struct message){buffer, buffer + size - 1};
}

static inline void message_append(struct message *message, const char *text)
{
	while (*text && message->end < message->limit)
		*message->end++ = *text++;
	*message->end = '\0';
}

static inline void message_append_number(struct message *message, uint64_t number, unsigned base)
{
	char digits[24], *first = digits + sizeof digits - 1;

	*first = '\0';
	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	message_append(message, first);
}

/* Reads a number in lower case, and moves past it and the one character that follows it. */
static inline uint64_t take_number(const char **text, unsigned base)
{
	uint64_t number = 0;

	for (;;) {
		const char c = *(*text)++;

		if (c >= '0' && c <= '9')
			number = number * base + (uint64_t)(c - '0');
		else if (base == 16 && c >= 'a' && c <= 'f')
			number = number * base + (uint64_t)(c - 'a' + 10);
		else
			return number;
	}
}
