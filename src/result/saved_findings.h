/* The part of the saved format that holds what --vs, --baseline and --fail-if found. */
#pragma once

#include "result/codec.h"
#include "result/result.h"

void code_comparisons(struct codec *codec, struct result *result);
void code_gates(struct codec *codec, struct result *result);
