/* A function that fails returns -errno and leaves a message in a thread-local buffer. */
#pragma once

#include <errno.h>

#include "base/macros.h"

/* The arguments may include error_message(), to add context to a callee's message. */
void error_set(const char *format, ...) PRINTF_LIKE(1);
void error_set_errno(const char *format, ...) PRINTF_LIKE(1);
const char *error_message(void);

/* return FAIL(EINVAL, "unknown event '%s'", name); */
#define FAIL(code, ...) (error_set(__VA_ARGS__), -(code))
/* After a libc call: appends ": " and the text of errno. */
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), negative_errno())

static inline int negative_errno(void)
{
	const int code = -errno;

	return code < 0 ? code : -EIO;
}

/* Returns early if the call fails. Use it only where there is nothing to clean up. */
#define TRY(call)                         \
	do {                              \
		const int tried = (call); \
		if (tried < 0)            \
			return tried;     \
	} while (0)
