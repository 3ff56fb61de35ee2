#!/bin/sh
# --topology and CPU expressions, on small made-up machines.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/machines/topology.sh"

CPUS=m/sys/devices/system/cpu
NODES=m/sys/devices/system/node

# means EXPRESSION CPUS
means() {
	succeeds pcount --sysroot m --explain -e task-clock -C "$1"
	expect_equal "$1 $(sed -n 's/^pin=//p' out)" "$1 $2"
}

bad() { refused "$2" pcount --sysroot m --explain -e task-clock -C "$1"; }
show() { succeeds pcount --sysroot m --topology "$@"; }

# expect_json FILTER VALUE
expect_json() {
	need jq
	show --json
	expect_equal "$(jq -c "$1" out)" "$2"
}

test_each_form_of_expression() {
	make_topology m 2 2 2
	means 0,2,4-6 0,2,4,5,6
	means S0:0-2 0,1,4
	means S1 2,6,3,7
	means N 0,4,1,5,2,6,3,7
	means N:0-5 0,1,2,3,4,5
	means S0:0@S1:0 0,2
	means E:N:4:1:2 0,1,2,3
	means E:N:4:2:4 0,4,2,6
	means E:S1:3 2,6,3
	means S:scatter 0,2,1,3,4,6,5,7
	means M:scatter:3 0,2,1
	means L:S1:1@L:0 3,0
	means D1:0@C1:1@M1:2 2,3,6
	means 's1:0, 1 @ 7' 2,3,7
	means 1,1,0 1,1,0
}

test_cpus_may_be_given_as_masks_alone() {
	make_topology m 1 4 2
	find m -name '*_list' -exec rm {} +
	for cpu in 0 1 2 3 4 5 6 7; do
		rm $CPUS/cpu$cpu/topology/core_id
		printf '00000000,%08x\n' $((0x11 << cpu % 4)) |
			tee $CPUS/cpu$cpu/topology/thread_siblings >$CPUS/cpu$cpu/cache/index0/shared_cpu_map
		printf '00000000,%08x\n' $((0x33 << (cpu & 2))) >$CPUS/cpu$cpu/cache/index1/shared_cpu_map
	done
	means C0 0,4,1,5
	means C1 2,6,3,7
	show
	expect_match '0,1,4,5' out
}

test_other_architectures_have_their_names() {
	make_topology m 1 1 1
	mkdir m/proc
	for text in 'processor\t: 0\ncpu\t\t: A name' 'hart\t: 0\nisa\t: rv64\nuarch\t: A name' \
		'system type\t: x\n\nprocessor\t: 0\nModel Name\t: A name' 'cpu model\t: A name'; do
		printf '%b\n' "$text" >m/proc/cpuinfo
		show
		expect_match 'A name' out
	done
}

test_a_hybrid_machine_has_the_domains_p_and_e() {
	make_topology m 1 4 2
	bad P "no domain 'P'"
	mkdir -p m/sys/bus/event_source/devices/cpu_core m/sys/bus/event_source/devices/cpu_atom
	echo 2-3,6-7 >m/sys/bus/event_source/devices/cpu_core/cpus
	echo 0-1,4-5 >m/sys/bus/event_source/devices/cpu_atom/cpus
	means P 2,6,3,7
	means e 0,4,1,5
	means P:0-1@E:1 2,3,1
	means E:E:2@E:P:1 0,4,2
	bad P0 "no domain 'P0'; .*, P, E$"
	show
	expect_match '^P +2,3,6,7$' out
	expect_json '.domains[-1]' '{"name":"E","cpus":[0,4,1,5]}'
}

test_on_arm_the_domain_p_has_the_highest_capacity() {
	make_topology m 1 3 1
	for core in 0:d05:400 1:d44:1024 2:d41:800; do
		folder=$CPUS/cpu${core%%:*} core=${core#*:}
		mkdir -p "$folder/regs/identification"
		echo "0x410f${core%:*}0" >"$folder/regs/identification/midr_el1"
		echo "${core#*:}" >"$folder/cpu_capacity"
	done
	means P 1
	means E 0,2
}

test_bad_expressions_name_the_cause() {
	make_topology m 2 2 2
	bad 8 'CPU 8 is offline or does not exist; the usable CPUs are 0-7'
	bad S2:0 "no domain 'S2'; this machine has N, S0 to S1, "
	bad X0 "no domain 'X0'"
	bad S0:4 'S0 has no position 4, only 0 to 3'
	bad E:N:5:1:2 'no position 8'
	bad E:N:4:2:1 overlap
	bad E:N:4:1 'write it as'
	bad S0:scatter 'kind of domain'
	bad 0@ empty
	bad 3-1 backwards
	bad 0-99999999999 highest
}

# Every form that covers a machine names each of its CPUs once, whatever its shape.
test_orders_are_permutations() {
	for shape in '1 1 1' '3 1 2' '1 5 4' '4 3 2'; do
		rm -rf m
		# shellcheck disable=SC2086 # three numbers
		make_topology m $shape
		count=$(echo "$shape" | awk '{ print $1 * $2 * $3 }')
		for expression in N "N:0-$((count - 1))" "E:N:$count" S:scatter C:scatter; do
			succeeds pcount --sysroot m --explain -e task-clock -C "$expression"
			expect_equal "$(sed -n 's/^pin=//p' out | tr , '\n' | sort -n | awk '$1 == NR - 1 { n++ } END { print n, NR }')" "$count $count"
		done
	done
}

test_the_picture() {
	make_topology m 2 2 2
	show
	expect_match '2 sockets, 2 dies, 4 cores, 8 CPUs' out
	expect_match '^  S1 D1 C1 M1 +\[2 6\] \[3 7\]$' out
	expect_match '^L1d +32 KiB +4 ' out
	expect_match '^L3 +8 MiB +2 ' out
	expect_match '^1 +16.0 GiB +M1 ' out
	expect_match '^S1 +2,3,6,7$' out
	expect_no_match note: out
}

test_json() {
	make_topology m 2 2 2
	expect_json '.cpus[6] | [.cpu, .core, .socket, .node]' '[6,2,1,1]'
	expect_json '.domains[] | select(.name == "C1").cpus' '[2,6,3,7]'
	expect_json '[.caches[] | select(.name == "L3").bytes]' '[8388608,8388608]'
}

test_gaps_in_cpu_numbers() {
	make_topology m 2 16 1
	echo 0-11,16-27 >$CPUS/online
	means S0:11@S1:0@N:12 11,16,16
	bad 12 'the usable CPUs are 0-11,16-27'
	mv $CPUS/cpu16 $CPUS/cpu1500
	echo 0,1500 >$CPUS/online
	means N 0,1500
	means S1 1500
	expect_json '[.cpus[].cpu]' '[0,1500]'
}

test_sparse_ids_are_numbered_from_0() {
	make_topology m 2 1 1
	echo 8442 >$CPUS/cpu0/topology/physical_package_id
	echo 36 >$CPUS/cpu1/topology/physical_package_id
	mv $NODES/node0 $NODES/node33
	mkdir $NODES/node2 # memory without CPUs
	means S0@S1 1,0
	means M0@M1 1,0
	expect_json '[.cpus[] | .socket, .node]' '[1,33,0,1]'
}

test_files_that_some_kernels_lack() {
	make_topology m 2 2 2
	rm $CPUS/online $NODES/*/cpulist
	rm -r $CPUS/*/cache
	echo 00000000,00000033 >$NODES/node0/cpumap
	echo 00000000,000000cc >$NODES/node1/cpumap
	echo 0 >$CPUS/cpu7/online
	for cpu in 0 1 2 3 4 5 6; do
		echo -1 >$CPUS/cpu$cpu/topology/physical_package_id
		echo $((cpu & 2)) >$CPUS/cpu$cpu/topology/core_siblings_list
	done
	means S1@C1@M1 2,6,3,2,6,3,2,6,3
	rm -r $NODES
	means M0 0,4,1,5,2,6,3
}

test_a_machine_that_says_nothing() {
	mkdir -p m/sys
	show
	expect_match 'unknown CPU' out
	expect_match '^note: the kernel does not say' out
}

test_cores_with_and_without_smt() {
	make_topology m 1 3 2
	echo 0-4 >$CPUS/online
	mkdir -p m/sys/bus/event_source/devices/cpu_core m/sys/bus/event_source/devices/cpu_atom
	echo 0-1,3-4 >m/sys/bus/event_source/devices/cpu_core/cpus
	echo 2 >m/sys/bus/event_source/devices/cpu_atom/cpus
	show
	expect_match 'performance +\[0 3\] \[1 4\]$' out
	expect_match 'efficiency +\[2\]$' out
	rm -r m/sys/bus
	means S0 0,3,1,4,2
	means S0:0-4 0,1,2,3,4
}

test_arm_cores_have_names() {
	make_topology m 1 2 1
	mkdir m/proc
	printf 'processor\t: %s\nCPU implementer\t: 0x41\nCPU part\t: %s\n\n' 0 0xd05 1 0xfff >m/proc/cpuinfo
	show
	expect_match '^Processor: Arm Cortex-A55$' out
	expect_match '^Core type: Arm implementer 0x41 part 0xfff: 1$' out
}

test_the_clock_is_the_nominal_one() {
	make_topology m 1 1 1
	mkdir m/proc $CPUS/cpu0/cpufreq
	printf 'model\t\t: 7\nmodel name\t: Example CPU\ncpu MHz\t\t: 803.2\n' >m/proc/cpuinfo
	show
	expect_match '^Processor: Example CPU, 803 MHz$' out
	echo 5000000 >$CPUS/cpu0/cpufreq/cpuinfo_max_freq
	echo 1900000 >$CPUS/cpu0/cpufreq/base_frequency
	show
	expect_match '^Processor: Example CPU, 1900 MHz$' out
	printf 'flags\t\t: fpu tsc %3000s\nbogomips\t: 4992.00\n' msr >>m/proc/cpuinfo
	show
	expect_match '^Processor: Example CPU, 2496 MHz$' out
}

test_this_machine() {
	need getconf
	succeeds pcount --topology
	expect_match ", $(getconf _NPROCESSORS_ONLN) CPUs?\$" out
}

run_tests
