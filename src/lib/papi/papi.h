/*
 * PAPI's calls, built on the direct counters and the markers. Each file uses only those before it:
 * library.c has the library's state and errors, machine.c the hardware and the clocks, events.c the
 * codes and names, sets.c the event sets, simple.c and regions.c the calls that need none, and
 * options.c the options.
 *
 * The functions here that return an int return PAPI's codes.
 */
#pragma once

#include <pcount/compat/papi.h>

#include "lib/direct.h"

enum { PAPI_SET_EVENTS = 128 };

/* Leaves the reason for PAPI_strerror(), and returns the code. A NULL reason is pcount_error(). */
int papi_fail(int code, const char *reason);
/* PAPI's code for the outcome of a direct call. */
int papi_outcome(int outcome);
int papi_check_init(void);
int papi_check_component(int component);
int papi_check_domain(int domain);
int papi_default_domain(void);
void papi_forget_settings(void);

/* Opens the events in a PAPI_DOM_* domain. Closes *counters and replaces it if that works. */
int papi_open(struct pcount **counters, const int *events, int count, int domain, bool multiplex);
/* Reads the counts into `values`, or adds them, and sets the counters to zero. */
int papi_take(struct pcount *counters, long long *values, bool adding, enum pcount_status allowed);

int papi_get_set_domain(int handle, int *domain);
int papi_change_set_domain(int handle, int domain);
bool papi_thread_is_counting(void);
void papi_destroy_sets(void);
