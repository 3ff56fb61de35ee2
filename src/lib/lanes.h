/* A board's lanes. Each belongs to one live thread, and passes to a later one with its accounts. */
#pragma once

#include <sys/types.h>

#include "region/board.h"

/* A process, in a form that others can check on. */
typedef uint64_t holder_id;

holder_id holder_self(void);
bool holder_is_gone(holder_id holder, holder_id self);

/* NO_INDEX if all are held. */
size_t lane_take(const struct board *board, holder_id self);
void lane_give_back(const struct board *board, size_t lane, holder_id self);
/* For a new program, whose process may hold some from before its exec. */
void lanes_give_back(const struct board *board, holder_id self);

/* The process is ending: another may report its lanes. */
void lanes_leave(const struct board *board, holder_id self);
/*
 * Takes for good the lanes that are this process's to report, so that no other reports them too.
 * Returns how many stay with processes that still run.
 */
size_t lanes_claim(const struct board *board, holder_id self, bool taken[BOARD_LANES]);
