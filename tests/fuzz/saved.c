/* Whatever loads must compare, merge and print in every format, and load again once saved. */
#include <stdlib.h>

#include "analysis/compare.h"
#include "analysis/merge.h"
#include "analysis/profile.h"
#include "analysis/timeline.h"
#include "report/report.h"
#include "result/saved.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print_and_reload(const struct result *result)
{
	void (*const formats[])(struct printer *) = {text_report,  perf_report,
	                                             html_report,  folded_report,
	                                             pprof_report, perf_script_report};
	struct result again;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	result_save(result, notes_in_words(result->arena, result), code_findings, true, out);
	fflush(out);
	if (result_parse(result->arena, "again", text, code_findings, &again) < 0)
		abort();
	for (size_t i = 0; i < LENGTH(formats); i++)
		formats[i](&(struct printer){.result = result, .out = out, .arena = result->arena});
	for (int focuses = 0; focuses < 2; focuses++)
		text_report(&(struct printer){.result = result,
		                              .focus = focuses ? "_start" : NULL,
		                              .out = out,
		                              .arena = result->arena,
		                              .colour = true,
		                              .is_terminal = true,
		                              .unicode = true,
		                              .terminal_width = 40});
	fclose(out);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = {0};
	struct result result, merged;

	if (!result_parse(&arena, "input", arena_strndup(&arena, (const char *)data, size),
	                  code_findings, &result)) {
		struct merge *merge = merge_begin(&merged, &result, MERGE_RANKS);

		result_compare(&result, &result, &result, "input");
		print_and_reload(&result);
		phases_find(&result);
		merge_add(merge, &result, NULL);
		merge_add(merge, &result, NULL);
		profile_merge_add(&merged, &result);
		merge_end(merge);
		profile_merge_end(&merged);
		result_finish(&merged);
	}
	arena_free(&arena);
	return 0;
}
