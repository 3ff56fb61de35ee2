#include "report/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "result/command_line.h"

#define LARGEST_IN_FULL 1e21L

const char *format_fixed(struct arena *arena, long double value, int decimals)
{
	char text[64];
	long double least = 10;

	if (!isfinite(value))
		return "-";
	for (int i = 0; i < decimals; i++)
		least /= 10;
	/* Integers print several times faster, and have no minus zero. */
	if (is_uint64(value))
		snprintf(text, sizeof text, "%" PRIu64 "%s%.*d", (uint64_t)value,
		         decimals ? "." : "", decimals, 0);
	else if (fabsl(value) >= LARGEST_IN_FULL || (decimals && fabsl(value) < least))
		snprintf(text, sizeof text, "%.3Le", value);
	else
		snprintf(text, sizeof text, "%.*Lf", decimals, value);
	return arena_strdup(arena, text);
}

const char *format_real(struct arena *arena, double value)
{
	const double size = fabs(value);

	return format_fixed(arena, value, size >= 1e4 ? 0 : size >= 1e3 ? 2 : size >= 0.1 ? 4 : 6);
}

const char *format_count(struct arena *arena, long double value, const char *unit)
{
	if (value == rintl(value) || !strcmp(unit, "ns") || (!*unit && value >= 1000))
		return format_fixed(arena, value, 0);
	return format_fixed(arena, value, *unit ? 4 : 2);
}

const char *format_whole(struct arena *arena, uint64_t value)
{
	return arena_format(arena, "%" PRIu64, value);
}

const char *format_seconds(struct arena *arena, double seconds)
{
	return format_fixed(arena, seconds, 6);
}

const char *format_change(struct arena *arena, double fraction)
{
	return isfinite(fraction) ? arena_format(arena, "%+.2f%%", 100 * fraction) : "-";
}

/* Rounded up, so that it never claims more than is known. */
static const char *format_bound(struct arena *arena, double value, double error95)
{
	if (!isfinite(error95) || !isfinite(value))
		return "no-bound";
	if (value == 0)
		return arena_format(arena, "+-%.3g", error95);
	return arena_format(arena, "+-%.1f%%",
	                    fabs(ceil(1000 * error95 / fabs(value) - 1e-6)) / 10);
}

const char *format_count_status(struct arena *arena, const struct count *count)
{
	if (count->status != STATUS_ESTIMATED)
		return count->status == STATUS_EXACT ? "" : status_name(count->status);
	return arena_format(arena, "%s %.1f%% %s", status_name(count->status),
	                    count->coverage < 1 ? fmin(fmax(100 * count->coverage, 0.1), 99.9)
	                                        : 100,
	                    format_bound(arena, (double)count->value, count->error95));
}

const char *format_metric_status(struct arena *arena, const struct derived *metric)
{
	if (metric->status != STATUS_ESTIMATED)
		return metric->status == STATUS_EXACT ? "" : status_name(metric->status);
	return arena_format(arena, "%s %s", status_name(metric->status),
	                    format_bound(arena, metric->value, metric->error95));
}

const char *format_mark(enum status status)
{
	return status == STATUS_ESTIMATED ? "~" : status == STATUS_INCOMPLETE ? "?" : "";
}

const char *format_verdict(const struct change *change)
{
	return status_has_value(change->status) ? verdict_name(change->verdict)
	                                        : status_name(change->status);
}

const char *format_gate(struct arena *arena, const struct gate *gate)
{
	return escape_text(arena, arena_format(arena, "%s: %s: %s", outcome_names[gate->outcome],
	                                       gate->rule, gate->reason));
}

/* The second range, U+0080 to U+009F, also starts escape sequences on some terminals. */
static bool is_control(const unsigned char *bytes)
{
	return *bytes < ' ' || *bytes == 0x7f || (*bytes == 0xc2 && bytes[1] < 0xa0);
}

/* Each of the characters `special` is replaced by its own of the `replacements`. */
static const char *escape(struct arena *arena, const char *text, const char *special,
                          const char *const replacements[])
{
	char *const escaped = arena_alloc(arena, strlen(text) + 1, strlen("&quot;"));

	for (char *end = escaped; *text;) {
		const size_t length = utf8_length(text);
		const char *found = strchr(special, *text);

		if (!length) {
			end = stpcpy(end, UTF8_REPLACEMENT);
			text++;
			continue;
		}
		if (is_control((const unsigned char *)text)) {
			for (size_t i = 0; i < length; i++)
				end += sprintf(end, "\\x%02x", (unsigned char)*text++);
			continue;
		}
		end = found ? stpcpy(end, replacements[found - special])
		            : mempcpy(end, text, length);
		text += length;
	}
	return escaped;
}

const char *escape_text(struct arena *arena, const char *text)
{
	return escape(arena, text, "", (const char *[]){""});
}

const char *escape_word(struct arena *arena, const char *text)
{
	return text && *text ? escape(arena, text, " ", (const char *[]){"_"}) : "-";
}

const char *escape_html(struct arena *arena, const char *text)
{
	return escape(arena, text, "&<>\"", (const char *[]){"&amp;", "&lt;", "&gt;", "&quot;"});
}

const char *format_command(struct arena *arena, const struct strings *command)
{
	return escape_text(arena, command_line(arena, command));
}

const char *format_host(struct arena *arena, const struct host *host)
{
	struct strings parts = {0};

	if (host->name && *host->name)
		strings_add(arena, &parts, host->name);
	if (host->cpu && *host->cpu)
		strings_add(arena, &parts, host->cpu);
	if (host->mhz > 0)
		strings_add(arena, &parts, arena_format(arena, "%.0f MHz", host->mhz));
	return escape_text(arena, strings_join(arena, &parts, ", "));
}

const char *format_sampling(struct arena *arena, const struct sampling *sampling)
{
	if (!sampling->every && !(sampling->rate_hz > 0))
		return "none, the run is one interval";

	const char *pace =
		sampling->every
			? arena_format(arena, "every %s", escape_text(arena, sampling->every))
			: arena_format(arena, "rate = %.6g per second", sampling->rate_hz);
	const char *missed = sampling->missed
	                             ? arena_format(arena, ", %" PRIu64 " missed", sampling->missed)
	                             : "";

	return arena_format(arena, "%s, %" PRIu64 " taken%s", pace, sampling->taken, missed);
}

const char *format_exit(struct arena *arena, const struct result *result)
{
	const char *who = result->exit_of ? escape_text(arena, result->exit_of) : "command";

	if (result->exit_signal)
		return arena_format(arena, "%s terminated by signal %d (%s)", who,
		                    result->exit_signal, strsignal(result->exit_signal));
	if (result->exit_code > 0)
		return arena_format(arena, "%s exited with non-zero status %d", who,
		                    result->exit_code);
	return NULL;
}

const char *format_runs(struct arena *arena, const struct result *result)
{
	return result->runs > 1 ? arena_format(arena, "%zu; values are means", result->runs) : NULL;
}

const char *format_ranks(struct arena *arena, const struct result *result)
{
	const struct host *host = &result->host;

	if (result->ranks)
		return arena_format(arena, "%zu; values are the whole job's", result->ranks);
	if (host->rank >= 0 && host->ranks > 1)
		return arena_format(arena, "%ld; this is rank %ld", host->ranks, host->rank);
	return NULL;
}
