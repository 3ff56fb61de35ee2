/* Isolates the host program from the code that the library shares with the command. */
#pragma once

/*
 * Runs work that may allocate, parse or print. It runs in the C locale, one thread at a time, with
 * cancellation disabled and errno preserved.
 *
 * If memory runs out, the work is abandoned with -ENOMEM, so anything that needs cleaning up must
 * be reachable from `context`. A nested call returns -EDEADLK, which happens when the host's malloc
 * contains markers.
 */
int guarded(int (*work)(void *context), void *context);

/* For pthread_atfork(), so that a child never inherits half-finished work. */
void guard_lock(void);
void guard_unlock(void);
