/* Whatever loads must compare, pool and print in every format, and load again once saved. */
#include <stdlib.h>

#include "analysis/compare.h"
#include "analysis/merge.h"
#include "report/formats.h"
#include "result/saved.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print_and_reload(const struct result *result)
{
	void (*const formats[])(struct printer *) = {text_report, perf_report, html_report};
	struct result again;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	result_save(result, true, out);
	fflush(out);
	if (result_parse(result->arena, "again", text, &again) < 0)
		abort();
	for (size_t i = 0; i < LENGTH(formats); i++)
		formats[i](&(struct printer){.result = result, .out = out, .arena = result->arena});
	fclose(out);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = {0};
	struct result result, pooled;

	if (!result_parse(&arena, "input", arena_strndup(&arena, (const char *)data, size),
	                  &result)) {
		struct pool *pool = pool_begin(&pooled, &result, POOL_RANKS);

		result_compare(&result, &result, &result, "input");
		print_and_reload(&result);
		pool_add(pool, &result, NULL);
		pool_add(pool, &result, NULL);
		pool_end(pool);
	}
	arena_free(&arena);
	return 0;
}
