/* Keeps the host program and the code that the library shares with the command apart. */
#pragma once

/*
 * Runs work that may allocate, parse or print: in the C locale, with cancellation off and errno
 * kept, and one thread at a time. If memory runs out the work is cut short with -ENOMEM, so what
 * needs undoing must be reachable from the context. Gives -EDEADLK if the work would interrupt
 * other such work of this thread, as when the host's malloc has markers.
 */
int guarded(int (*work)(void *context), void *context);

/* For pthread_atfork(): no guarded work is half done in a child. */
void guard_lock(void);
void guard_unlock(void);
