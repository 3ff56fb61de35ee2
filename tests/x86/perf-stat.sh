#!/bin/sh
# perf stat's dialect beside perf 6.12, and the modifiers that decide how events share the PMU.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"

# The rows and fields of a report, without its numbers.
shape() {
	sed -E 's/  \( \+-[ 0-9.]+% \)//; s/  \([0-9.]+%\)$//; s/[KMG]\/sec/\/sec/; s/"(\(null\)|GHz)"/""/
		s/(^|[ ,"])[0-9][0-9.]*/\1N/g; s/ +/ /g; s/ $//' err
}
# shellcheck disable=SC2086 # the options are split on purpose
like_perf() {
	echo "$1" >trying
	succeeds perf stat $1 work loop 5000000
	shape >expected
	succeeds pcount-stat $1 work loop 5000000
	shape | diff expected -
}
count_of() { awk -F, -v name="$1" '$3 == name { print $1; exit }' err; }

# guest: skylake
test_rows_and_fields_are_perfs() {
	for options in '' '-x, -r 2' '-j -a --per-die -e cycles,instructions' \
		'-C 0 -I 900000 -e cycles,cycles,instructions' \
		'--metric-only -j -e cycles,instructions,branches,branch-misses'; do
		like_perf "$options"
	done
}

test_no_scale_gives_the_part_that_was_counted() {
	succeeds pcount-stat -x, --no-scale -e "$(raw_events 9)" work loop 30000000
	percent=$(awk -F, '$3 == "r101" { print $5 }' err)
	expect_between "$percent" 10 70
	expect_near "$(count_of r101)" "6e7 * $(raw_rate r101) * $percent / 100" 3
}

# perf leaves the line of names empty here.
test_metrics_alone_have_their_names() {
	succeeds pcount-stat --metric-only -x, -e cycles,instructions work loop 5000000
	expect_equal "$(xargs <err)" 'GHz,insn per cycle, ,0.67,'
}

test_weak_braces_are_split_if_they_do_not_fit() {
	events=branches,branches,branches,branches,branches,branches,branches,branches,branches
	refused 'more counters at once' pcount-stat -e "{$events}" true
	succeeds pcount-stat -x, -e "{$events}:W" work loop 50000000
	expect_equal "$(grep -c '^[1-9][0-9]*,,branches,' err)" 9
}

test_an_exclusive_event_has_the_pmu_to_itself() {
	echo 0 >/proc/sys/kernel/nmi_watchdog
	succeeds pcount-stat -x, -e instructions:ue,cycles:u work loop 50000000
	echo 1 >/proc/sys/kernel/nmi_watchdog
	expect_between "$(awk -F, '{ share += $5 } END { print share }' err)" 90 101
	expect_between "$(count_of instructions:ue)" 9e7 11e7
}

test_each_event_is_counted_in_its_cgroup() {
	mkdir groups
	# In version 2, a kernel with no other controller never hands perf_event down.
	mount -t cgroup -o perf_event none groups || skip "needs cgroups"
	mkdir groups/busy groups/idle
	event=instructions:u
	run pcount-stat -x, -e $event,$event,$event -G busy,idle, \
		sh -c 'echo $$ >groups/busy/cgroup.procs; exec work loop 5000000'
	mv err each
	run pcount-stat -x, -e $event --for-each-cgroup '^b,le$' true
	rmdir groups/busy groups/idle
	umount groups
	expect_equal "$(cut -d, -f4 err | xargs)" 'busy idle'
	mv each err
	expect_equal "$(cut -d, -f4 err | xargs)" 'busy idle'
	expect_between "$(count_of $event)" 1e7 1.2e7
	expect_equal "$(cut -d, -f6 err | xargs)" '100.00 100.00 100.00'
	expect_match "^0,,$event,idle,"
	expect_match "^[1-9][0-9]{7,},,$event,,"
}

test_topdown_prints_the_shares_of_the_slots() {
	succeeds pcount-stat --topdown -x, work loop 50000000
	expect_match '%  tma_retiring,'
	expect_between "$(awk -F, 'NR == 2 { print $1 + $2 + $3 + $4 }' err)" 99 101
}

test_level_2_comes_without_level_1() {
	succeeds pcount-stat --topdown --td-level 2 -x, work loop 5000000
	expect_equal "$(head -n 1 err | grep -o tma_ | wc -l)" 8
	expect_no_match tma_retiring
}

# guest: sapphirerapids
test_the_default_events_have_perfs_topdown_lines() {
	for options in '' '-x, -r 2' '-j -a'; do
		like_perf "$options"
		expect_match TopdownL2
	done
}

# guest: alderlake
test_each_type_of_core_has_a_row() {
	succeeds pcount-stat -x, -e instructions:u work cpu 0 loop 10000000 cpu 1 loop 5000000
	expect_equal "$(cut -d, -f3 err | xargs)" 'cpu_atom/instructions/u cpu_core/instructions/u'
	expect_between "$(count_of cpu_core/instructions/u)" 2e7 2.2e7
	expect_between "$(count_of cpu_atom/instructions/u)" 1e7 1.2e7
	succeeds pcount-stat -x, --hybrid-merge -e instructions:u work loop 10000000 cpu 1 loop 5000000
	expect_between "$(count_of instructions:u)" 3e7 3.2e7
	succeeds pcount-stat -x, --cputype atom -e cycles,instructions work cpu 1 loop 5000000
	expect_match ',cpu_atom/instructions/,.*,0.50,insn per cycle$'
	expect_no_match cpu_core
	succeeds pcount-stat -C 0 -x, work cpu 0 loop 5000000
	expect_equal "$(grep -o 'Topdown.*' err)" 'TopdownL1 (cpu_core)'
	expect_match '^,,,,,40.0,%  tma_retiring$'
}

run_tests
