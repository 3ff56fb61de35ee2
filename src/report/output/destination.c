/* Opens, writes and replaces the files of outputs. */
#include "report/output/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "report/output/write_queue.h"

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

static int open_file(const struct destination *destination, int flags, mode_t mode)
{
	flags |= O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (destination->append ? O_APPEND : 0);
	return open(destination->name, flags, mode);
}

int destination_open(struct destination *destination, const char *path, bool append)
{
	const int stream = stream_of(path);

	*destination = (struct destination){
		.name = path, .fd = stream, .borrowed = stream >= 0, .append = append};
	if (!path || !strcmp(path, "-"))
		destination->name = path ? "standard output" : "standard error";
	if (!destination->borrowed) {
		destination->fd = open_file(destination, O_EXCL, 0666);
		destination->created = destination->fd >= 0;
		if (!destination->created &&
		    (destination->fd = open_file(destination, 0, 0666)) < 0)
			return FAIL_ERRNO("cannot write %s", path);
	}
	if (fstat(destination->fd, &destination->identity))
		destination->error = errno;
	return 0;
}

void destination_borrow(struct destination *destination, int fd, const char *name)
{
	*destination = (struct destination){.name = name, .fd = fd, .borrowed = true};
	if (fstat(fd, &destination->identity))
		destination->error = errno;
}

bool destination_clobbers(const struct destination *destination, const struct stat *file)
{
	return S_ISREG(file->st_mode) && same_file(&destination->identity, file);
}

/* Whether the file was taken away while it was open, as `make clean` may do. */
static bool was_removed(const struct destination *destination, const struct stat *now)
{
	return destination->identity.st_nlink && !now->st_nlink;
}

/*
 * Before the first write, creates a removed file again with the mode that it had. Returns whether
 * there is an old file to replace, and describes it.
 */
static bool begin(struct destination *destination, struct stat *file)
{
	const bool is_first = !destination->begun && !destination->borrowed;

	destination->begun = true;
	if (!is_first || destination->error)
		return false;
	if (!fstat(destination->fd, file) && was_removed(destination, file)) {
		close(destination->fd);
		destination->fd = open_file(destination, 0, file->st_mode & 0777);
	}
	if (destination->fd < 0 || fstat(destination->fd, file))
		destination->error = errno;
	return !destination->error && file->st_size && !destination->append;
}

/* Adds all of the text to a file, or takes back the part that did fit. Returns an errno. */
static int write_whole(const struct destination *destination, const char *text, size_t length)
{
	const int fd = destination->fd;
	struct stat file;

	if (destination->borrowed || !S_ISREG(destination->identity.st_mode))
		return write_all(fd, text, length);

	const ssize_t written = write(fd, text, length);

	if (written < 0 || (size_t)written == length)
		return written < 0 ? errno : 0;

	const off_t start = lseek(fd, 0, SEEK_CUR) - written;
	const int error = write_all(fd, text + written, length - (size_t)written);

	/* Leaves the part if another process has appended since, or its text would go too. */
	if (error && !fstat(fd, &file) && file.st_size == lseek(fd, 0, SEEK_CUR) &&
	    ftruncate(fd, start))
		return errno;
	return error;
}

void destination_write(struct destination *destination, const char *text, size_t length)
{
	struct stat file;

	if (!destination->begun && !S_ISREG(destination->identity.st_mode))
		destination->queue = write_queue_open(destination->fd);
	if (begin(destination, &file) && ftruncate(destination->fd, 0))
		destination->error = errno;
	if (!destination->error)
		destination->error = destination->queue
		                             ? write_queue_add(destination->queue, text, length)
		                             : write_whole(destination, text, length);
}

/*
 * Writes a new file beside the old one, and renames it. That does not suit a link, or a file that
 * pcount cannot give the same owner.
 */
static bool replace_by_renaming(struct destination *destination, const struct stat *old,
                                const char *text, size_t length)
{
	char name[PATH_MAX];
	struct stat named;

	if (old->st_nlink != 1 || lstat(destination->name, &named) || !same_file(&named, old) ||
	    snprintf(name, sizeof name, "%s.XXXXXX", destination->name) >= (int)sizeof name)
		return false;

	const int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0)
		return false;

	const bool is_whole = !fchown(fd, old->st_uid, old->st_gid) &&
	                      !fchmod(fd, old->st_mode & 07777) && !write_all(fd, text, length);

	if (close(fd) || !is_whole || rename(name, destination->name)) {
		unlink(name);
		return false;
	}
	destination->identity.st_nlink = 0; /* so that the old file is not missed */
	return true;
}

/* The text goes after the old one first, which shows that there is room. Returns an errno. */
static int replace_in_place(int fd, off_t old_size, const char *text, size_t length)
{
	int error = lseek(fd, old_size, SEEK_SET) < 0 ? errno : write_all(fd, text, length);

	if (!error)
		error = lseek(fd, 0, SEEK_SET) < 0 ? errno : write_all(fd, text, length);
	return ftruncate(fd, error ? old_size : (off_t)length) && !error ? errno : error;
}

static void drain(struct destination *destination)
{
	const int error = destination->queue ? write_queue_close(destination->queue) : 0;

	destination->queue = NULL;
	destination->error = destination->error ?: error;
}

void destination_finish(struct destination *destination, const char *text, size_t length)
{
	const bool is_only_part = !destination->begun;
	struct stat old;

	drain(destination);
	/* An empty report still replaces the file, whose old text would pass for this run's. */
	if (!length && (!is_only_part || destination->borrowed))
		return;
	if (!begin(destination, &old))
		destination->error = destination->error ?: write_whole(destination, text, length);
	else if (!replace_by_renaming(destination, &old, text, length))
		destination->error = replace_in_place(destination->fd, old.st_size, text, length);
	if (destination->error && is_only_part && destination->created && !destination->append)
		unlink(destination->name);
}

int destination_close(struct destination *destination)
{
	struct stat file;
	bool lost = false;

	drain(destination);
	if (!destination->borrowed && !fstat(destination->fd, &file)) {
		lost = destination->begun && was_removed(destination, &file);
		/* Under --append, another process may have filled it. */
		if (destination->created && !destination->begun && !file.st_size)
			unlink(destination->name);
		if (close(destination->fd) && !destination->error)
			destination->error = errno;
	}
	if (destination->error == ENOBUFS)
		return FAIL(ENOBUFS, "cannot write %s: its reader fell too far behind",
		            destination->name);
	if (destination->error)
		return FAIL(destination->error, "cannot write %s: %s", destination->name,
		            strerror(destination->error));
	return lost ? FAIL(ENOENT, "%s was removed while it was written", destination->name) : 0;
}
