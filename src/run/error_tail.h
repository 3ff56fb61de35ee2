/*
 * Under --discard-output, a command's standard error goes to a file in memory, so that its end can
 * be shown if the command fails. Unlike a pipe, a file never blocks the command or wakes pcount.
 */
#pragma once

#include "collect/collector.h"

/* Returns the file's descriptor. Call it before the launcher is forked, which must inherit it. */
int error_tail_open(void);
/* Empties the file, and frees all but its end while the command runs. */
void error_tail_add(struct pass *pass, int file);
/* Copies the file's last lines to pcount's standard error. */
void error_tail_print(int file);
