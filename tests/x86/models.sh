#!/bin/sh
# What must hold on every model.
. "$(dirname "$0")/../lib.sh"

# guest: haswell alderlake,linux=6.1
test_a_loop_counts_as_its_instructions() {
	succeeds pcount -e instructions:u work loop 10000000
	expect_between "$(total instructions:u)" 20000000 21000000
}

run_tests
