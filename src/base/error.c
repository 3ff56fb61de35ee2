/* Formats and holds each thread's last error message. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[768];

VPRINTF_LIKE(2) static void set_message(const char *cause, const char *format, va_list args)
{
	char text[sizeof message];

	vsnprintf(text, sizeof text, format, args);
	if (cause)
		snprintf(message, sizeof message, "%.640s: %s", text, cause);
	else
		memcpy(message, text, sizeof message);
}

void error_set(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	set_message(NULL, format, args);
	va_end(args);
}

void error_set_errno(const char *format, ...)
{
	const int code = errno;
	va_list args;

	va_start(args, format);
	set_message(strerror(code), format, args);
	va_end(args);
	errno = code;
}

const char *error_message(void)
{
	return message;
}
