/*
 * Gives every run the same standard input.
 *
 * A stream is not read in advance: it may never end, or be meant for whatever runs after pcount.
 * Its first bytes are only peeked at, and offered in a pipe with one slot. That pipe is writable
 * again only once the command has emptied it. From then on the stream is read as fast as the
 * command takes it, and copied for the later runs.
 */
#include "run/input.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/error.h"

/* With a large pipe, the command seldom has to wait until pcount gets a CPU. */
enum { USUAL_PIPE_BYTES = 64 << 10, LARGE_PIPE_BYTES = 1 << 20 };
enum { MOST_KEPT_BYTES = 1 << 30 };

struct feeder {
	struct collector collector;
	struct input *input;
	int ends[2]; /* of the command's pipe; -1 once closed */
	off_t sent;
};

void input_open(struct input *input, bool is_repeated)
{
	struct stat file;

	*input = (struct input){.offset = -1, .copy = -1};
	if (!is_repeated || fstat(STDIN_FILENO, &file))
		return;
	input->offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	input->is_socket = S_ISSOCK(file.st_mode);
	input->is_stream = input->is_socket || S_ISFIFO(file.st_mode);
}

static void close_end(int *end)
{
	if (*end >= 0)
		close(*end);
	*end = -1;
}

static void stop_feeding(struct feeder *feeder)
{
	close_end(&feeder->ends[1]);
	feeder->collector.fd = -1;
}

static void enlarge_pipe(int fd)
{
	if (fcntl(fd, F_SETPIPE_SZ, LARGE_PIPE_BYTES) < 0)
		fcntl(fd, F_SETPIPE_SZ, USUAL_PIPE_BYTES);
}

static void peek(struct feeder *feeder)
{
	char bytes[PIPE_BUF];
	ssize_t length;

	if (!feeder->input->is_socket)
		length = tee(STDIN_FILENO, feeder->ends[1], sizeof bytes, SPLICE_F_NONBLOCK);
	else if ((length = recv(STDIN_FILENO, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT)) > 0)
		length = write(feeder->ends[1], bytes, (size_t)length);
	if (length > 0)
		feeder->sent = length;
	else if (!length)
		feeder->input->has_ended = true;
	else if (errno != EAGAIN)
		stop_feeding(feeder);
}

/* Starts to feed the pipe once it is ready, unless the command has closed it unread. */
static void begin_copy(struct feeder *feeder)
{
	struct input *input = feeder->input;
	int unread = 0;

	if (ioctl(feeder->ends[1], FIONREAD, &unread) || unread) {
		stop_feeding(feeder);
		return;
	}
	enlarge_pipe(feeder->ends[1]);
	input->is_wanted = true;
	input->copy = memfd_create("input", MFD_CLOEXEC);
	if (input->copy < 0)
		input->error = errno;
}

static void extend_copy(struct input *input)
{
	char bytes[USUAL_PIPE_BYTES];
	const ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);

	if (length <= 0) {
		input->has_ended = !length || errno != EAGAIN;
		return;
	}
	input->length += length;
	errno = EFBIG;
	if (input->length > MOST_KEPT_BYTES || write(input->copy, bytes, (size_t)length) != length)
		input->error = errno;
}

static void send_copy(struct feeder *feeder)
{
	loff_t offset = feeder->sent;

	if (splice(feeder->input->copy, &offset, feeder->ends[1], NULL, LARGE_PIPE_BYTES,
	           SPLICE_F_NONBLOCK) >= 0)
		feeder->sent = offset;
	else if (errno == EPIPE)
		stop_feeding(feeder);
	else if (errno != EAGAIN)
		feeder->input->error = errno;
}

/* Waits for room in the pipe if there is something to send, and otherwise for the stream. */
static void choose_descriptor(struct feeder *feeder)
{
	const struct input *input = feeder->input;
	const bool needs_room = input->is_wanted ? feeder->sent < input->length : feeder->sent > 0;

	if (input->error || (input->has_ended && !needs_room))
		stop_feeding(feeder);
	if (feeder->ends[1] < 0)
		return;
	feeder->collector.fd = needs_room ? feeder->ends[1] : STDIN_FILENO;
	feeder->collector.waits_to_write = needs_room;
}

static void feed(struct collector *self)
{
	struct feeder *feeder = (struct feeder *)self;

	if (!feeder->input->is_wanted)
		(self->waits_to_write ? begin_copy : peek)(feeder);
	else if (self->waits_to_write)
		send_copy(feeder);
	else
		extend_copy(feeder->input);
	choose_descriptor(feeder);
}

static void start_feeding(struct collector *self, uint64_t start_ns)
{
	(void)start_ns;
	close_end(&((struct feeder *)self)->ends[0]);
	choose_descriptor((struct feeder *)self);
}

static void close_pipe(struct collector *self)
{
	close_end(&((struct feeder *)self)->ends[0]);
	stop_feeding((struct feeder *)self);
}

int input_prepare(struct input *input, struct pass *pass, int *fd)
{
	int ends[2];

	*fd = -1;
	if (input->offset >= 0)
		lseek(STDIN_FILENO, input->offset, SEEK_SET);
	if (!input->is_stream || (input->has_ended && !input->length))
		return 0;
	if (pipe2(ends, O_CLOEXEC))
		return FAIL_ERRNO("cannot make a pipe for standard input");
	if (input->is_wanted)
		enlarge_pipe(ends[1]);
	else
		fcntl(ends[1], F_SETPIPE_SZ, PIPE_BUF);

	struct feeder *feeder = collector_add(
		pass, sizeof *feeder,
		(struct collector){.start = start_feeding, .ready = feed, .close = close_pipe});

	*feeder = (struct feeder){feeder->collector, input, {ends[0], ends[1]}, 0};
	*fd = ends[0];
	return 0;
}

int input_check(const struct input *input)
{
	if (!input->error)
		return 0;
	return FAIL(input->error,
	            "cannot keep standard input for the other runs: %s; redirect it from a file",
	            input->length > MOST_KEPT_BYTES ? "it is over 1 GiB" : strerror(input->error));
}

void input_close(const struct input *input)
{
	if (input->is_wanted && input->copy >= 0)
		close(input->copy);
}
