/* PAPI's calls on the library as a whole: its start, errors, domain and threads. */
#include "lib/papi/papi.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/markers/recorder.h"
#include "lib/process.h"

static atomic_int init_level, debug_level, default_domain = PAPI_DOM_USER;
static unsigned long (*_Atomic thread_id)(void);
static pthread_mutex_t user_locks[PAPI_NUM_LOCK] = {PTHREAD_MUTEX_INITIALIZER,
                                                    PTHREAD_MUTEX_INITIALIZER};
static _Thread_local void *user_pointers[PAPI_USR2_TLS + 1];
static _Thread_local int last_failure;

/* NULL if PAPI has no such code. */
static const char *describe_code(int code)
{
	static const char *const texts[] = {
		[PAPI_OK] = "no error",
		[-PAPI_EINVAL] = "an argument is out of range",
		[-PAPI_ENOMEM] = "out of memory",
		[-PAPI_ESYS] = "a system call failed",
		[-PAPI_ECMP] = "libpcount cannot count in that way",
		[-PAPI_ECLOST] = "the counters are gone",
		[-PAPI_ENOEVNT] = "no such event",
		[-PAPI_ECNFLCT] = "the events cannot be counted together",
		[-PAPI_ENOTRUN] = "the counters have not been started",
		[-PAPI_EISRUN] = "the counters have been started already",
		[-PAPI_ENOEVST] = "no such event set",
		[-PAPI_ENOTPRESET] = "no such preset",
		[-PAPI_EMISC] = "the call came at the wrong time",
		[-PAPI_EPERM] = "the kernel does not permit it",
		[-PAPI_ENOINIT] = "PAPI_library_init() has not been called",
		[-PAPI_ENOCMP] = "no such component",
		[-PAPI_ECOUNT] = "too many events",
	};

	if (code > 0 || code < PAPI_EMULPASS)
		return NULL;
	return -code < (int)LENGTH(texts) && texts[-code] ? texts[-code]
	                                                  : "an error that libpcount never returns";
}

int papi_fail(int code, const char *reason)
{
	const int host_errno = errno;

	if (reason)
		error_set("%s", *reason ? reason : describe_code(code));
	last_failure = code;
	if (debug_level == PAPI_VERB_ECONT)
		dprintf(STDERR_FILENO, "libpcount: PAPI error %d: %s\n", code, error_message());
	errno = host_errno;
	return code;
}

int papi_outcome(int outcome)
{
	switch (-outcome) {
	case 0:
		return PAPI_OK;
	case ENOMEM:
		return papi_fail(PAPI_ENOMEM, NULL);
	case EACCES:
		return papi_fail(PAPI_EPERM, NULL);
	case E2BIG:
	case EINVAL:
	case ENODEV:
	case ENOENT:
	case EOPNOTSUPP:
		return papi_fail(PAPI_ENOEVNT, NULL);
	case ENODATA:
	case EEXIST:
		return papi_fail(PAPI_ECNFLCT, NULL);
	default:
		return papi_fail(PAPI_ESYS, NULL);
	}
}

char *PAPI_strerror(int code)
{
	return (char *)(code && code == last_failure ? error_message() : describe_code(code));
}

void PAPI_perror(const char *prefix)
{
	const bool has_prefix = prefix && *prefix;

	fprintf(stderr, "%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "",
	        PAPI_strerror(last_failure));
}

int PAPI_set_debug(int level)
{
	if (level != PAPI_QUIET && level != PAPI_VERB_ECONT)
		return papi_fail(PAPI_EINVAL, "");
	debug_level = level;
	return PAPI_OK;
}

int PAPI_library_init(int version)
{
	if ((version & ~0xffff) != PAPI_VER_CURRENT)
		return papi_fail(PAPI_EINVAL, "the version is not PAPI_VER_CURRENT");
	/* Read it now, so that the first call of a timer is as quick as the others. */
	PAPI_get_real_cyc();
	init_level |= PAPI_LOW_LEVEL_INITED;
	return PAPI_VER_CURRENT;
}

int PAPI_is_initialized(void)
{
	return init_level;
}

void papi_forget_settings(void)
{
	init_level = PAPI_NOT_INITED;
	default_domain = PAPI_DOM_USER;
	thread_id = NULL;
}

/* As in PAPI, PAPI_hl_region_begin() initialises the library too. */
int papi_check_init(void)
{
	const bool has_used_marker = this_recorder || process.idle;

	return init_level || has_used_marker ? PAPI_OK : papi_fail(PAPI_ENOINIT, "");
}

int papi_check_component(int component)
{
	return component ? papi_fail(PAPI_ENOCMP, "") : PAPI_OK;
}

/* Sets nothing up, since the kernel does the multiplexing. */
int PAPI_multiplex_init(void)
{
	return papi_check_init();
}

int papi_default_domain(void)
{
	return default_domain;
}

int papi_check_domain(int domain)
{
	if (domain & ~PAPI_DOM_ALL || !domain)
		return papi_fail(PAPI_EINVAL, "");
	if (!(domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)))
		return papi_fail(PAPI_ECMP, "a domain must include user mode or kernel mode");
	return PAPI_OK;
}

int PAPI_set_cmp_domain(int domain, int component)
{
	TRY(papi_check_init());
	TRY(papi_check_component(component));
	TRY(papi_check_domain(domain));
	default_domain = domain;
	return PAPI_OK;
}

int PAPI_thread_init(unsigned long (*id)(void))
{
	TRY(papi_check_init());
	thread_id = id;
	init_level |= PAPI_THREAD_LEVEL_INITED;
	return PAPI_OK;
}

unsigned long PAPI_thread_id(void)
{
	unsigned long (*const id)(void) = thread_id;

	return id ? id() : (unsigned long)papi_fail(PAPI_EMISC, "");
}

/* Registers nothing, since a thread's state is thread-local. */
int PAPI_register_thread(void)
{
	return papi_check_init();
}

int PAPI_lock(int lock)
{
	if ((unsigned)lock >= LENGTH(user_locks))
		return papi_fail(PAPI_EINVAL, "");
	pthread_mutex_lock(&user_locks[lock]);
	return PAPI_OK;
}

int PAPI_unlock(int lock)
{
	if ((unsigned)lock >= LENGTH(user_locks))
		return papi_fail(PAPI_EINVAL, "");
	pthread_mutex_unlock(&user_locks[lock]);
	return PAPI_OK;
}

int PAPI_get_thr_specific(int tag, void **pointer)
{
	if ((unsigned)tag >= LENGTH(user_pointers) || !pointer)
		return papi_fail(PAPI_EINVAL, "");
	*pointer = user_pointers[tag];
	return PAPI_OK;
}

int PAPI_set_thr_specific(int tag, void *pointer)
{
	if ((unsigned)tag >= LENGTH(user_pointers))
		return papi_fail(PAPI_EINVAL, "");
	user_pointers[tag] = pointer;
	return PAPI_OK;
}
