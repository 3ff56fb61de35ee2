/* Standard input for a command that runs several times. Every run gets the same bytes. */
#pragma once

#include "collect/collector.h"

struct input {
	off_t offset; /* where the first run found a file; -1 if it is none */
	/* A pipe or a socket can be read only once, so what a run reads is kept for the others. */
	bool is_stream, is_socket;
	bool is_wanted; /* some run has read from it */
	bool has_ended;
	int copy; /* what has been taken from it; -1 until it is wanted */
	off_t length;
	int error; /* the errno with which keeping the copy failed */
};

/* It does nothing for a single run, which gets standard input as it is. */
void input_open(struct input *input, bool is_repeated);
/*
 * Rewinds a file, or adds a collector that feeds a stream to the command through a new pipe. Sets
 * `fd` to the command's end of that pipe, or to -1.
 */
int input_prepare(struct input *input, struct pass *pass, int *fd);
/* After a run: fails if it did not get all the bytes that it asked for. */
int input_check(const struct input *input);
void input_close(const struct input *input);
