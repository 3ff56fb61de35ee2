/* Opens the outputs of a run, and sends each what its format prints. */
#include "report/output/outputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "report/output/destination.h"

/* The printer writes to memory, so that only whole lines are sent to the destination. */
struct output {
	struct output_format format;
	struct destination destination;
	struct printer printer;
	char *text;
	size_t length;
	bool is_baseline; /* so nothing is sent before the run is known to be good */
	bool is_withheld;
};

/* The report, its comments, the page, the two exports and the folder's four, besides --folded. */
enum { MAX_OUTPUTS = 9 };

struct outputs {
	struct arena *arena, scratch;
	struct output_options options;
	struct host host;
	struct output *list;
	size_t count;
	uint64_t intervals;
	const char *made_folder;
	struct notes notes;
};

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
	p->is_terminal = strcmp(environment("TERM", ""), "dumb");
	p->colour = p->is_terminal && !environment("NO_COLOR", NULL);
}

static bool saves_run(const struct output *output)
{
	return output->format.saves_run && !output->destination.append &&
	       !output->destination.borrowed;
}

static int check_overlap(const struct outputs *outputs, struct output *output)
{
	const struct destination *added = &output->destination;
	const char *baseline = outputs->options.baseline;
	const struct strings *from = &outputs->options.from;
	struct stat file;

	if (baseline)
		TRY(path_expand(outputs->arena, baseline, &outputs->host, &baseline));
	for (const struct output *other = outputs->list; other != output; other++)
		if (!added->borrowed && destination_clobbers(added, &other->destination.identity))
			return FAIL(EINVAL, "two outputs name the same file, %s", added->name);
	for (size_t i = 0; i < from->count; i++)
		if (!stat(from->items[i], &file) && destination_clobbers(added, &file))
			return FAIL(EINVAL, "%s is the saved run being read: name another output",
			            from->items[i]);
	output->is_baseline =
		baseline && !stat(baseline, &file) && destination_clobbers(added, &file);
	if (output->is_baseline && !saves_run(output))
		return FAIL(EINVAL,
		            "%s is the baseline: name another output, or replace it with --json -o",
		            baseline);
	return 0;
}

static int add_output(struct outputs *outputs, const char *path, bool append,
                      struct output_format format)
{
	struct output *output = &outputs->list[outputs->count];

	if (outputs->options.log_fd && !outputs->count)
		destination_borrow(&output->destination, (int)outputs->options.log_fd,
		                   "the descriptor of --log-fd");
	else
		TRY(destination_open(&output->destination, path, append));
	outputs->count++;
	output->format = format;
	output->printer = (struct printer){.out = open_memstream(&output->text, &output->length),
	                                   .arena = &outputs->scratch,
	                                   .separator = outputs->options.separator,
	                                   .perf = outputs->options.perf,
	                                   .focus = outputs->options.focus,
	                                   .event = format.event};
	if (!output->printer.out)
		out_of_memory();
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
	NOTE(outputs, NOTE_RANK_IN_FILE_NAME, .subject = pattern);
	*path = path_for_rank(outputs->arena, *path, &outputs->host);
	return 0;
}

int outputs_add(struct outputs *outputs, const char *pattern, bool append,
                struct output_format format)
{
	const char *path = NULL;

	if (pattern)
		TRY(resolve(outputs, pattern, append, &path));
	return add_output(outputs, path, append, format);
}

int outputs_add_folder(struct outputs *outputs, const char *pattern,
                       const struct folder_file *files, size_t count)
{
	char *trimmed = arena_strdup(outputs->arena, pattern);
	const char *folder;

	for (size_t end = strlen(trimmed); end > 1 && trimmed[end - 1] == '/';)
		trimmed[--end] = '\0';
	TRY(resolve(outputs, trimmed, false, &folder));
	if (!mkdir(folder, 0777))
		outputs->made_folder = folder;
	else if (errno != EEXIST)
		return FAIL_ERRNO("cannot make the folder %s", folder);
	for (size_t i = 0; i < count; i++)
		TRY(add_output(outputs,
		               arena_format(outputs->arena, "%s/%s", folder, files[i].name), false,
		               files[i].format));
	return 0;
}

struct outputs *outputs_create(struct arena *arena, const struct output_options *options,
                               const struct host *host)
{
	struct outputs *outputs = ARENA_NEW(arena, struct outputs, 1);

	outputs->arena = outputs->notes.arena = arena;
	outputs->list = ARENA_NEW(arena, struct output, MAX_OUTPUTS + options->folded.count);
	outputs->options = *options;
	outputs->host = *host;
	if (options->format != FORMAT_PERF_CSV)
		outputs->options.separator = NULL;
	else if (!strcmp(options->separator, "\\t")) /* as in perf */
		outputs->options.separator = "\t";
	return outputs;
}

static void send_lines(struct output *output, bool are_last)
{
	FILE *memory = output->printer.out;

	arena_free(output->printer.arena);
	if (output->is_baseline && !are_last)
		return;
	if (fflush(memory) || ferror(memory))
		out_of_memory();
	if (are_last)
		destination_finish(&output->destination, output->text, (size_t)ftello(memory));
	else if (ftello(memory))
		destination_write(&output->destination, output->text, (size_t)ftello(memory));
	rewind(memory);
}

void outputs_interval(void *context, const struct result *result, const struct interval *interval)
{
	struct outputs *outputs = context;

	for (struct output *output = outputs->list; output < outputs->list + outputs->count;
	     output++) {
		if (!output->format.interval || output->destination.error)
			continue;
		output->printer.result = result;
		output->format.interval(&output->printer, interval);
		output->printer.intervals++;
		send_lines(output, false);
	}
	outputs->intervals++;
}

bool outputs_lost_reader(void *context)
{
	const struct outputs *outputs = context;
	bool has_failed = false;

	for (const struct output *output = outputs->list; output < outputs->list + outputs->count;
	     output++) {
		if (output->format.interval && !output->destination.error)
			return false;
		has_failed |= output->format.interval && output->destination.error;
	}
	return has_failed;
}

/* The error message names every output that failed. */
static int close_all(struct outputs *outputs)
{
	struct strings failures = {0};
	int outcome = 0;

	for (struct output *output = outputs->list; output < outputs->list + outputs->count;
	     output++) {
		int closed = destination_close(&output->destination);

		fclose(output->printer.out);
		free(output->text);
		if (!closed && output->printer.failure)
			closed = FAIL(EINVAL, "%s", output->printer.failure);
		if (closed < 0)
			strings_add_once(outputs->arena, &failures, "%s", error_message());
		outcome = outcome ?: closed;
	}
	outputs->count = 0;
	return outcome < 0 ? FAIL(-outcome, "%s", strings_join(outputs->arena, &failures, "; "))
	                   : 0;
}

const char *outputs_keep_baseline(struct outputs *outputs)
{
	for (struct output *output = outputs->list; output < outputs->list + outputs->count;
	     output++) {
		output->is_withheld = output->is_baseline;
		if (output->is_withheld)
			return output->destination.name;
	}
	return NULL;
}

int outputs_finish(struct outputs *outputs, struct result *result)
{
	notes_add_all(&result->notes, &outputs->notes);
	for (struct output *output = outputs->list; output < outputs->list + outputs->count;
	     output++) {
		if (output->is_withheld)
			continue;
		output->printer.result = result;
		if (output->format.comments_on_intervals)
			output->printer.intervals = outputs->intervals;
		output->format.report(&output->printer);
		if (output->printer.failure)
			output->printer.failure =
				arena_strdup(outputs->arena, output->printer.failure);
		if (!output->printer.failure || ftello(output->printer.out))
			send_lines(output, true);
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
