#include "result/codec.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

bool codec_require(struct codec *codec, bool truth, const char *format, ...)
{
	va_list args;

	if (codec->writer || codec->error || truth)
		return !codec->error;
	va_start(args, format);
	codec->error = FAIL(EINVAL, "%s:%u:%u: %s", codec->path, codec->latest->line,
	                    codec->latest->column, arena_vformat(codec->arena, format, args));
	va_end(args);
	return false;
}

/* Tries the next member first, since keys mostly come in the order in which they were written. */
static const struct json *find(const struct codec *codec, const char *key)
{
	if (!codec->depth)
		return codec->root;

	const struct codec_frame *frame = &codec->frames[codec->depth - 1];

	if (!key || (frame->next && !strcmp(frame->next->key, key)))
		return frame->next;
	return json_get(frame->node, key);
}

bool codec_has(const struct codec *codec, const char *key, bool present)
{
	if (codec->writer)
		return present;
	return !codec->error && find(codec, key);
}

size_t codec_length(const struct codec *codec, const char *key)
{
	const struct json *list = codec->error ? NULL : find(codec, key);

	return list && list->type == JSON_ARRAY ? list->count : 0;
}

static const char *label(const char *key)
{
	return key ? key : "this value";
}

/* NULL after an error, and for a null that is allowed. */
static const struct json *take(struct codec *codec, const char *key, enum json_type type,
                               bool nullable)
{
	if (codec->error)
		return NULL;

	const struct json *value = find(codec, key);

	if (!value) {
		codec->latest = codec->frames[codec->depth - 1].node;
		codec_require(codec, false, "not a whole saved run: \"%s\" is missing", key);
		return NULL;
	}
	if (codec->depth)
		codec->frames[codec->depth - 1].next = value->next;
	codec->latest = value;
	if (value->type == type)
		return value;
	codec_require(codec, nullable && value->type == JSON_NULL,
	              "%s is %s, where a saved run has %s", label(key), json_type_name(value->type),
	              json_type_name(type));
	return NULL;
}

static void enter(struct codec *codec, const char *key, enum json_type type)
{
	const struct json *node = codec->writer ? NULL : take(codec, key, type, false);

	assert(codec->depth < CODEC_MAX_DEPTH);
	codec->frames[codec->depth++] =
		(struct codec_frame){type == JSON_ARRAY, node, json_first(node)};
}

void codec_object(struct codec *codec, const char *key)
{
	enter(codec, key, JSON_OBJECT);
	if (codec->writer)
		json_begin_object(codec->writer, key);
}

void codec_brief_object(struct codec *codec, const char *key)
{
	codec_object(codec, key);
	codec_one_line(codec);
}

size_t codec_list(struct codec *codec, const char *key, size_t count)
{
	enter(codec, key, JSON_ARRAY);
	if (!codec->writer)
		return codec->error ? 0 : codec->latest->count;
	json_begin_array(codec->writer, key);
	return count;
}

size_t codec_fixed_list(struct codec *codec, const char *key, size_t count)
{
	const size_t found = codec_list(codec, key, count);

	return codec_require(codec, found == count, "%s has %zu elements instead of %zu",
	                     label(key), found, count)
	               ? count
	               : 0;
}

void codec_one_line(struct codec *codec)
{
	if (codec->writer)
		json_one_line(codec->writer);
}

void codec_end(struct codec *codec)
{
	const bool is_list = codec->frames[--codec->depth].is_list;

	if (codec->writer)
		(is_list ? json_end_array : json_end_object)(codec->writer);
}

void *codec_room(struct codec *codec, void *array, size_t count, size_t size)
{
	return codec->writer ? array : arena_alloc(codec->arena, count, size);
}

void codec_show_number(struct codec *codec, const char *key, long double number)
{
	if (codec->writer)
		json_put_number(codec->writer, key, number);
}

void codec_show_text(struct codec *codec, const char *key, const char *text)
{
	if (codec->writer)
		json_put_string(codec->writer, key, text);
}

void codec_long_number(struct codec *codec, const char *key, long double *number)
{
	if (codec->writer) {
		json_put_number(codec->writer, key, *number);
		return;
	}

	const struct json *value = take(codec, key, JSON_NUMBER, true);

	*number = value ? json_number(value) : NAN;
	if (isinf(*number))
		codec_require(codec, false, "%s is too large", label(key));
}

void codec_number(struct codec *codec, const char *key, double *number)
{
	long double wide = *number;

	codec_long_number(codec, key, &wide);
	*number = (double)wide;
}

static void move_text(struct codec *codec, const char *key, const char **text, const char *null)
{
	if (codec->writer) {
		json_put_string(codec->writer, key, *text ? *text : null);
		return;
	}

	const struct json *value = take(codec, key, JSON_STRING, !null);

	*text = value ? arena_strdup(codec->arena, value->text) : null;
}

void codec_text(struct codec *codec, const char *key, const char **text)
{
	move_text(codec, key, text, "");
}

void codec_text_or_null(struct codec *codec, const char *key, const char **text)
{
	move_text(codec, key, text, NULL);
}

void codec_strings(struct codec *codec, const char *key, struct strings *list, bool one_line)
{
	CODEC_ARRAY(codec, key, list->items, list->count);
	if (one_line)
		codec_one_line(codec);
	for (size_t i = 0; i < list->count; i++)
		codec_text(codec, NULL, &list->items[i]);
	codec_end(codec);
}

void codec_pairs(struct codec *codec, const char *key, struct strings *names, struct strings *texts)
{
	codec_brief_object(codec, key);
	if (!codec->writer && !codec->error)
		JSON_EACH(member, codec->latest)
			strings_add(codec->arena, names, arena_strdup(codec->arena, member->key));
	texts->count = names->count;
	CODEC_ROOM(codec, texts->items, texts->count);
	for (size_t i = 0; i < names->count; i++)
		codec_text(codec, names->items[i], &texts->items[i]);
	codec_end(codec);
}

void codec_word(struct codec *codec, const char *key, const char *word)
{
	if (codec->writer) {
		json_put_string(codec->writer, key, word);
		return;
	}

	const char *found = json_string(take(codec, key, JSON_STRING, false));

	codec_require(codec, found && !strcmp(found, word), "%s should be '%s' here", key, word);
}

void codec_optional_number(struct codec *codec, const char *key, double *number)
{
	if (codec_has(codec, key, *number != 0))
		codec_number(codec, key, number);
}

void codec_optional_text(struct codec *codec, const char *key, const char **text)
{
	if (codec_has(codec, key, *text))
		codec_text(codec, key, text);
}

void codec_flag(struct codec *codec, const char *key, bool *flag)
{
	if (!codec_has(codec, key, *flag))
		return;
	if (codec->writer)
		json_put_bool(codec->writer, key, true);
	else
		*flag = json_is_true(take(codec, key, JSON_BOOLEAN, false));
}

static bool require_whole(struct codec *codec, const char *key, long double number, long double min,
                          long double max)
{
	return codec_require(codec, number >= min && number <= max && number == truncl(number),
	                     "%s is not a whole number from %.0Lf to %.0Lf", label(key), min, max);
}

uint64_t codec_whole(struct codec *codec, const char *key, uint64_t value)
{
	long double number = value;

	codec_long_number(codec, key, &number);
	return require_whole(codec, key, number, 0, UINT64_MAX) ? (uint64_t)number : 0;
}

size_t codec_index(struct codec *codec, const char *key, size_t value, size_t count)
{
	long double number = value;

	codec_long_number(codec, key, &number);
	return require_whole(codec, key, number, 0, (long double)count - 1) ? (size_t)number : 0;
}

long codec_whole_or_null(struct codec *codec, const char *key, long value, long null)
{
	double number = value == null ? NAN : (double)value;

	codec_number(codec, key, &number);
	if (isnan(number) || !require_whole(codec, key, number, INT_MIN, INT_MAX))
		return null;
	return (long)number;
}

unsigned codec_choice(struct codec *codec, const char *key, unsigned value,
                      const char *const *names)
{
	if (codec->writer) {
		json_put_string(codec->writer, key, names[value]);
		return value;
	}

	const char *word = json_string(take(codec, key, JSON_STRING, false));

	for (unsigned i = 0; word && names[i]; i++)
		if (!strcmp(word, names[i]))
			return i;
	codec_require(codec, false, "'%.40s' is no %s that pcount knows", word, label(key));
	return 0;
}
