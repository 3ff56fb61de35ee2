#include "run/error_tail.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "sys/clock.h"

enum { TAIL_BYTES = 2048 };
#define TRIM_PERIOD_NS (100 * NS_PER_MS)

struct error_tail {
	struct collector collector;
	int file;
};

int error_tail_open(void)
{
	const int file = memfd_create("stderr", MFD_CLOEXEC);

	if (file < 0)
		return FAIL_ERRNO("--discard-output: cannot make a file for standard error");
	fcntl(file, F_SETFL, O_APPEND);
	return file;
}

static off_t tail_offset(int file)
{
	const off_t size = lseek(file, 0, SEEK_END);

	return MAX(size - TAIL_BYTES, 0);
}

static int open_timer(struct collector *self)
{
	if (ftruncate(((struct error_tail *)self)->file, 0))
		return FAIL_ERRNO("--discard-output: cannot empty the file for standard error");
	self->fd = timer_open();
	return MIN(self->fd, 0);
}

static void start_timer(struct collector *self, uint64_t now_ns)
{
	timer_set(self->fd, now_ns + TRIM_PERIOD_NS, 0);
}

static void free_head(struct collector *self)
{
	const int file = ((struct error_tail *)self)->file;

	fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, tail_offset(file));
	start_timer(self, monotonic_ns());
}

void error_tail_add(struct pass *pass, int file)
{
	struct error_tail *tail = collector_add(pass, sizeof *tail,
	                                        (struct collector){.open = open_timer,
	                                                           .start = start_timer,
	                                                           .ready = free_head,
	                                                           .close = collector_close_fd});

	tail->file = file;
}

void error_tail_print(int file)
{
	char tail[TAIL_BYTES];
	const off_t offset = tail_offset(file);
	const ssize_t length = pread(file, tail, sizeof tail, offset);

	if (length <= 0)
		return;

	const char *cut = offset ? memchr(tail, '\n', (size_t)length - 1) : NULL;
	const char *first = cut ? cut + 1 : tail;

	fputs("pcount: the command failed, and its standard error ended with:\n", stderr);
	fwrite(first, 1, (size_t)(tail + length - first), stderr);
	if (tail[length - 1] != '\n')
		fputc('\n', stderr);
}
