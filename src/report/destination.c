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

static int open_file(const struct destination *destination, int flags)
{
	flags |= O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (destination->append ? O_APPEND : 0);
	return open(destination->name, flags, 0666);
}

int destination_open(struct destination *destination, const char *path, bool append)
{
	const int stream = stream_of(path);

	*destination = (struct destination){
		.name = path, .fd = stream, .borrowed = stream >= 0, .append = append};
	if (!path || !strcmp(path, "-"))
		destination->name = path ? "standard output" : "standard error";
	if (!destination->borrowed) {
		destination->fd = open_file(destination, O_EXCL);
		destination->created = destination->fd >= 0;
		if (!destination->created && (destination->fd = open_file(destination, 0)) < 0)
			return FAIL_ERRNO("cannot write %s", path);
	}
	if (fstat(destination->fd, &destination->identity))
		destination->error = errno;
	return 0;
}

bool destination_clobbers(const struct destination *destination, const struct stat *file)
{
	return S_ISREG(file->st_mode) && same_file(&destination->identity, file);
}

/* In one call if it can, so that the lines of processes that share a stream stay apart. */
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

/* A command such as `make clean` can take the file away while it is open. */
static bool was_removed(const struct destination *destination, const struct stat *now)
{
	return destination->identity.st_nlink && !now->st_nlink;
}

static int begin(struct destination *destination)
{
	struct stat file;

	if (destination->borrowed)
		return 0;
	if (fstat(destination->fd, &file))
		return -1;
	if (was_removed(destination, &file)) {
		close(destination->fd);
		destination->fd = open_file(destination, 0);
		if (destination->fd < 0 || fstat(destination->fd, &file))
			return -1;
	}
	return file.st_size && !destination->append ? ftruncate(destination->fd, 0) : 0;
}

void destination_write(struct destination *destination, const char *text, size_t length)
{
	if (destination->error)
		return;
	if ((!destination->begun && begin(destination)) || write_all(destination->fd, text, length))
		destination->error = errno;
	destination->begun = true;
}

int destination_close(struct destination *destination)
{
	struct stat file;
	bool lost = false;

	if (!destination->borrowed && !fstat(destination->fd, &file)) {
		lost = destination->begun && was_removed(destination, &file);
		/* Under --append, another process may have filled it. */
		if (destination->created && !destination->begun && !file.st_size)
			unlink(destination->name);
		if (close(destination->fd) && !destination->error)
			destination->error = errno;
	}
	if (destination->error)
		return FAIL(destination->error, "cannot write %s: %s", destination->name,
		            strerror(destination->error));
	return lost ? FAIL(ENOENT, "%s was removed while it was written", destination->name) : 0;
}
