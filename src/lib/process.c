/* Starts the library at the first marker, and handles the host's forks and its exit. */
#include "lib/process.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/descriptors.h"
#include "lib/guard.h"
#include "lib/standalone.h"

struct process process;

static struct arena arena;

static int join_or_create(const char *address)
{
	process.self = process_id_self();
	TRY(address ? shm_join(address, &process.shm)
	            : standalone_start(&process.shm, process.self));
	slots_give_back(&process.shm, process.self);
	const struct schedule *shared = (const void *)process.shm.memory->schedule;

	process.schedule = arena_copy(&arena, shared, 1, shared->size);
	process.standalone = !address;
	return 0;
}

bool process_start(void)
{
	if (!process.started) {
		const char *address = secure_getenv(MARKERS_VARIABLE);

		process.started = true;
		if (address || standalone_wanted()) {
			const int outcome = join_or_create(address);

			/* pcount itself reports a version mismatch. */
			if (outcome < 0 && outcome != -EPROTO)
				dprintf(STDERR_FILENO, "libpcount: regions are not measured: %s\n",
				        error_message());
		}
	}
	process.idle = !process.schedule;
	return process.schedule;
}

/* Create the shared memory now, so that children forked before the first marker share it. */
static int start_for_children(void *unused)
{
	(void)unused;
	if (!process.started && !secure_getenv(MARKERS_VARIABLE) && standalone_wanted())
		process_start();
	return 0;
}

static void before_fork(void)
{
	guarded(start_for_children, NULL);
	guard_lock();
}

static void in_forked_child(void)
{
	const int host_errno = errno;

	descriptors_close_all();
	if (process.schedule)
		process.self = process_id_self();
	guard_unlock();
	errno = host_errno;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(before_fork, guard_unlock, in_forked_child);
}

static int report(void *unused)
{
	(void)unused;
	if (process.standalone && standalone_report(&process.shm, process.self) < 0)
		dprintf(STDERR_FILENO, "libpcount: %s\n", error_message());
	return 0;
}

/* Priority 101 runs this after the host's own destructors, even in a static link. */
__attribute__((destructor(101))) static void report_at_exit(void)
{
	if (!process.idle)
		guarded(report, NULL);
}
