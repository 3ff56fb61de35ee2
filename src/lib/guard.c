/* The library's lock, and its recovery from a failed allocation. */
#include "lib/guard.h"

#include <locale.h>
#include <pcount.h>
#include <pthread.h>
#include <setjmp.h>

#include "base/arena.h"
#include "base/error.h"
#include "counter/probe.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local jmp_buf *oom_jump;

void out_of_memory(void)
{
	longjmp(*oom_jump, 1);
}

void guard_lock(void)
{
	pthread_mutex_lock(&lock);
}

void guard_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static int run_in_c_locale(int (*work)(void *context), void *context)
{
	/* glibc and musl have the C locale built in, so this cannot fail. */
	const locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	const locale_t host_locale = uselocale(c_locale);
	int outcome;

	if (setjmp(*oom_jump))
		outcome = FAIL(ENOMEM, "out of memory");
	else
		outcome = work(context);
	uselocale(host_locale);
	freelocale(c_locale);
	return outcome;
}

int guarded(int (*work)(void *context), void *context)
{
	const int host_errno = errno;
	jmp_buf here;
	int cancellation;

	if (oom_jump)
		return -EDEADLK;
	oom_jump = &here;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	guard_lock();

	const int outcome = run_in_c_locale(work, context);

	probe_release_pmu();
	guard_unlock();
	pthread_setcancelstate(cancellation, NULL);
	oom_jump = NULL;
	errno = host_errno;
	return outcome;
}

const char *pcount_error(void)
{
	return error_message();
}
