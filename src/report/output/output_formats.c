/* The command's formats, the sections that each document has, and which option asks for which. */
#include "base/error.h"
#include "report/output/outputs.h"
#include "report/style.h"
#include "result/findings.h"
#include "result/saved.h"

/* The tables that follow the totals, in every report for people. */
static void add_tables(struct document *document)
{
	static section *const sections[] = {add_interval_statistics,
	                                    add_percentiles,
	                                    add_phases,
	                                    add_breakdown,
	                                    add_regions,
	                                    add_spreads,
	                                    add_usage,
	                                    NULL};

	document_add(document, sections);
}

static void check_focus(struct printer *p)
{
	p->failure = p->focus ? focus_failure(p->arena, p->result, p->focus) : NULL;
}

void text_report(struct printer *p)
{
	static section *const plain[] = {add_verdicts,
	                                 add_plain_heading,
	                                 add_sweep,
	                                 add_plain_totals,
	                                 add_topdown,
	                                 add_legends,
	                                 add_rabbit_statistics,
	                                 add_percentiles,
	                                 add_phases,
	                                 add_breakdown,
	                                 add_regions,
	                                 add_spreads,
	                                 add_comparisons,
	                                 add_plain_usage,
	                                 add_profile,
	                                 add_gates,
	                                 add_notes,
	                                 NULL};
	/* The gates and notes come last, where they stay on the screen. */
	static section *const styled[] = {add_key_figures,
	                                  add_verdicts,
	                                  add_main_changes,
	                                  add_comparisons,
	                                  add_sweep,
	                                  add_heading,
	                                  add_topdown,
	                                  add_totals,
	                                  add_profile,
	                                  add_tables,
	                                  add_gates,
	                                  add_notes,
	                                  NULL};

	text_print_sections(p, plain, styled);
	check_focus(p);
}

void html_report(struct printer *p)
{
	static section *const sections[] = {add_key_figures,
	                                    add_verdicts,
	                                    add_heading,
	                                    add_gates,
	                                    add_notes,
	                                    add_sweep,
	                                    add_sweep_plots,
	                                    add_comparisons,
	                                    add_topdown,
	                                    add_totals,
	                                    add_flame_graphs,
	                                    add_profile,
	                                    add_timelines,
	                                    add_process_spans,
	                                    add_tables,
	                                    add_histograms,
	                                    NULL};

	html_print(p, sections);
	check_focus(p);
}

static void add_failure(struct document *document)
{
	const struct result *result = document->result;

	if (result_failed(result))
		fact_add(block_add(document, BLOCK_FACTS, NULL), "failed",
		         describe_exit(document->arena, result));
}

static void add_main_table(struct document *document)
{
	if (document->result->comparison_count)
		add_main_changes(document);
	else if (result_is_sweep(document->result))
		add_sweep(document);
	else
		add_main_figures(document);
}

static void markdown_report(struct printer *p)
{
	static section *const summary[] = {add_failure, add_verdicts, add_gates, add_main_table,
	                                   NULL};
	static section *const details[] = {add_heading,     add_notes,   add_sweep,
	                                   add_comparisons, add_topdown, add_totals,
	                                   add_profile,     add_tables,  NULL};

	markdown_print(p, summary, details);
	check_focus(p);
}

static void json_report(struct printer *p)
{
	result_save(p->result, notes_in_words(p->arena, p->result), code_findings, false, p->out);
}

static void json_last_line(struct printer *p)
{
	result_save(p->result, notes_in_words(p->arena, p->result), code_findings, true, p->out);
}

static void json_interval(struct printer *p, const struct interval *interval)
{
	interval_save(p->result, interval, p->out);
}

static void perf_lines(struct printer *p)
{
	perf_report(p);
	perf_comparisons(p);
}

static void perf_comments(struct printer *p)
{
	perf_gate_comments(p);
	perf_note_comments(p);
}

static struct output_format main_format(const struct output_options *options)
{
	if (options->format == FORMAT_TEXT)
		return (struct output_format){text_report, options->live ? text_interval : NULL,
		                              .saves_run = false};
	if (options->format == FORMAT_MARKDOWN)
		return (struct output_format){.report = markdown_report};
	if (options->format != FORMAT_JSON)
		return (struct output_format){perf_lines, options->live ? perf_interval : NULL,
		                              .saves_run = false};
	return options->live
	               ? (struct output_format){json_last_line, json_interval, .saves_run = true}
	               : (struct output_format){json_report, .saves_run = true};
}

/* The EVENT of EVENT=FILE, or NULL. A path is all FILE if it has a '/' before its '='. */
static const char *folded_event(struct arena *arena, const char *argument)
{
	const size_t length = strcspn(argument, "=/");

	return length && argument[length] == '=' ? arena_strndup(arena, argument, length) : NULL;
}

static int add_folded(struct arena *arena, struct outputs *outputs, const char *argument)
{
	const char *event = folded_event(arena, argument);

	return outputs_add(outputs, event ? argument + strlen(event) + 1 : argument, false,
	                   (struct output_format){folded_report, .event = event});
}

int outputs_check_names(const struct output_options *options, const struct result *result)
{
	const char *failure = options->focus && result->profile
	                              ? focus_failure(result->arena, result, options->focus)
	                              : NULL;

	for (size_t i = 0; i < options->folded.count; i++) {
		const char *event = folded_event(result->arena, options->folded.items[i]);

		if (event)
			TRY(check_folded_event(result, event));
	}
	return failure ? FAIL(EINVAL, "%s", failure) : 0;
}

static int add_all(struct arena *arena, struct outputs *outputs,
                   const struct output_options *options)
{
	static const struct folder_file files[] = {
		{"intervals.csv", {.report = csv_report, .interval = csv_interval}},
		{"run.json", {.report = json_report, .saves_run = true}},
		{"report.txt", {.report = text_report}},
		{"report.html", {.report = html_report}},
	};
	/* A saved run has no intervals. */
	const size_t first = options->from.count ? 1 : 0;

	TRY(outputs_add(outputs, options->path, options->append, main_format(options)));
	if (options->format == FORMAT_PERF_CSV || options->format == FORMAT_PERF_JSON)
		TRY(outputs_add(outputs, NULL, false,
		                (struct output_format){perf_comments,
		                                       .comments_on_intervals = options->live}));
	else if (options->path && options->has_gates)
		TRY(outputs_add(outputs, NULL, false,
		                (struct output_format){.report = gate_errors}));
	if (options->html_path)
		TRY(outputs_add(outputs, options->html_path, false,
		                (struct output_format){.report = html_report}));
	for (size_t i = 0; i < options->folded.count; i++)
		TRY(add_folded(arena, outputs, options->folded.items[i]));
	if (options->pprof_path)
		TRY(outputs_add(outputs, options->pprof_path, false,
		                (struct output_format){.report = pprof_report}));
	if (options->script_path)
		TRY(outputs_add(outputs, options->script_path, false,
		                (struct output_format){.report = perf_script_report}));
	if (!options->folder)
		return 0;
	return outputs_add_folder(outputs, options->folder, files + first, LENGTH(files) - first);
}

static int add_perf_stat(struct outputs *outputs, const struct output_options *options)
{
	if (options->perf->quiet)
		return 0;
	TRY(outputs_add(
		outputs, options->path, options->append,
		(struct output_format){perf_stat_report, perf_stat_interval, .saves_run = false}));
	return outputs_add(outputs, NULL, false,
	                   (struct output_format){perf_stat_notes, .comments_on_intervals = true});
}

int outputs_open(struct arena *arena, const struct output_options *options, const struct host *host,
                 struct outputs **outputs)
{
	*outputs = outputs_create(arena, options, host);
	const int outcome = options->perf ? add_perf_stat(*outputs, options)
	                                  : add_all(arena, *outputs, options);

	if (outcome < 0)
		outputs_abandon(*outputs);
	return outcome;
}
