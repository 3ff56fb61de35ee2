#include "report/destination.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * The standard stream that a path leads to, or -1. Opening /dev/stdout anew would write over the
 * command's own output where that goes to a file.
 */
static int stream_of(const char *path)
{
	struct stat file, stream;

	if (!path || !strcmp(path, "-"))
		return path ? STDOUT_FILENO : STDERR_FILENO;
	if (stat(path, &file) || S_ISCHR(file.st_mode))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (!fstat(fd, &stream) && same_file(&file, &stream))
			return fd;
	return -1;
}

int destination_open(struct destination *destination, const char *path, bool append)
{
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : 0);
	const int stream = stream_of(path);

	*destination = (struct destination){.name = path, .fd = stream, .borrowed = stream >= 0};
	if (!path || !strcmp(path, "-"))
		destination->name = path ? "standard output" : "standard error";
	if (!destination->borrowed) {
		destination->fd = open(path, flags | O_EXCL, 0666);
		destination->created = destination->fd >= 0;
		if (!destination->created && (destination->fd = open(path, flags, 0666)) < 0)
			return FAIL_ERRNO("cannot write %s", path);
	}
	if (fstat(destination->fd, &destination->identity))
		destination->error = errno;
	destination->stale = !destination->borrowed && !append && destination->identity.st_size;
	return 0;
}

bool destination_clobbers(const struct destination *destination, const struct stat *file)
{
	return S_ISREG(file->st_mode) && same_file(&destination->identity, file);
}

/* One call where the kernel allows, so that the lines of processes that share a stream stay apart.
 */
static int write_all(int fd, const char *text, size_t length)
{
	while (length) {
		const ssize_t written = write(fd, text, length);

		if (written >= 0) {
			text += written;
			length -= (size_t)written;
		} else if (errno == EAGAIN) { /* the command made a shared stream non-blocking */
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			return -1;
		}
	}
	return 0;
}

void destination_write(struct destination *destination, const char *text, size_t length)
{
	if (destination->error)
		return;
	if ((destination->stale && ftruncate(destination->fd, 0)) ||
	    write_all(destination->fd, text, length))
		destination->error = errno;
	destination->stale = destination->created = false;
}

int destination_close(struct destination *destination)
{
	struct stat file;

	/* Under --append, another process may have filled it. */
	if (destination->created && !fstat(destination->fd, &file) && !file.st_size)
		unlink(destination->name);
	if (!destination->borrowed && close(destination->fd) && !destination->error)
		destination->error = errno;
	errno = destination->error;
	return errno ? FAIL_ERRNO("cannot write %s", destination->name) : 0;
}
