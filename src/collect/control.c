#include "collect/control.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/number.h"

struct controller {
	struct collector collector;
	struct control *control;
};

/* Opens it both ways, so that it neither waits for the other side nor ends with it. */
static int open_fifo(const char *path, int *fd)
{
	struct stat file;

	if (!stat(path, &file) && !S_ISFIFO(file.st_mode))
		return FAIL(EINVAL, "--control: %s is not a FIFO; make one with mkfifo", path);
	*fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *fd < 0 ? FAIL_ERRNO("--control: cannot open %s", path) : 0;
}

static int take_descriptor(const char *text, int wrong_mode, int *fd)
{
	uint64_t number;

	if (parse_unsigned(text, 0, INT_MAX, &number) < 0)
		return FAIL(EINVAL, "--control: %s", error_message());
	*fd = (int)number;

	const int flags = fcntl(*fd, F_GETFL);

	/* One that closes on exec is pcount's own, and not the user's. */
	if (flags < 0 || fcntl(*fd, F_GETFD) & FD_CLOEXEC || (flags & O_ACCMODE) == wrong_mode)
		return FAIL(EBADF, "--control: descriptor %d is not open for %s", *fd,
		            wrong_mode == O_WRONLY ? "reading" : "writing");
	return 0;
}

static bool is_same_fifo(int a, int b)
{
	struct stat one, other;

	return !fstat(a, &one) && !fstat(b, &other) && S_ISFIFO(one.st_mode) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

int control_open(struct arena *arena, const char *text, struct control *control)
{
	const bool is_fifo = starts_with(text, "fifo:");
	const struct strings ends = is_fifo || starts_with(text, "fd:")
	                                    ? strings_split(arena, strchr(text, ':') + 1, ',')
	                                    : (struct strings){0};

	if (!ends.count || ends.count > 2 || !*ends.items[0])
		return FAIL(EINVAL, "--control takes fifo:CTL[,ACK] or fd:CTL[,ACK], not '%s'",
		            text);
	control->acks = -1;
	TRY(is_fifo ? open_fifo(ends.items[0], &control->commands)
	            : take_descriptor(ends.items[0], O_WRONLY, &control->commands));
	if (ends.count < 2 || !*ends.items[1])
		return 0;
	TRY(is_fifo ? open_fifo(ends.items[1], &control->acks)
	            : take_descriptor(ends.items[1], O_RDONLY, &control->acks));
	if (is_same_fifo(control->commands, control->acks))
		return FAIL(EINVAL, "--control: commands and answers need a FIFO each");
	return 0;
}

/* Sends the answer with its NUL, as perf does. Skips it if the client has stopped reading. */
static void acknowledge(struct control *control)
{
	static const char ack[] = "ack\n";
	struct pollfd room = {control->acks, POLLOUT, 0};

	if (poll(&room, 1, 0) > 0 && write(control->acks, ack, sizeof ack) < 0 && errno == EPIPE)
		control->acks = -1;
}

static void obey(struct pass *pass, struct control *control, const char *command)
{
	const bool enables = !strcmp(command, "enable");

	if (enables || !strcmp(command, "disable")) {
		if (pass->timer)
			interval_timer_switch(pass->timer, enables);
	} else if (starts_with(command, "enable ") || starts_with(command, "disable ")) {
		result_mark_partial(pass->result);
		NOTE(pass->result, NOTE_CONTROL_OF_ONE_EVENT);
	} else if (strcmp(command, "ping")) {
		NOTE(pass->result, NOTE_CONTROL_UNKNOWN);
	}
	acknowledge(control);
}

static void end_line(struct pass *pass, struct control *control)
{
	control->line[control->length] = '\0';
	control->length = 0;

	const char *command = trim(control->line);

	if (*command)
		obey(pass, control, command);
}

/* A command ends with a newline or a NUL. Returns how many bytes were read. */
static ssize_t read_commands(struct collector *self)
{
	struct control *control = ((struct controller *)self)->control;
	char bytes[512];
	const ssize_t got = read(self->fd, bytes, sizeof bytes);

	if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
		self->fd = -1;
	for (ssize_t i = 0; i < got; i++) {
		if (!bytes[i] || bytes[i] == '\n')
			end_line(self->pass, control);
		else if (control->length < sizeof control->line - 1)
			control->line[control->length++] = bytes[i];
	}
	return got;
}

static int bytes_waiting(int fd)
{
	int count = 0;

	ioctl(fd, FIONREAD, &count);
	return count;
}

/* As in perf, the last command that has come needs no newline. */
static void ready(struct collector *self)
{
	read_commands(self);
	if (!bytes_waiting(self->fd))
		end_line(self->pass, ((struct controller *)self)->control);
}

/* Starts taking commands only now, since the exec would undo an earlier `disable`. */
static void start(struct collector *self, uint64_t start_ns)
{
	(void)start_ns;
	self->fd = ((struct controller *)self)->control->commands;
}

/* Takes what the command sent as it ended, or the next run would get it. */
static void stop(struct collector *self)
{
	ssize_t left = bytes_waiting(self->fd), got;

	while (left > 0 && (got = read_commands(self)) > 0)
		left -= got;
	end_line(self->pass, ((struct controller *)self)->control);
}

void control_add(struct pass *pass, struct control *control)
{
	struct controller *controller =
		collector_add(pass, sizeof *controller,
	                      (struct collector){.start = start, .ready = ready, .stop = stop});

	controller->control = control;
}
