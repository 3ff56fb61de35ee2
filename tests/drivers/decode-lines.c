/* Decodes each line of hexadecimal bytes, and prints the result, for tests/check-decoder. */
#include <stdio.h>
#include <stdlib.h>

#include "translate/decode/decode.h"

int main(void)
{
	for (char line[256]; fgets(line, sizeof line, stdin);) {
		uint8_t code[LONGEST_INSTRUCTION] = {0};
		size_t size = 0;
		struct instruction found;

		for (char *next = line; size < sizeof code && *next != '\n';)
			code[size++] = (uint8_t)strtoul(next, &next, 16);
		decode_instruction(code, sizeof code, &found);
		printf("%d %d %d %d %d %d %d %d %d\n", found.kind, found.length,
		       found.is_rip_relative, found.displacement, found.loads, found.stores,
		       found.flops, found.flops_event, found.status_flags);
	}
	return 0;
}
