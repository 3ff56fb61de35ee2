#!/bin/sh
# The rules of real PMUs, on the model in perf.c.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/machines/models.sh"

# on MODEL [SETTING=VALUE...] OPTION...
on() {
	[ -d "$1" ] || make_model "$1" "$1"
	export SIM_ROOT="$1"
	shift
	while [ "${1#SIM_}" != "$1" ]; do
		export "${1?}"
		shift
	done
	run pcount-sim --sysroot "$SIM_ROOT" "$@"
}

expect_count() {
	expect_status 0
	expect_equal "$1 $(total "$1") $(status_of "$1")" "$1 $2 ${3:-exact}"
}

test_work_on_efficiency_cores_counts() {
	on alderlake SIM_CPUS=0,0,1,0 -e cycles,instructions true
	expect_count cycles 1000
	expect_count instructions 1000
}

test_core_types_are_added_before_scaling() {
	on alderlake SIM_CPUS=.9,0,.1,0 -e instructions,page-faults true
	expect_count instructions 1000
	expect_count page-faults 1000
}

test_a_clock_that_gains_makes_no_estimate() {
	on alderlake SIM_CPUS=.9,0,.1,0 SIM_SKEW=5000000 -e instructions true
	expect_count instructions 1000
	on alderlake --per-cpu -e instructions true
	expect_count instructions 1000
}

test_a_child_that_an_old_kernel_counts_twice_is_counted_once() {
	need setarch
	make_model skylake skylake
	for reads in 2 1; do
		succeeds setarch --uname-2.6 env SIM_ROOT=skylake SIM_TWICE=$reads \
			pcount-sim --sysroot skylake -sample 20 -output raw -e instructions work sleep 300
		expect_count instructions 1000
		expect_equal "$(grep -c 'an interval is too high' err)" $((reads - 1))
	done
	expect_equal "$(awk -F, '{ sum += $3 } END { print sum }' raw/intervals.csv)" 1000
}

test_core_pmus_are_found_under_any_name() {
	on big-little SIM_CPUS=.25,0,0,.75 -e instructions true
	expect_count instructions 1000
}

test_one_named_core_type_is_not_scaled_up() {
	on alderlake SIM_CPUS=.9,0,.1,0 -e cpu_atom/instructions/ true
	expect_count cpu_atom/instructions/ 100
}

test_an_event_that_one_core_type_lacks_is_incomplete_only_if_work_ran_there() {
	on alderlake SIM_LACKS=cpu_atom SIM_CPUS=.9,0,.1,0 -e LLC-loads true
	expect_count LLC-loads 900 incomplete
	expect_match '^note: LLC-loads: .*type of core'
	on alderlake SIM_CPUS=1 -e LLC-loads true
	expect_count LLC-loads 1000
}

test_multiplexing_on_two_core_types_scales_the_sum() {
	on alderlake SIM_COUNTERS=1 SIM_CPUS=.8,0,.2,0 -e branches,branch-misses true
	expect_count branches 1000 estimated
	expect_equal "$(field branches 5)" 50.0%
}

test_an_event_of_one_core_type_is_scaled_over_its_time_there() {
	on alderlake SIM_COUNTERS=2 SIM_CPUS=.5,.1,.4,0 \
		-e cpu_core/r101/,cpu_core/r102/,cpu_core/r103/,cpu_atom/r104/ true
	expect_count cpu_core/r101/ 600 estimated
	expect_equal "$(field cpu_core/r101/ 5)" 50.0%
	expect_count cpu_atom/r104/ 400
}

test_a_pinned_event_leaves_the_others_a_counter_less() {
	on skylake SIM_COUNTERS=2 -e r102,r103,r101:D true
	expect_count r101:D 1000
	expect_count r102 1000 estimated
	expect_count r103 1000 estimated
}

test_per_cpu_rows_on_two_core_types_add_up() {
	on alderlake SIM_CPUS=.5,.1,.4,0 --per-cpu -e instructions true
	expect_count instructions 1000
	expect_equal "$(total CPU0) $(total CPU1) $(total CPU2) $(total CPU3)" '500 100 400 0'
}

test_an_event_of_a_core_type_that_is_not_watched_says_so() {
	on alderlake -c 2 -e cpu_core/r101/ true
	expect_count cpu_core/r101/ - not-counted
	expect_match '^note: .*type of core'
}

test_whole_cpus_of_two_types() {
	on alderlake -a -e instructions true
	expect_count instructions 4000
}

test_an_unknown_model_counts_generic_raw_and_sysfs_events() {
	on unknown-x86 -e cycles,r8010,cpu/event=0x3c,umask=1/,cpu/instructions/ true
	for name in cycles r8010 cpu/event=0x3c,umask=1/ cpu/instructions/; do
		expect_count "$name" 1000
	done
}

test_a_watchdog_splits_a_group_that_would_open_and_never_run() {
	on skylake SIM_WATCHDOG=1 -e r101,r102,r103,r104 true
	for name in r101 r102 r103 r104; do
		expect_count $name 1000 estimated
	done
}

test_software_events_stay_exact_when_hardware_is_shared() {
	on skylake SIM_COUNTERS=2 -e r101,page-faults,r102,r103 true
	expect_count r103 1000 estimated
	expect_count page-faults 1000
}

test_the_cycles_column_never_turns_exact_counts_into_estimates() {
	on skylake SIM_COUNTERS=2 -Stats 1 -e r101,r102 true
	expect_count r101 1000
	expect_match 'intervals +msr/tsc/ '
	on skylake SIM_COUNTERS=3 -Stats 1 -e r101,r102 true
	expect_match 'intervals +cycles '
}

test_a_metric_keeps_its_operands_in_one_group() {
	on skylake --explain -e r101,r102,r103,r104,r105,r106 --metric m=r101/r106
	expect_equal "$(awk '/name=r101/ { print $1 }' out)" "$(awk '/name=r106/ { print $1 }' out)"
	expect_match '^group=1 ' out
}

test_braces_that_cannot_fit_are_refused() {
	on skylake SIM_COUNTERS=2 -e '{r101,r102,r103}' touch ran
	expect_status 125
	expect_match 'more counters at once'
	[ ! -e ran ]
}

test_exact_makes_a_run_for_each_set() {
	on skylake SIM_COUNTERS=2 --exact -e r101,r102,r103,r104,r105,page-faults sh -c 'echo run'
	expect_equal "$(wc -l <out)" 3
	for name in r101 r103 r105 page-faults; do
		expect_count $name 1000
	done
}

test_strict_refuses_estimates_before_the_command_starts() {
	on skylake SIM_COUNTERS=2 --strict -e r101,r102,r103 touch ran
	expect_status 125
	expect_match 'add --exact'
	[ ! -e ran ]
}

test_a_pmu_that_counts_nothing_gives_no_counts_and_no_ipc() {
	on skylake SIM_DEAD=1 -e cycles,instructions,branch-misses,page-faults true
	expect_count instructions - not-supported
	expect_count branch-misses - not-supported
	expect_count page-faults 1000
	expect_no_match '^IPC +[0-9]'
	expect_match '^note: .*hypervisor'
}

test_zero_on_a_working_pmu_is_zero() {
	on skylake SIM_RATES=0x101=0 -e r101 true
	expect_count r101 0
}

test_slots_leads_top_down_events() {
	on sapphirerapids -e cycles,topdown-retiring true
	expect_count topdown-retiring 1000
	on sapphirerapids --explain -e cycles,topdown-retiring
	expect_equal "$(sed -n '1s/.* name=//p' out)" slots
}

test_top_down_on_two_core_types() {
	on alderlake SIM_COUNTERS=6 SIM_CPUS=.5,0,.5,0 -e topdown-retiring,topdown-be-bound true
	expect_count topdown-retiring 1000
}

test_amd_flop_events_take_two_counters() {
	on zen5 SIM_COUNTERS=6 -e r8f03,raf03,cycles,instructions true
	expect_count raf03 1000
	on zen5 -e r8f03,raf03,cycles,instructions,branches true
	expect_count raf03 1000 estimated
	expect_count branches 1000 estimated
}

test_energy_is_counted_once_per_package_in_joules() {
	on sapphirerapids SIM_RATES=0x02=214748364800 -a --per-socket -e power/energy-pkg/ true
	expect_between "$(total power/energy-pkg/)" 99.999 100.001
	expect_match 'Joules'
	expect_match 'whole socket'
	expect_between "$(total S1)" 49.999 50.001
}

test_only_the_sockets_of_the_cpus_that_are_watched_count() {
	on sapphirerapids SIM_RATES=0x02=214748364800 -c 1 --per-cpu -e power/energy-pkg/ true
	expect_between "$(total power/energy-pkg/)" 49.999 50.001
	expect_between "$(total CPU1)" 49.999 50.001
}

test_memory_controllers_are_summed_over_boxes_and_sockets() {
	on sapphirerapids SIM_RATES=0xcf05=16384 -e uncore_imc/cas_count_read/ true
	boxes=$(find sapphirerapids -name 'uncore_imc_[0-9]*' -prune | wc -l)
	expect_between "$(total uncore_imc/cas_count_read/)" $((2 * boxes)) $((2 * boxes))
}

test_flops_are_weighted_by_width() {
	on skylakex SIM_COUNTERS=8 SIM_RATES=0x1c7=1,0x4c7=10,0x10c7=100,0x40c7=1000 --json -g FLOPS_DP true
	need jq
	expect_between "$(jq '.elapsed_s * 1e6 * (.metrics | map(select(.unit == "MFLOP/s"))[0].value)' err)" 8420.9 8421.1
}

# A group that the tables offer must open and get counters on each model that has it.
test_every_offered_group_counts_on_every_model() {
	for model in $MODELS; do
		make_model "$model" "$model"
		for group in $(seq 0 16); do
			pcount --sysroot "$model" --explain -g "$group" >/dev/null 2>&1 || continue
			echo "group $group on $model" >trying
			[ "$group" -eq 16 ] && where=-a || where=--
			on "$model" SIM_COUNTERS=6 -x, -g "$group" "$where" true
			expect_status 0
			grep -v syscalls err >rows
			expect_no_match '^<not' rows
		done
	done
}

run_tests
