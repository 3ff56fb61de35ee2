/* What a program holds at a function: its name, and its first instruction. */
#include <string.h>

#include "base/arena.h"
#include "collect/ptrace/isa.h"
#include "symbol/demangle/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct arena arena = {0};
	const char *text = arena_strndup(&arena, (const char *)bytes, size);
	uint8_t code[SLOT_BYTES] = {0};

	match_name("operator()", arena_format(&arena, "_Z%s", text));
	match_name("operator()", arena_format(&arena, "_R%s", text));
	match_name("operator()", arena_format(&arena, "_ZN%s17h0123456789abcdefE", text));
	match_name(text, text);
	memcpy(code, text, MIN(size, sizeof code));
	isa_x86_64.displace(code, 0x10000);
	isa_arm64.displace(code, 0x10000);
	arena_free(&arena);
	return 0;
}
