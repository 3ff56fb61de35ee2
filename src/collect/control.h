/* --control: another program switches the counting on and off, by perf's protocol. */
#pragma once

#include "collect/collector.h"

/* The channel, which all runs share. */
struct control {
	int commands, acks; /* `acks` is -1 if there is none */
	char line[64];      /* the start of the command that is arriving */
	size_t length;
};

/* `text` is fifo:CTL[,ACK] or fd:CTL[,ACK]. The channel stays open until pcount ends. */
int control_open(struct arena *arena, const char *text, struct control *control);
/* Add it after the interval timer. In a pass without one, commands are only acknowledged. */
void control_add(struct pass *pass, struct control *control);
