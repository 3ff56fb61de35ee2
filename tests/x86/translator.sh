#!/bin/sh
# The translator's counts beside the PMU's, and on CPUs of both vendors.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"

# counted OPTION COMMAND...: its instructions in user mode.
counted() {
	succeeds pcount -sample 0 -e instructions:u "$@"
	total instructions:u
}

# guest: zen3 skylake
test_instrumented_counts_agree_with_the_pmu() {
	# The guest's PMU counts each round of a rep prefix, so libc is kept from using one.
	export GLIBC_TUNABLES=glibc.cpu.x86_rep_movsb_threshold=99999999
	seq 30000 >numbers
	for command in 'work loop 10000000' 'work -t 2 -c 2 loop 3000000' 'sort -rn -S 4M numbers'; do
		# shellcheck disable=SC2086 # plain words
		expect_near "$(counted --instrument $command)" "$(counted $command)" 1
	done
}

# The host's count cannot be had here, so tests/bench/instrument.sh compares the machines.
test_a_fixed_cpu_hides_the_vendor() {
	succeeds pcount --instrument=x86-64-v2 -e instructions /lib64/ld-linux-x86-64.so.2 --list-diagnostics
	expect_match '^x86.cpu_features.basic.family=0x6$' out
	expect_match '^x86.cpu_features.basic.model=0x1a$' out
	expect_match '^x86.cpu_features.isa_1=0x3$' out
	expect_match '^x86.cpu_features.level3_cache_size=0x1000000$' out
}

test_a_level_that_the_cpu_lacks_is_refused() {
	refused 'lacks .* x86-64-v4' pcount --instrument=x86-64-v4 -e instructions true
}

run_tests
