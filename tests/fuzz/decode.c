/* Any bytes that a program may run. The result must not depend on what follows the instruction. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "translate/decode/decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Decodes a copy of exactly that size, so that the sanitizer sees a read beyond it. */
static struct instruction decode_first(const uint8_t *bytes, size_t size)
{
	uint8_t *copy = malloc(size + 1);
	struct instruction instruction;

	memcpy(copy + 1, bytes, size);
	decode_instruction(copy + 1, size, &instruction);
	free(copy);
	return instruction;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct instruction whole = decode_first(bytes, size);

	if (whole.kind == INSTRUCTION_TRUNCATED)
		assert(size < LONGEST_INSTRUCTION);
	if (whole.kind >= INSTRUCTION_UNKNOWN)
		return 0;
	assert(whole.length && whole.length <= size && whole.length <= LONGEST_INSTRUCTION);
	assert(whole.modrm_offset < whole.length);
	assert(!whole.is_rip_relative || whole.modrm_offset + 5 <= whole.length);
	assert(whole.status_flags <= STATUS_FLAGS_REPLACED);
	assert(whole.replaced_register < 16 || whole.replaced_register == NO_REGISTER);
	assert(!whole.flops || (whole.flops_event >= TRANSLATOR_FLOPS_X87 &&
	                        whole.flops_event < TRANSLATOR_EVENTS));

	const struct instruction alone = decode_first(bytes, whole.length);

	assert(!memcmp(&alone, &whole, offsetof(struct instruction, flops_event) + 1));
	for (size_t part = 0; part < whole.length; part++)
		assert(decode_first(bytes, part).kind == INSTRUCTION_TRUNCATED);
	return 0;
}
