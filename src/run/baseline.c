/* --baseline and --fail-if: what is prepared before the runs, and applied after them. */
#include "run/series.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "report/outputs.h"
#include "result/saved.h"
#include "sys/files.h"

static int check_and_keep(struct arena *scratch, const char *path, char **kept)
{
	struct result parsed;
	char *text;

	TRY(read_text_file(scratch, path, SAVED_MAX_BYTES, &text));
	TRY(result_parse(scratch, path, text, code_findings, &parsed));

	const size_t size = strlen(text) + 1;

	*kept = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (*kept == MAP_FAILED)
		out_of_memory();
	memcpy(*kept, text, size);
	return 0;
}

/*
 * The child's resident memory at the fork counts towards the command's peak. So the baseline is
 * kept as text in a shared mapping, whose pages are not resident in the child, and the heap is
 * trimmed.
 */
static int read_baseline(const char *path, char **kept)
{
	struct arena scratch = {0};
	const int error = check_and_keep(&scratch, path, kept);

	arena_free(&scratch);
#ifdef __GLIBC__
	malloc_trim(0);
#endif
	return error;
}

int checks_prepare(struct checks *checks, const struct repeat_request *request,
                   const struct result *layout)
{
	const bool compares =
		request->baseline || request->versus.count || layout->comparison_count;

	checks->request = request;
	checks->rules = ARENA_NEW(layout->arena, struct rule, request->gates.count);
	for (size_t i = 0; i < request->gates.count; i++) {
		TRY(rule_parse(layout, request->gates.items[i], &checks->rules[i]));
		if (checks->rules[i].relative && !compares)
			return FAIL(EINVAL, "--fail-if '%s': a change needs --baseline or --vs",
			            request->gates.items[i]);
	}
	if (!request->baseline)
		return 0;
	TRY(path_expand(layout->arena, request->baseline, &layout->host, &checks->baseline_path));
	return read_baseline(checks->baseline_path, &checks->baseline);
}

int checks_apply(const struct checks *checks, struct result *result, const struct result *others,
                 size_t other_count)
{
	const struct repeat_request *request = checks->request;

	/* New comparisons and gates replace those that a saved run has. */
	if (request->baseline || request->gates.count)
		result->gate_count = 0;
	if (request->baseline) {
		struct result baseline;

		TRY(result_parse(result->arena, checks->baseline_path, checks->baseline,
		                 code_findings, &baseline));
		munmap(checks->baseline, strlen(checks->baseline) + 1);
		result->comparison_count = 0;
		result_compare(result, &baseline, result, checks->baseline_path);
	}
	for (size_t i = 0; i < other_count; i++)
		result_compare(result, result, &others[i], NULL);
	for (size_t i = 0; i < request->gates.count; i++)
		rule_apply(&checks->rules[i], result, others, other_count);
	return 0;
}
