#!/bin/sh
# Events of a whole socket, on two sockets of two CPUs. They count for as long as time passes.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"

# guest: zen4,smp=4,sockets=2 skylakex,smp=4,sockets=2,linux=6.1
test_energy_is_counted_once_for_each_socket_in_joules() {
	succeeds pcount -a --per-socket -e power/energy-pkg/ --for 1s
	expect_count power/energy-pkg/ exact 100
	expect_near "$(total S1)" 50
	expect_match 'Joules'
	expect_match 'whole socket'
}

test_only_the_sockets_of_the_cpus_that_are_watched_count() {
	succeeds pcount -c 3 --per-cpu -e power/energy-pkg/ --for 1s
	expect_count power/energy-pkg/ exact 50
	expect_near "$(total CPU3)" 50
}

test_a_socket_is_not_for_an_ordinary_user() {
	succeeds unprivileged pcount -e power/energy-pkg/,instructions work loop 10000000
	expect_equal "$(status_of power/energy-pkg/)" not-permitted
	expect_count instructions exact 2e7
}

test_work_is_in_the_rows_of_its_cpu_core_and_socket() {
	for as in env unprivileged; do
		succeeds "$as" pcount --per-cpu --per-core --per-socket -e instructions:u \
			work loop 10000000 cpu 2 loop 20000000 cpu 3 loop 5000000
		expect_near "$(total CPU2)" 4e7
		expect_near "$(total CPU3)" 1e7
		expect_near "$(total S1-D0-C3)" 1e7
		expect_near "$(total S0)" 2e7
		expect_near "$(total S1)" 5e7
	done
}

test_threads_are_pinned_across_sockets() {
	succeeds on_all_cpus pcount -C S:scatter:2 -e instructions work -t 1 loop 10000000
	expect_equal "$(field measure 3)" CPU2
	expect_near "$(field instructions: 3)" 2e7 5
}

# Each socket has two controllers, which read 10 lines of 64 bytes in 4096 ns, and write 23.
# guest: zen4,smp=4,sockets=2
test_memory_controllers_are_summed_over_boxes_and_sockets() {
	succeeds pcount -a --per-socket -g MEM --for 1s
	expect_near "$(total Memory_read_bandwidth)" '4 * 10 * 64e3 / 4096'
	expect_near "$(total Memory_write_bandwidth)" '4 * 23 * 64e3 / 4096'
	expect_near "$(total S1)" "$(total dram-reads) / 2"
}

run_tests
