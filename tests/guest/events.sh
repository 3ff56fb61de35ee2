#!/bin/sh
# The guest calls itself a Neoverse N1, and counts only cycles and instructions.
. "$(dirname "$0")/../lib.sh"

test_group_0_falls_back_to_what_counts() {
	succeeds pcount -g 0 work loop 1000000
	expect_between "$(total instructions)" 2000000 4000000
	expect_equal "$(status_of cycles)" exact
	expect_no_match 'vfp_spec|mem_access'
}

test_events_that_the_core_lacks_are_not_zeros() {
	succeeds pcount -e r13,l1d_cache,vfp_spec,r8,PAPI_TOT_INS,inst_retired work loop 1000000
	for event in r13 l1d_cache vfp_spec; do
		expect_equal "$(status_of $event)" not-supported
	done
	expect_between "$(total r8)" 2000000 4000000
	expect_equal "$(total PAPI_TOT_INS) $(total inst_retired)" "$(total r8) $(total r8)"
	refused 'DATA cannot be measured' pcount -g DATA true
}

# With the cache events that every real core lists, the PMU is no longer taken for an emulator's.
test_the_pmus_own_list_decides_which_events_are_opened() {
	succeeds pcount -e r13,vfp_spec true
	expect_match 'r13.*not among the events'
	expect_match 'vfp_spec.*emulated'
	events=$(echo /sys/bus/event_source/devices/armv8*/events)
	mkdir listed
	cp "$events"/* listed
	echo event=0x0004 >listed/l1d_cache
	echo event=0x0013 >listed/mem_access
	mount -o bind listed "$events"
	run pcount -e r13,r3e,vfp_spec true
	umount "$events"
	expect_match '^note: r3e.*not among the events'
	expect_no_match 'r13.*not among the events|emulated'
}

test_a_group_gives_its_metrics() {
	succeeds pcount -g IPC work loop 10000000
	expect_between "$(total CPI)" 0.99 1.01
}

test_system_tells_a_busy_cpu_from_an_idle_one() {
	succeeds pcount -a -g SYSTEM -D 300 -sample 0 sleep 1.3
	expect_between "$(total util)" 0 5
	succeeds pcount -a -g SYSTEM work loop 100000000
	expect_between "$(total util)" 90 100
}

test_doctor_finds_the_known_instruction_count() {
	succeeds pcount --doctor
	expect_match '^  hardware events +yes' out
	expect_match '^  instructions .* 40000000 +4000[0-9]{4} +agrees$' out
	expect_match '^  page-faults .* agrees$' out
	expect_match 'not checked.* FLOPS' out
}

test_doctor_and_groups_name_the_paranoid_level() {
	echo 3 >/proc/sys/kernel/perf_event_paranoid
	succeeds unprivileged pcount --doctor
	expect_match '^  software events +no: kernel.perf_event_paranoid is 3.*=2$' out
	expect_match '^0 agree, 0 differ' out
	refused 'IPC cannot be measured here: .*paranoid is 3' unprivileged pcount -g IPC true
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	succeeds unprivileged pcount --doctor
	expect_match '^  kernel mode +no: .*=1$' out
	expect_match '^  whole CPUs .*no: .*=0$' out
	expect_match '^  instructions .* agrees$' out
}

test_the_advice_on_tracefs_works() {
	echo 1 >/proc/sys/kernel/perf_event_paranoid
	[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
	succeeds unprivileged pcount -e syscalls:sys_enter_write work writes 100
	expect_equal "$(status_of syscalls:sys_enter_write)" not-permitted
	sh -c "$(sed -n 's/.*sudo \(mount .*\)/\1/p' err)"
	succeeds unprivileged pcount -e syscalls:sys_enter_write work writes 100
	expect_equal "$(total syscalls:sys_enter_write)" 100
}

run_tests
