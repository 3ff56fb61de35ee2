#!/bin/sh
# Each way of counting, as root and as nobody, on models whose drivers differ.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"
. "$TOP/tests/regions.sh"

# The third event is the model's most awkward: one that `slots` must lead, or that takes a pair of
# counters.
case $MODEL in
icelakex | sapphirerapids | alderlake)
	[ "$MODEL" = icelakex ] && width=5 || width=6
	THIRD=topdown-retiring RATE="$width * 1.5 * 102 / 255"
	;;
zen*) THIRD=r103 RATE=$(raw_rate r103) ;;
*) THIRD=r105 RATE=$(raw_rate r105) ;;
esac
EVENTS=instructions,cycles,$THIRD

# as_both FUNCTION: it runs its commands after $as.
as_both() {
	for as in env unprivileged; do
		echo "$1 after $as" >trying
		rm -rf raw
		"$1"
	done
}

# expect_rates LOW HIGH INSTRUCTIONS CYCLES THIRD
expect_rates() {
	expect_between "$3" "$1" "$2"
	expect_near "${4-}" "1.5 * $3"
	expect_near "${5-}" "$RATE * $3"
}

# expect_total INSTRUCTIONS [MORE]: of the text report, where MORE may come on top.
# shellcheck disable=SC2046 # three numbers
expect_total() {
	expect_equal "$(status_of instructions) $(status_of cycles) $(status_of $THIRD)" 'exact exact exact'
	expect_rates "$1" $(($1 + ${2:-$STARTUP})) "$(total instructions)" "$(total cycles)" "$(total $THIRD)"
}

# expect_region NAME INSTRUCTIONS: up to 4% more, for page faults and the timer's interrupts.
expect_region() {
	expect_rates $(($2 * 999 / 1000)) $(($2 * 104 / 100)) \
		"$(cell "$1" instructions)" "$(cell "$1" cycles)" "$(cell "$1" $THIRD)"
}

# expect_rows PATTERN NUMBER INSTRUCTIONS [MORE]: so many of -x's rows have such a name and size.
# shellcheck disable=SC2086 # three numbers
expect_rows() {
	awk -F, -v name="$1" -v least="$3" '$1 ~ name { for (i = 3; i <= NF; i++) if ($i ~ /^[a-z]/) break
		counts[$1] = counts[$1] " " $(i - 2) }
		END { for (row in counts) if (counts[row] + 0 >= least) print counts[row] }' err >rows
	expect_equal "$1: $(wc -l <rows)" "$1: $2"
	while read -r counts; do
		expect_rates "$3" $(($3 + ${4:-2 * STARTUP})) $counts
	done <rows
}

# by_both_paths FUNCTION: as both users, reading by system call and then by rdpmc.
by_both_paths() {
	for rdpmc in 0 1; do
		set_for_test "$CORE_PMU/rdpmc" $rdpmc
		as_both "$1"
	done
}

plain() {
	succeeds "$as" pcount -e $EVENTS work loop 10000000
	expect_total 20000000
}

markers() {
	succeeds "$as" pcount -m -e $EVENTS marked loop long 10000000 repeat 20 [ loop short 100000 ] \
		child [ loop forked 2000000 ]
	expect_region long 20000000
	expect_region short 4000000
	expect_region forked 4000000
}

# shellcheck disable=SC2046 # three numbers
direct_calls() {
	succeeds "$as" direct $EVENTS start loop 1000000 reset loop 2000000 read stop loop 1000000 \
		start loop 3000000 read
	expect_rates 4000000 4200000 $(sed -n '1s/^exact//p' out)
	expect_rates 10000000 10400000 $(sed -n '2s/^exact//p' out)
}

functions() {
	succeeds "$as" pcount -e $EVENTS --function main work loop 5000000
	expect_region main 10000000
}

# shellcheck disable=SC2046 # three numbers
every() {
	linux_is_at_least 6.12 && inherit=-- || inherit=-i
	succeeds "$as" pcount --every 3M:cycles -e $EVENTS -output raw "$inherit" work loop 10000000
	expect_total 20000000
	expect_between "$(wc -l <raw/intervals.csv)" 11 13
	expect_rates 1950000 2050000 $(sed -n 6p raw/intervals.csv | cut -d, -f3-5 | tr , ' ')
}

rotation() {
	succeeds "$as" pcount -sample 500 -rotate 1 -e "{$EVENTS},{r101,r102}" work loop 30000000
	expect_count instructions estimated 6e7 3
	expect_count $THIRD estimated "6e7 * $RATE" 3
	expect_raw_counts 2 estimated 6e7 3
	expect_between "$(field r101 5 | tr -d %)" 40 60
}

# The passes differ in the kernel's work, so the loop is long enough to make that small.
exact() {
	succeeds "$as" pcount --exact -e "instructions,cycles,$(raw_events 9),$THIRD" work loop 20000000
	expect_total 40000000
	expect_raw_counts 9 exact "$(total instructions)" 2
}

repeats() {
	succeeds "$as" pcount -r 3 -e $EVENTS work loop 5000000
	expect_total 10000000
}

tasks() {
	succeeds "$as" pcount -x, --per-thread -e $EVENTS work -t 2 -c 1 loop 5000000
	expect_rows '^work-' 3 10000000
	succeeds "$as" pcount -x, --per-process -e $EVENTS work -t 2 loop 5000000
	expect_rows '^work-' 1 20000000
}

pinned() {
	succeeds "$as" pcount -C 0 -e $EVENTS work -t 2 loop 5000000
	expect_total 20000000
}

# The process waits at a pipe, which the command that sets the time opens.
attached() {
	rm -f gate ended
	mkfifo -m 666 gate ended
	unprivileged true work
	{ "$as" sh -c 'echo $$; read -r _ <gate; exec work loop 10000000 3>ended' & } | {
		read -r pid
		succeeds "$as" pcount -e $EVENTS -p "$pid" sh -c 'echo >gate; cat ended'
	}
	expect_total 20000000 $((2 * STARTUP))
}

# Whole CPUs count pcount and the kernel too. Until another CPU has halted, it counts the same
# instructions as the first.
whole_cpus() {
	succeeds "$as" pcount -c 0 -e $EVENTS work loop 20000000
	expect_total 40000000 $((2 * STARTUP))
	succeeds "$as" pcount -a -x, --per-cpu --per-core --per-socket --per-node -e $EVENTS work loop 20000000
	expect_rows '^CPU0$' 1 40000000
	expect_rows '^S0-D0-C0$' 1 40000000
	[ "$MODEL" = alderlake ] || expect_rows '^(S0|N0)$' 2 40000000 $(($(nproc --all) * 45000000 - 40000000))
}

# shellcheck disable=SC2016 # for the inner shell
cgroup() {
	succeeds "$as" pcount -G /run/groups/job -e $EVENTS sh -c 'work loop 10000000; echo $$ >gate; read -r _ <ended
		exec work loop 5000000'
	expect_total 10000000
}

# guest: skylake sapphirerapids alderlake zen5 icelakex-vm zen4,smp=4,sockets=2
# guest: icelakex,linux=6.1 alderlake,linux=6.1 zen3,linux=6.1
test_a_command() { as_both plain; }
test_markers() { by_both_paths markers; }
test_direct_calls() { by_both_paths direct_calls; }
test_a_function() { as_both functions; }
test_every_n_cycles() { as_both every; }
test_rotation() { as_both rotation; }
test_exact() { as_both exact; }
test_repeats() { as_both repeats; }
test_rows_of_threads_and_processes() { as_both tasks; }
test_a_pinned_command() { as_both pinned; }
test_a_running_process() { as_both attached; }

test_whole_cpus_and_their_rows() {
	run unprivileged pcount -a -e $EVENTS true
	expect_match 'perf_event_paranoid=0'
	expect_no_match '^instructions +[0-9]'
	set_for_test /proc/sys/kernel/perf_event_paranoid 0
	as_both whole_cpus
}

# Root moves the command into the group, when it has done half of its work.
test_a_cgroup() {
	set_for_test /proc/sys/kernel/perf_event_paranoid 0
	mkdir /run/groups
	mount -t cgroup -o perf_event none /run/groups
	mkdir /run/groups/job
	mkfifo -m 666 gate ended
	for _ in 1 2; do
		cat gate >/run/groups/job/cgroup.procs
		echo >ended
	done &
	as_both cgroup
}

# guest: skylake zen5 icelakex,linux=6.1
test_rdpmc_takes_the_place_of_system_calls() {
	need strace
	strace -o calls -e trace=read env PCOUNT_EVENTS=instructions,cycles PCOUNT_OUTPUT=report marked nest 200
	expect_equal "$(cell inner calls report)" 200
	expect_between "$(wc -l <calls)" 1 300
}

run_tests
