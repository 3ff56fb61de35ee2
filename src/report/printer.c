#include "report/printer.h"

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

void put_left(struct printer *p, size_t start, const char *text)
{
	static const int codes[] = {
		[INK_BOLD] = 1, [INK_RED] = 31, [INK_GREEN] = 32, [INK_YELLOW] = 33};

	if (!*text)
		return;
	if (p->cursor)
		start = MAX(start, p->cursor + 1);
	for (size_t column = p->cursor; column < start; column++)
		putc_unlocked(' ', p->out);
	if (p->colour && p->ink)
		fprintf(p->out, "\033[%dm%s\033[0m", codes[p->ink], text);
	else
		fputs(text, p->out);
	p->cursor = start + text_width(text);
}

void put_right(struct printer *p, size_t end, const char *text)
{
	const size_t width = text_width(text);

	put_left(p, end > width ? end - width : 0, text);
}

void end_line(struct printer *p)
{
	fputc('\n', p->out);
	p->cursor = 0;
	p->ink = INK_PLAIN;
}

void put_heading(struct printer *p, const char *format, ...)
{
	va_list args;

	end_line(p);
	p->ink = INK_BOLD;
	va_start(args, format);
	put_left(p, 0, arena_vformat(p->arena, format, args));
	va_end(args);
	end_line(p);
}
