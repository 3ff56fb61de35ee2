#include "report/outputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "report/destination.h"
#include "report/formats.h"
#include "report/paths.h"
#include "result/saved.h"

struct writer {
	void (*report)(struct printer *p);
	void (*interval)(struct printer *p, const struct interval *interval); /* may be NULL */
};

/* Its printer writes to memory, from where whole lines are sent on. */
struct output {
	struct writer writer;
	struct destination destination;
	struct printer printer;
	char *text;
	size_t length;
};

enum { MAX_OUTPUTS = 7 }; /* the report, its comments, the page, and the folder's four */

struct outputs {
	struct arena *arena, scratch;
	struct output_options options;
	struct host host;
	struct output list[MAX_OUTPUTS];
	size_t count;
	const char *made_folder;
	struct strings notes;
};

static void json_report(struct printer *p)
{
	result_save(p->result, false, p->out);
}

static void json_last_line(struct printer *p)
{
	result_save(p->result, true, p->out);
}

static void json_interval(struct printer *p, const struct interval *interval)
{
	interval_save(p->result, interval, p->out);
}

/* For an output that only needs to know that there were intervals. */
static void skip_interval(struct printer *p, const struct interval *interval)
{
	(void)p;
	(void)interval;
}

static struct writer writer_of(enum format format, bool live)
{
	if (format == FORMAT_TEXT)
		return (struct writer){text_report, live ? text_interval : NULL};
	if (format == FORMAT_JSON)
		return live ? (struct writer){json_last_line, json_interval}
		            : (struct writer){json_report, NULL};
	return (struct writer){perf_report, live ? perf_interval : NULL};
}

static const char *environment(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && *value ? value : otherwise;
}

static void describe_terminal(struct printer *p, int fd)
{
	struct winsize size;
	const char *locale =
		environment("LC_ALL", environment("LC_CTYPE", environment("LANG", "C")));

	if (!ioctl(fd, TIOCGWINSZ, &size))
		p->terminal_width = size.ws_col;
	p->unicode = strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
	p->colour = !environment("NO_COLOR", NULL) && strcmp(environment("TERM", ""), "dumb");
}

static bool saves_run(const struct output *output)
{
	return !output->destination.append && !output->destination.borrowed &&
	       (output->writer.report == json_report || output->writer.report == json_last_line);
}

static int check_overlap(const struct outputs *outputs, const struct output *output)
{
	const struct destination *added = &output->destination;
	const char *baseline = outputs->options.baseline;
	const struct strings *from = &outputs->options.from;
	struct stat file;

	for (const struct output *other = outputs->list; other != output; other++)
		if (!added->borrowed && destination_clobbers(added, &other->destination.identity))
			return FAIL(EINVAL, "two outputs name the same file, %s", added->name);
	for (size_t i = 0; i < from->count; i++)
		if (!stat(from->items[i], &file) && destination_clobbers(added, &file))
			return FAIL(EINVAL, "%s is the saved run being read: name another output",
			            from->items[i]);
	if (baseline && !saves_run(output) && !stat(baseline, &file) &&
	    destination_clobbers(added, &file))
		return FAIL(EINVAL,
		            "%s is the baseline: name another output, or replace it with --json -o",
		            baseline);
	return 0;
}

static int add_output(struct outputs *outputs, const char *path, bool append, struct writer writer)
{
	struct output *output = &outputs->list[outputs->count];

	TRY(destination_open(&output->destination, path, append));
	outputs->count++;
	output->writer = writer;
	output->printer = (struct printer){.arena = &outputs->scratch,
	                                   .out = open_memstream(&output->text, &output->length)};
	if (!output->printer.out)
		out_of_memory();
	output->printer.separator = outputs->options.separator;
	if (S_ISCHR(output->destination.identity.st_mode) && isatty(output->destination.fd))
		describe_terminal(&output->printer, output->destination.fd);
	return check_overlap(outputs, output);
}

static int resolve(struct outputs *outputs, const char *pattern, bool append, const char **path)
{
	TRY(path_expand(outputs->arena, pattern, &outputs->host, path));
	if (append || outputs->options.from.count ||
	    !path_is_shared(pattern, *path, &outputs->host))
		return 0;
	strings_add_once(outputs->arena, &outputs->notes,
	                 "so that no rank overwrites another's %s, the others put their number in "
	                 "that name; %%r chooses its place",
	                 pattern);
	*path = path_for_rank(outputs->arena, *path, &outputs->host);
	return 0;
}

static int add_file(struct outputs *outputs, const char *pattern, bool append, struct writer writer)
{
	const char *path = NULL;

	if (pattern)
		TRY(resolve(outputs, pattern, append, &path));
	return add_output(outputs, path, append, writer);
}

static int add_folder(struct outputs *outputs, const char *pattern)
{
	static const struct {
		const char *name;
		struct writer writer;
	} files[] = {
		{"intervals.csv", {csv_report, csv_interval}},
		{"run.json", {json_report, NULL}},
		{"report.txt", {text_report, NULL}},
		{"report.html", {html_report, NULL}},
	};
	char *trimmed = arena_strdup(outputs->arena, pattern);
	const char *folder;

	for (size_t end = strlen(trimmed); end > 1 && trimmed[end - 1] == '/';)
		trimmed[--end] = '\0';
	TRY(resolve(outputs, trimmed, false, &folder));
	if (!mkdir(folder, 0777))
		outputs->made_folder = folder;
	else if (errno != EEXIST)
		return FAIL_ERRNO("cannot make the folder %s", folder);
	for (size_t i = 0; i < LENGTH(files); i++) {
		const char *path = arena_format(outputs->arena, "%s/%s", folder, files[i].name);

		/* A saved run has no intervals. */
		if (!files[i].writer.interval || !outputs->options.from.count)
			TRY(add_output(outputs, path, false, files[i].writer));
	}
	return 0;
}

static int add_all(struct outputs *outputs, const struct output_options *options)
{
	if (options->baseline)
		TRY(path_expand(outputs->arena, options->baseline, &outputs->host,
		                &outputs->options.baseline));
	TRY(add_file(outputs, options->path, options->append,
	             writer_of(options->format, options->live)));
	if (options->format == FORMAT_PERF_CSV || options->format == FORMAT_PERF_JSON)
		TRY(add_file(outputs, NULL, false,
		             (struct writer){perf_comments, options->live ? skip_interval : NULL}));
	if (options->html_path)
		TRY(add_file(outputs, options->html_path, false,
		             (struct writer){html_report, NULL}));
	return options->folder ? add_folder(outputs, options->folder) : 0;
}

int outputs_open(struct arena *arena, const struct output_options *options, const struct host *host,
                 struct outputs **outputs)
{
	struct outputs *opened = ARENA_NEW(arena, struct outputs, 1);

	opened->arena = arena;
	opened->options = *options;
	opened->host = *host;
	if (options->format != FORMAT_PERF_CSV)
		opened->options.separator = NULL;
	else if (!strcmp(options->separator, "\\t")) /* as in perf */
		opened->options.separator = "\t";

	const int outcome = add_all(opened, options);

	if (outcome < 0)
		outputs_abandon(opened);
	*outputs = opened;
	return outcome;
}

static void send_lines(struct output *output)
{
	FILE *memory = output->printer.out;

	if (fflush(memory) || ferror(memory))
		out_of_memory();
	if (ftello(memory))
		destination_write(&output->destination, output->text, (size_t)ftello(memory));
	rewind(memory);
	arena_free(output->printer.arena);
}

void outputs_interval(void *context, const struct result *result, const struct interval *interval)
{
	struct outputs *outputs = context;

	for (struct output *output = outputs->list; output < outputs->list + outputs->count;
	     output++) {
		if (!output->writer.interval || output->destination.error)
			continue;
		output->printer.result = result;
		output->writer.interval(&output->printer, interval);
		output->printer.intervals++;
		send_lines(output);
	}
}

static int close_all(struct outputs *outputs)
{
	int outcome = 0;

	while (outputs->count) {
		struct output *output = &outputs->list[--outputs->count];
		const int closed = destination_close(&output->destination);

		fclose(output->printer.out);
		free(output->text);
		outcome = closed < 0 ? closed : outcome;
	}
	return outcome;
}

int outputs_finish(struct outputs *outputs, const struct result *result)
{
	struct result noted = *result;

	noted.notes.items = arena_copy(outputs->arena, result->notes.items, result->notes.count,
	                               sizeof *result->notes.items);
	for (size_t i = 0; i < outputs->notes.count; i++)
		strings_add(outputs->arena, &noted.notes, outputs->notes.items[i]);
	for (struct output *output = outputs->list; output < outputs->list + outputs->count;
	     output++) {
		output->printer.result = &noted;
		output->writer.report(&output->printer);
		send_lines(output);
	}
	return close_all(outputs);
}

void outputs_abandon(struct outputs *outputs)
{
	const char *cause = arena_strdup(outputs->arena, error_message());

	close_all(outputs);
	if (outputs->made_folder)
		rmdir(outputs->made_folder);
	error_set("%s", cause);
}
