/* Keeps a list of the mapped files, to give back their pages, and to mend them at a SIGBUS. */
#include "symbol/mapped_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/arena.h"

/* A page fault maps 64 KiB, or a whole large folio of up to 2 MiB, which only the peak shows. */
enum { FAULTS_PER_TRIM = 40, PEAK_RISE_KIB = 1024 };

/* --function and the thread of --profile map files at the same time. */
static struct {
	pthread_mutex_t lock;
	struct mapped_file *files;
	size_t count;
	struct sigaction previous;
} guard = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool map_zeros(uintptr_t start, size_t size)
{
	return mmap((void *)start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
	            0) != MAP_FAILED;
}

/* No file is read under the lock, so a thread that faults never holds it. */
static bool mend_mapping(uintptr_t address)
{
	const uintptr_t page = address & ~((uintptr_t)getpagesize() - 1);
	bool mended = false;

	pthread_mutex_lock(&guard.lock);
	for (size_t i = 0; i < guard.count && !mended; i++) {
		const size_t offset = page - (uintptr_t)guard.files[i].bytes;

		mended = offset < guard.files[i].size &&
		         map_zeros(page, guard.files[i].size - offset);
	}
	pthread_mutex_unlock(&guard.lock);
	return mended;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)context;
	if (info->si_code == BUS_ADRERR && mend_mapping((uintptr_t)info->si_addr))
		return;
	sigaction(number, &guard.previous, NULL);
	raise(number);
}

static void start_guarding(struct mapped_file file)
{
	const struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};

	pthread_mutex_lock(&guard.lock);
	guard.files = reallocate(guard.files, guard.count + 1, sizeof file);
	if (!guard.count)
		sigaction(SIGBUS, &action, &guard.previous);
	guard.files[guard.count++] = file;
	pthread_mutex_unlock(&guard.lock);
}

static void stop_guarding(struct mapped_file file)
{
	size_t at = 0;

	pthread_mutex_lock(&guard.lock);
	while (guard.files[at].bytes != file.bytes)
		at++;
	guard.files[at] = guard.files[--guard.count];
	if (!guard.count)
		sigaction(SIGBUS, &guard.previous, NULL);
	pthread_mutex_unlock(&guard.lock);
}

const char *file_name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

int open_regular_file(const char *path, struct stat *status)
{
	/* Merely opening a device can have effects. */
	if (stat(path, status) || !S_ISREG(status->st_mode))
		return -1;

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd >= 0 && (fstat(fd, status) || !S_ISREG(status->st_mode))) {
		close(fd);
		return -1;
	}
	return fd;
}

struct mapped_file mapped_file_of(int fd, size_t size)
{
	/* The extra page ends a string whose own end is overwritten after it was checked. */
	void *bytes = mmap(NULL, size + (size_t)getpagesize(), PROT_READ,
	                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct mapped_file file = {bytes, size, false};

	if (bytes == MAP_FAILED)
		return (struct mapped_file){0};
	if (mmap(bytes, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
		munmap(bytes, size + (size_t)getpagesize());
		return (struct mapped_file){0};
	}
	start_guarding(file);
	return file;
}

struct mapped_file mapped_file_copy(int fd, size_t size)
{
	uint8_t *bytes = mmap(NULL, size + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
	                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ssize_t got = 1;

	if (bytes == MAP_FAILED)
		return (struct mapped_file){0};
	for (size_t done = 0; done < size && got > 0; done += (size_t)got)
		got = pread(fd, bytes + done, size - done, (off_t)done);
	return (struct mapped_file){bytes, size, true};
}

struct mapped_file mapped_file_open(const char *path)
{
	struct stat status;
	const int fd = open_regular_file(path, &status);

	if (fd < 0)
		return (struct mapped_file){0};

	const struct mapped_file file = mapped_file_of(fd, (size_t)status.st_size);

	close(fd);
	return file;
}

void mapped_files_trim(void)
{
	static _Thread_local struct rusage last;
	struct rusage now = {0};

	getrusage(RUSAGE_THREAD, &now);

	const long faults = now.ru_minflt + now.ru_majflt - last.ru_minflt - last.ru_majflt;

	pthread_mutex_lock(&guard.lock);
	/* Each file takes a system call, so the more there are, the rarer this must be. */
	if (faults > FAULTS_PER_TRIM + (long)guard.count ||
	    now.ru_maxrss > last.ru_maxrss + PEAK_RISE_KIB) {
		for (size_t i = 0; i < guard.count; i++)
			madvise((void *)guard.files[i].bytes, guard.files[i].size, MADV_DONTNEED);
		last = now;
	}
	pthread_mutex_unlock(&guard.lock);
}

void mapped_file_close(struct mapped_file *file)
{
	if (!file->bytes)
		return;
	if (!file->is_copy)
		stop_guarding(*file);
	munmap((void *)file->bytes, file->size + (size_t)getpagesize());
	*file = (struct mapped_file){0};
}
