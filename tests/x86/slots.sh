#!/bin/sh
# Top-down events: the modes of the `slots` counter, and the slots of a core with SMT.
. "$(dirname "$0")/../lib.sh"

# Nearly all of this work is the kernel's.
ZEROS='dd if=/dev/zero of=/dev/null bs=1M count=300 status=none'

# expect_ratio A B RATIO: within 3%.
expect_ratio() { expect_between "$(awk "BEGIN { print $1 / $2 / ($3) }")" 0.97 1.03; }

# The model has 9 slots for each instruction on a performance core, and 102 in 255 of them retire.
# guest: sapphirerapids alderlake alderlake,linux=6.1
# shellcheck disable=SC2086
test_top_down_events_count_in_their_own_modes() {
	succeeds taskset -c 0 pcount -e topdown-retiring:u,instructions:u $ZEROS
	expect_ratio "$(total topdown-retiring:u)" "$(total instructions:u)" 3.6
	succeeds taskset -c 0 pcount -g TMA -e instructions --os 0 $ZEROS
	expect_ratio "$(awk '$1 ~ /topdown-retiring/ { print $2; exit }' err)" "$(total instructions)" 3.6
}

# shellcheck disable=SC2086
test_top_down_events_of_different_modes_do_not_share_slots() {
	succeeds taskset -c 0 pcount -e instructions:u,instructions:k $ZEROS
	user=$(total instructions:u) kernel=$(total instructions:k)
	succeeds taskset -c 0 pcount --exact -e slots,topdown-retiring:u,topdown-fe-bound:k $ZEROS
	expect_ratio "$(total slots)" $((user + kernel)) 9
	expect_between "$(total topdown-retiring:u)" $((user * 3)) $((user * 4))
	expect_ratio "$(total topdown-fe-bound:k)" "$kernel" 1.8
	refused 'more counters at once' pcount -e '{slots,topdown-retiring:u}' true
}

# expect_shares SLOTS RECOVERY: for that many slots in a cycle, and lost in a cycle of recovery.
# In 4096 instructions the model has 6144 cycles, 38 issued and 30 retired operations, 56 empty
# slots of the front end and 31 cycles of recovery.
expect_shares() {
	expect_ratio "$(total frontend_bound)" 100 "56 / 6144 / $1"
	expect_ratio "$(total retiring)" 100 "30 / 6144 / $1"
	expect_ratio "$(total bad_speculation)" 100 "(38 - 30 + $2 * 31) / 6144 / $1"
}

# guest: skylakex
test_a_core_without_smt_has_four_slots() {
	succeeds pcount --exact -g TMA work loop 50000000
	expect_shares 4 4
}

# The sibling is idle for a quarter of the time. perf's formulas give the same shares.
# guest: skylakex,threads=2
test_smt_siblings_divide_the_slots_of_their_core() {
	succeeds pcount -g TMA taskset -c 0 work loop 100000000
	expect_shares 2.5 2
	# Whole CPUs are idle part of the time, so estimates would vary. This way all the events fit.
	echo 0 >/proc/sys/kernel/nmi_watchdog
	succeeds pcount -a -g TMA work loop 100000000
	echo 1 >/proc/sys/kernel/nmi_watchdog
	expect_shares 2 2
	succeeds unprivileged pcount -g TMA work loop 100000000
	expect_shares 2.5 4
}

run_tests
