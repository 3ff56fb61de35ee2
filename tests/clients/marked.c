/*
 * usage: marked STEP...
 *   begin NAME, end NAME       one marker, with the name in a buffer that is used again
 *   empty NAME, loop NAME N    a region around nothing, or around 2N instructions
 *   nest N                     "outer" around N calls of "inner", which is empty
 *   names N                    N regions, of which the k-th has k % 3 page faults
 *   pages N, spin MS, sleep MS, write FILE, await FILE, chdir FOLDER, call-me NAME, locale NAME
 *   cpu N                      moves to that CPU
 *   tick                       waits for a tick of the kernel's timer
 *   repeat N [ ... ], threads N [ ... ], in-turn N [ ... ], detached [ ... ]
 *   child [ ... ], orphan [ ... ]      a fork that is waited for, or not
 *   together N [ ... ]         threads that stay alive after the block
 *   reuse-files, check-files   opens a file on every free number; checks that none was read
 *   print-files                how many files it can open, and its limits
 *   close-files, file-limit N, use-up-files, free-files, use-up-memory, scribble SEED, age-board
 *   tear-account, print-memory, _exit, raise SIGNAL, exec COMMAND...
 */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <pcount.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "clients/tick.h"
#include "lib/region_shm.h"
#include "workloads/work.h"

enum { FIRST_FILE = 3, MANY_FILES = 1024, REUSED_FILES = 20, HIGHEST_FILE = 40000 };

static void *run_block(void *steps);

static void mark(void (*marker)(const char *), const char *name)
{
	static _Thread_local char buffer[4096];

	memcpy(buffer, name, strlen(name) + 1);
	errno = EILSEQ;
	marker(buffer);
	if (errno != EILSEQ)
		errx(1, "a marker changed errno");
	buffer[0] = '?';
}

static void empty(const char *name)
{
	pcount_region_begin(name);
	pcount_region_end(name);
}

static void marked_loop(const char *name, size_t rounds)
{
	pcount_region_begin(name);
	loop(rounds);
	pcount_region_end(name);
}

static void nest(size_t count)
{
	pcount_region_begin("outer");
	while (count--) {
		pcount_region_begin("inner");
		pcount_region_end("inner");
	}
	pcount_region_end("outer");
}

static void use_names(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof name, "name-%zu", i);
		pcount_region_begin(name);
		touch_pages(i % 3);
		pcount_region_end(name);
	}
}

/* So that the steps' own code and stack cause no faults later. */
static void warm_up(void)
{
	static const char *const steps[] = {"pages", "0", NULL};

	run_block((void *)steps);
}

static void *run_thread(void *steps)
{
	warm_up();
	return run_block(steps);
}

static void run_threads(size_t count, char **steps)
{
	pthread_t *threads = calloc(count + 1, sizeof *threads);

	for (size_t i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, run_thread, steps))
			errx(1, "cannot start a thread");
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

static void detach_thread(char **steps)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run_thread, steps) || pthread_detach(thread))
		errx(1, "cannot start a thread");
}

static sem_t arrived;

static void *run_and_stay(void *steps)
{
	run_thread(steps);
	sem_post(&arrived);
	while (pause())
		continue;
	return NULL;
}

static void start_together(size_t count, char **steps)
{
	pthread_t thread;

	sem_init(&arrived, 0, 0);
	for (size_t i = 0; i < count; i++)
		if (pthread_create(&thread, NULL, run_and_stay, steps))
			errx(1, "cannot start a thread");
	while (count--)
		sem_wait(&arrived);
}

static pid_t start_child(char **steps)
{
	const pid_t child = fork();

	if (!child)
		exit(run_thread(steps) != NULL);
	return child;
}

static struct rlimit file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit;
}

/* As a daemon does. The files that it opens next must stay its own. */
static void close_files(void)
{
	const int end = (int)MIN(file_limit().rlim_max, HIGHEST_FILE);

	for (int fd = FIRST_FILE; fd < end; fd++)
		close(fd);
	for (int i = 0; i < REUSED_FILES; i++)
		open("/dev/zero", O_RDONLY);
}

/* The copies share one file position, so a read of any of them shows. */
static int reused_file;

static void reuse_files(void)
{
	reused_file = open("/proc/self/exe", O_RDONLY);
	for (int fd = 0; fd >= 0 && fd < HIGHEST_FILE;)
		fd = dup(reused_file);
	/* Leave a few numbers free, as even a busy server does. */
	for (int i = 1; i <= REUSED_FILES; i++) {
		close(reused_file + i);
		close((int)file_limit().rlim_cur - i);
	}
}

static void check_files(void)
{
	if (lseek(reused_file, 0, SEEK_CUR))
		errx(1, "the program's file was read or closed");
}

static void print_files(void)
{
	const struct rlimit limit = file_limit();
	size_t count = 0;

	while (dup(STDOUT_FILENO) >= 0)
		count++;
	printf("%zu %zu %zu\n", count, (size_t)limit.rlim_cur, (size_t)limit.rlim_max);
}

#define SET_LIMIT(resource, soft)                           \
	do {                                                \
		struct rlimit limit;                        \
		getrlimit(resource, &limit);                \
		limit.rlim_cur = MIN(soft, limit.rlim_max); \
		setrlimit(resource, &limit);                \
	} while (0)

static void use_up_memory(void)
{
	static void *volatile last;

	SET_LIMIT(RLIMIT_DATA, 1);
	for (size_t size = 1 << 16; size; size -= size > 1024 ? size / 2 : 8)
		while ((last = malloc(size)))
			continue;
}

static struct shm_contents *find_shm(void)
{
	const char *address = getenv(MARKERS_VARIABLE);

	return shmat(address ? (int)strtol(address, NULL, 10) : -1, NULL, 0);
}

/* Writes noise over some of the shared memory that is in use, sparing its label. */
static void scribble(unsigned seed)
{
	unsigned char *shm = (unsigned char *)find_shm();

	for (size_t at = offsetof(struct shm_contents, settings);
	     at < sizeof(struct shm_contents) + 100000; at++)
		if (rand_r(&seed) % 8 == 0)
			shm[at] = (unsigned char)rand_r(&seed);
	_exit(0);
}

static void print_memory(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss);
}

static char **after_block(char **step)
{
	for (int depth = 1; depth && *step; step++)
		depth += !strcmp(*step, "[") - !strcmp(*step, "]");
	return step;
}

#define IS(word) (!strcmp(*step, word))

static int do_plain_step(char **step)
{
	if (IS("close-files"))
		close_files();
	else if (IS("reuse-files"))
		reuse_files();
	else if (IS("check-files"))
		check_files();
	else if (IS("tick"))
		wait_for_tick();
	else if (IS("print-files"))
		print_files();
	else if (IS("use-up-files"))
		SET_LIMIT(RLIMIT_NOFILE, FIRST_FILE);
	else if (IS("free-files"))
		SET_LIMIT(RLIMIT_NOFILE, MANY_FILES);
	else if (IS("use-up-memory"))
		use_up_memory();
	else if (IS("print-memory"))
		print_memory();
	else if (IS("age-board"))
		find_shm()->version[0]--;
	else if (IS("tear-account"))
		((struct region_record *)(void *)find_shm()->records)->seq++;
	else if (IS("_exit"))
		_exit(0);
	else
		return 0;
	return 1;
}

static int do_word_step(char **step)
{
	if (IS("begin") || IS("end"))
		mark(IS("end") ? pcount_region_end : pcount_region_begin, step[1]);
	else if (IS("empty"))
		empty(step[1]);
	else if (IS("call-me"))
		prctl(PR_SET_NAME, step[1]);
	else if (IS("write"))
		close(creat(step[1], 0666));
	else if (IS("await"))
		while (access(step[1], F_OK))
			usleep(1000);
	else if (IS("chdir") || IS("locale"))
		return (IS("chdir") ? !chdir(step[1]) : !!setlocale(LC_ALL, step[1])) ? 2 : 0;
	else if (IS("exec"))
		return execvp(step[1], step + 1) + 1;
	else
		return 0;
	return 2;
}

static int do_number_step(char **step, size_t n)
{
	if (IS("pages"))
		touch_pages(n);
	else if (IS("nest"))
		nest(n);
	else if (IS("names"))
		use_names(n);
	else if (IS("spin"))
		spin((double)n / 1e3);
	else if (IS("sleep"))
		usleep((useconds_t)n * 1000);
	else if (IS("cpu"))
		move_to_cpu(n);
	else if (IS("raise"))
		raise((int)n);
	else if (IS("file-limit"))
		SET_LIMIT(RLIMIT_NOFILE, n);
	else if (IS("scribble"))
		scribble((unsigned)n);
	else
		return 0;
	return 2;
}

static char **do_step(char **step)
{
	int words = do_plain_step(step);

	if (words)
		return step + words;
	if (!step[1])
		errx(2, "'%s' needs more words", *step);

	const size_t n = strtoul(step[1], NULL, 0);

	if ((words = do_word_step(step)) || (words = do_number_step(step, n)))
		return step + words;
	if (IS("loop")) {
		marked_loop(step[1], strtoul(step[2], NULL, 0));
		return step + 3;
	}
	if (IS("child") || IS("orphan")) {
		const pid_t child = start_child(step + 2);

		if (IS("child"))
			waitpid(child, NULL, 0);
		return after_block(step + 2);
	}
	if (IS("detached")) {
		detach_thread(step + 2);
		return after_block(step + 2);
	}
	if (IS("threads"))
		run_threads(n, step + 3);
	else if (IS("together"))
		start_together(n, step + 3);
	else if (IS("in-turn") || IS("repeat"))
		for (size_t i = 0; i < n; i++)
			IS("repeat") ? (void)run_block(step + 3) : run_threads(1, step + 3);
	else
		errx(2, "cannot do '%s'", *step);
	return after_block(step + 3);
}

static void *run_block(void *steps)
{
	for (char **step = steps; *step && !IS("]");)
		step = do_step(step);
	return NULL;
}

int main(int argc, char **argv)
{
	(void)argc;
	return run_thread(argv + 1) != NULL;
}
