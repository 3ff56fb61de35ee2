/* A formula that loads is never infinite, and its saved text means the same. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#include "metric/formula.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const double values[] = {0, 3, 1e300, NAN};
	const struct formula *formula, *saved;
	struct arena arena = {0};

	if (!formula_load(&arena, arena_strndup(&arena, (const char *)data, size), LENGTH(values),
	                  &formula)) {
		const double value = formula_eval(formula, values, 2);

		if (isinf(value) || formula_load(&arena, formula->text, LENGTH(values), &saved))
			abort();
		if (!isnan(value) && formula_eval(saved, values, 2) != value)
			abort();
	}
	arena_free(&arena);
	return 0;
}
