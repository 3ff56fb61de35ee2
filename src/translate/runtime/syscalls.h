/* The program's system calls. Most are made just as they are, with the program's own registers. */
#pragma once

#include <sys/syscall.h>

#include "translate/runtime/thread.h"

/* The headers of older systems lack these. */
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_openat2
#define SYS_openat2 437
#endif

/* Returns false if the kernel is to get the call as it is. Otherwise the thread can go on. */
bool handle_syscall(struct thread *thread);
