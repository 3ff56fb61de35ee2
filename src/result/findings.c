/* The part of the saved format that holds comparisons and gates. */
#include "result/findings.h"

#include <string.h>

#include "result/profile.h"

const char *const verdict_names[] = {"same", "lower", "higher", "inconclusive", NULL};
const char *const caveat_names[] = {"none", "load", "unlike", "instrumented", "other-cpu", NULL};
const char *const outcome_names[] = {"passed", "unjudged", "failed", "unjudged", NULL};
static const char *const column_kind_names[] = {"event", "metric", "resource", NULL};

static void code_range(struct codec *codec, const char *key, struct range *range)
{
	codec_fixed_list(codec, key, 2);
	codec_number(codec, NULL, &range->low);
	codec_number(codec, NULL, &range->high);
	codec_end(codec);
	codec_require(codec, !(range->low > range->high), "the ends of %s are out of order", key);
}

static void code_change(struct codec *codec, struct change *change, bool in_region)
{
	codec_brief_object(codec, NULL);
	if (in_region) {
		codec_text(codec, "region", &change->region);
		codec_optional_text(codec, "module", &change->module);
		codec_optional_text(codec, "file", &change->file);
		if (change->file)
			change->line =
				(uint32_t)codec_index(codec, "line", change->line, UINT32_MAX);
		change->kind = codec_choice(codec, "kind", change->kind, column_kind_names);
	}
	codec_text(codec, "name", &change->name);
	codec_number(codec, "change", &change->change);
	code_range(codec, "ci95", &change->ci95);
	if (codec_has(codec, "ci999", !isnan(change->ci999.low)))
		code_range(codec, "ci999", &change->ci999);
	else
		change->ci999 = (struct range){NAN, NAN};
	change->verdict = codec_choice(codec, "verdict", change->verdict, verdict_names);
	change->runs_needed =
		(uint64_t)codec_whole_or_null(codec, "runs_needed", (long)change->runs_needed, 0);
	codec_number(codec, "before", &change->before);
	codec_number(codec, "after", &change->after);
	codec_text(codec, "unit", &change->unit);
	change->status = codec_choice(codec, "status", change->status, status_names);
	if (codec_has(codec, "caveat", change->caveat))
		change->caveat = codec_choice(codec, "caveat", change->caveat, caveat_names);
	codec_optional_number(codec, "noise95", &change->noise95);
	codec_end(codec);
}

/* The changes are in this order: the whole run's by kind, then the regions'. */
static void code_changes(struct codec *codec, struct comparison *comparison)
{
	static const char *const keys[] = {"events", "metrics", "resources", "regions"};
	const unsigned regions = LENGTH(keys) - 1;
	size_t next = 0;

	for (unsigned part = 0; part < LENGTH(keys); part++) {
		size_t length = 0;

		for (size_t i = next; i < comparison->change_count; i++)
			length += part == (comparison->changes[i].region
			                           ? regions
			                           : comparison->changes[i].kind);
		if (!codec_has(codec, keys[part], length || part == COLUMN_EVENT))
			continue;
		for (length = codec_list(codec, keys[part], length); length; length--) {
			if (!codec->writer)
				ARENA_PUSH(codec->arena, comparison->changes,
				           comparison->change_count)
					->kind = part;
			code_change(codec, &comparison->changes[next++], part == regions);
		}
		codec_end(codec);
	}
}

/* The changes of functions or of lines, if there are any. */
static void code_changes_in_code(struct codec *codec, const char *key, struct change **changes,
                                 size_t *count, bool are_lines)
{
	if (!codec_has(codec, key, *count))
		return;
	CODEC_ARRAY(codec, key, *changes, *count);
	for (struct change *change = *changes; change < *changes + *count; change++) {
		code_change(codec, change, true);
		if (are_lines)
			codec_require(codec, change->file, "a line lacks its file");
		else
			codec_require(codec, change->module, "a function lacks its module");
	}
	codec_end(codec);
}

static bool is_listed(const struct comparison *comparison, const char *name)
{
	for (size_t i = 0; i < comparison->listed_functions; i++)
		if (starts_with(comparison->functions[i].region, name))
			return true;
	return false;
}

/* The changes that gates use, by name. Only those of the listed functions are saved. */
static void code_named_changes(struct codec *codec, struct comparison *comparison)
{
	const size_t first = comparison->listed_functions;
	const size_t count =
		codec_list(codec, "named_functions", comparison->function_count - first);

	if (!codec->writer) {
		struct change *all = ARENA_NEW(codec->arena, struct change, first + count);

		memcpy(all, comparison->functions, first * sizeof *all);
		comparison->functions = all;
		comparison->function_count = first + count;
	}
	for (struct change *change = comparison->functions + first;
	     change < comparison->functions + first + count; change++)
		if (!codec->writer || is_listed(comparison, change->region))
			code_change(codec, change, true);
	codec_end(codec);
}

static void code_comparisons(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "comparisons", result->comparisons, result->comparison_count);
	for (size_t i = 0; i < result->comparison_count; i++) {
		struct comparison *comparison = &result->comparisons[i];

		codec_object(codec, NULL);
		codec_strings(codec, "command", &comparison->command, true);
		codec_text_or_null(codec, "baseline", &comparison->baseline);
		codec_optional_text(codec, "name", &comparison->name);
		codec_optional_text(codec, "baseline_name", &comparison->baseline_name);
		codec_flag(codec, "baseline_failed", &comparison->baseline_failed);
		comparison->runs_before =
			codec_whole(codec, "runs_before", comparison->runs_before);
		comparison->runs_after = codec_whole(codec, "runs_after", comparison->runs_after);
		code_changes(codec, comparison);
		code_changes_in_code(codec, "functions", &comparison->functions,
		                     &comparison->listed_functions, false);
		comparison->function_count =
			MAX(comparison->function_count, comparison->listed_functions);
		if (comparison->listed_functions &&
		    codec_has(codec, "named_functions",
		              comparison->function_count > comparison->listed_functions))
			code_named_changes(codec, comparison);
		code_changes_in_code(codec, "lines", &comparison->lines, &comparison->line_count,
		                     true);
		code_other_profile(codec, result, &comparison->other);
		codec_end(codec);
	}
	codec_end(codec);
}

static void code_gates(struct codec *codec, struct result *result)
{
	CODEC_ARRAY(codec, "gates", result->gates, result->gate_count);
	for (size_t i = 0; i < result->gate_count; i++) {
		struct gate *gate = &result->gates[i];

		codec_brief_object(codec, NULL);
		codec_text(codec, "rule", &gate->rule);
		gate->outcome = codec_choice(codec, "outcome", gate->outcome, outcome_names);
		codec_text(codec, "reason", &gate->reason);
		codec_end(codec);
	}
	codec_end(codec);
}

void code_findings(struct codec *codec, struct result *result)
{
	code_profile(codec, result);
	if (codec_has(codec, "comparisons", result->comparison_count))
		code_comparisons(codec, result);
	if (codec_has(codec, "gates", result->gate_count))
		code_gates(codec, result);
}
