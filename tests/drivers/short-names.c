/* Prints the short name of each symbol on standard input, one to a line. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "symbol/demangle/demangle.h"

int main(void)
{
	char *line = NULL, plain[MAX_PLAIN_NAME];
	size_t capacity = 0;

	while (getline(&line, &capacity, stdin) > 0) {
		plain_name(trim(line), plain);
		puts(plain);
	}
	free(line);
	return 0;
}
