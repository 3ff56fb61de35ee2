#!/bin/sh
# The guest calls itself a Neoverse N1, and counts only cycles and instructions.
. "$(dirname "$0")/../lib.sh"

run_tests
