#!/bin/sh
# What pcount learns from the drivers by trying, and what it then says.
. "$(dirname "$0")/../lib.sh"

watchdog() { echo "$1" >/proc/sys/kernel/nmi_watchdog; }
SIX_EVENTS=r01c1,r01c2,r01c3,r01c4,r01c5,r01c6

# guest: zen3
test_the_watchdog_is_named_when_it_splits_a_group() {
	succeeds pcount -e $SIX_EVENTS work loop 20000000
	expect_equal "$(status_of r01c1)" estimated
	expect_match '^note: .*NMI watchdog.*kernel.nmi_watchdog=0'
	succeeds pcount -e "{$SIX_EVENTS}" work loop 20000000
	expect_equal "$(status_of r01c1)" not-counted
	expect_match '^note: .*NMI watchdog.*kernel.nmi_watchdog=0'
	run pcount --doctor
	expect_match 'NMI watchdog.*kernel.nmi_watchdog=0' out
}

test_the_watchdog_is_not_blamed_for_other_splits() {
	succeeds pcount -e "${SIX_EVENTS%,*}" true
	expect_no_match watchdog
	trap 'watchdog 1' EXIT
	watchdog 0
	succeeds pcount -e $SIX_EVENTS,r01c7 work loop 20000000
	expect_no_match 'watchdog|cannot count together'
	succeeds pcount -o outer -e cycles:D pcount -e $SIX_EVENTS true
	expect_match 'another user of the PMU'
}

# guest: sapphirerapids
test_a_generic_event_with_no_code_is_missing() {
	succeeds pcount -dd true
	expect_match 'iTLB-loads.*: this CPU has no such event'
	expect_no_match rejects
}

# x86 has no hypervisor mode, so nothing happens in it.
# guest: icelakex-vm zen3-vm
test_a_true_zero_stays_exact() {
	succeeds pcount -e instructions:h,branches:h true
	expect_equal "$(total branches:h) $(status_of branches:h)" '0 exact'
}

# guest: icelakex-basic
test_events_that_a_hypervisor_filters_are_not_zeros() {
	succeeds pcount -g FLOPS_DP work loop 100000
	expect_equal "$(status_of fp_arith_inst_retired.scalar_double)" not-supported
	expect_match 'hypervisor filters'
	succeeds pcount work loop 100000
	expect_equal "$(status_of branches) $(status_of instructions)" 'not-supported exact'
	succeeds pcount -e instructions:h true
	expect_equal "$(total instructions:h) $(status_of instructions:h)" '0 exact'
	run direct branches start loop 1000 stop counts
	expect_match 'hypervisor filters'
}

# counter_pages: how many counters a program that counts itself has mapped.
counter_pages() {
	pcount -o report -e instructions -m marked empty a write ready await finished &
	wait_for test -e ready
	grep -c perf_event "/proc/$(pgrep -P $! marked)/maps" || true
	touch finished
	wait
}

# guest: icelakex-vm
test_one_type_of_core_is_read_from_user_space() {
	expect_equal "$(counter_pages)" 1
}

# After a migration, rdpmc could name a counter that the other type of core lacks.
# guest: alderlake alderlake,linux=6.1
test_several_types_of_core_are_read_by_the_kernel() {
	expect_equal "$(counter_pages)" 0
}

test_the_domain_p_counts_what_efficiency_cores_cannot() {
	succeeds pcount -C P -e fp_arith_inst_retired.scalar_double work loop 100000
	expect_equal "$(status_of fp_arith_inst_retired.scalar_double)" exact
	succeeds pcount -C E where self
	expect_equal "$(xargs <out)" 1
}

# Any count that moves from one of these events to another changes its rate.
# guest: zen3 zen3,linux=6.1
test_following_threads_does_not_mix_up_multiplexed_counts() {
	mkfifo go
	sh -c 'read -r _ <go; sh -c "work loop 7000000 & work -c 3 -t 4 loop 50000000; wait"; true' &
	succeeds pcount --per-thread -p $! -e "instructions,$SIX_EVENTS,r02c1,r02c2,r02c3" \
		sh -c "echo >go; tail -s 0.1 --pid $! -f /dev/null"
	expect_between "$(total instructions)" 6.7e8 8e8
	expect_between $(($(total r02c3) * 4096 / $(total instructions))) 33 40
}

run_tests
