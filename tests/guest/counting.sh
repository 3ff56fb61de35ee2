#!/bin/sh
# Hardware counts, paranoid levels, cgroups and hotplug, on a real kernel whose settings are ours.
. "$(dirname "$0")/../lib.sh"

# copies N: that many events that all count user instructions, named i1 to iN.
copies() { seq -s, "$1" | sed 's|\([0-9][0-9]*\)|armv8_pmuv3/inst_retired,name=i\1/u|g'; }
paranoid() { echo "$1" >/proc/sys/kernel/perf_event_paranoid; }

test_a_loop_counts_as_its_instructions() {
	succeeds pcount -e instructions:u work loop 1000000
	base=$(total instructions:u)
	succeeds pcount -e instructions:u,cycles:u work loop 9000000
	expect_between $(($(total instructions:u) - base)) 15998000 16002000
	expect_between "$(total IPC)" 0.99 1.01
}

test_threads_and_children_count() {
	succeeds pcount -e instructions:u work -t 2 -c 2 loop 5000000
	expect_between "$(total instructions:u)" 4e7 4.03e7
	expect_equal "$(status_of instructions:u)" exact
}

test_the_overview_falls_back_on_what_the_core_has() {
	seq 20000 >numbers
	succeeds pcount -g 0 -Stats 2 sort -r numbers
	expect_equal "$(head -n 1 out) $(status_of instructions) $(status_of cycles)" '9999 exact exact'
	expect_match 'intervals +cycles '
	expect_match 'Ratio, event 0/1'
}

test_an_event_that_the_core_lacks_is_not_a_zero() {
	succeeds pcount -e branch-misses,instructions true
	expect_equal "$(status_of branch-misses)" not-supported
}

test_what_fits_is_exact_and_what_does_not_is_estimated() {
	succeeds pcount -e "$(copies 6),cycles" work loop 20000000
	expect_equal "$(status_of i1) $(status_of i6) $(status_of cycles)" 'exact exact exact'
	succeeds pcount -e "$(copies 9),page-faults" work loop 100000000
	expect_equal "$(status_of i1) $(status_of i9) $(status_of page-faults)" 'estimated estimated exact'
	expect_between "$(total i1)" 1.94e8 2.06e8
	expect_between "$(total i9)" 1.94e8 2.06e8
}

# The raw events stay at 0, so counts that move between events show.
test_following_threads_does_not_mix_up_multiplexed_counts() {
	mkfifo go
	sh -c 'read -r _ <go; work loop 7000000 & work -c 3 -t 4 loop 50000000; wait' &
	succeeds pcount --per-thread -p $! -e "$(copies 6),$(seq -s, 101 106 | sed 's/[0-9][0-9]*/r&:u/g')" \
		sh -c "echo >go; while grep -q 'State:.[^Z]' /proc/$!/status; do sleep 0.1; done"
	expect_between "$(total i1)" 6.7e8 7.6e8
	expect_equal "$(total r101:u) $(total r106:u)" '0 0'
}

test_exact_gives_the_true_counts() {
	succeeds pcount --exact -e "$(copies 13)" work loop 5000000
	for name in i1 i7 i13; do
		expect_between "$(total $name)" 1e7 1.02e7
		expect_equal "$(status_of $name)" exact
	done
}

test_rotation_takes_turns() {
	succeeds pcount -rotate 1 -e "$(copies 12)" work loop 100000000
	expect_between "$(total i12)" 1.9e8 2.1e8
	expect_between "$(field i12 5 | tr -d %)" 40 60
}

test_threads_share_multiplexed_counts() {
	succeeds pcount --per-thread -x, -e "$(copies 7)" work -t 2 loop 50000000
	expect_equal "$(awk -F, '$4 == "i7" && $2 > 0.9e8 && $2 < 1.1e8' err | wc -l)" 2
	succeeds pcount --per-process -e "$(copies 7)" work -t 2 loop 50000000
	expect_equal "$(awk '$2 == "work" { print $9 }' err)" "$(total i7)~"
}

# The threads that start last are too short for two turns.
test_a_process_includes_its_threads_that_got_no_counter() {
	succeeds pcount --per-process --per-thread -rotate 1 -e "$(copies 7)" work -t 32 loop 3000000 threads 1
	expect_match ' work .* -( |$)'
	expect_between "$(total i1)" 1.73e8 2.11e8
	expect_between "$(total i7)" 1.73e8 2.11e8
	expect_match " work +.* $(total i7)~\$"
}

# This kernel reports no exits, so the tracer gives each new task its own counters.
test_tasks_keep_their_counts_without_root() {
	paranoid 2
	unprivileged true crew work
	succeeds unprivileged pcount --per-process --per-thread -x, -e instructions,page-faults \
		sh -c 'crew 1000 2000; work -t 2 loop 3000000; true'
	expect_between "$(awk -F, '/^crew-2-.*page-faults/ { print $2 }' err)" 2000 2020
	expect_equal "$(awk -F, '/^work-.*instructions/ && $2 >= 6e6 && $2 < 6.02e6' err | wc -l)" 2
	expect_equal "$(awk -F, '/^work-.*instructions/ && $2 >= 12e6 && $2 < 12.3e6' err | wc -l)" 1
	expect_no_match 'not counted'
}

test_adopted_tasks_feed_the_intervals_and_add_up() {
	succeeds pcount --per-process -sample 1000 -output raw -e instructions:u work -c 2 forks 150 loop 9000000
	expect_equal "$(awk -F, 'NR > 1 { sum += $3 } END { print sum }' raw/intervals.csv)" "$(total instructions:u)"
	expect_between "$(total instructions:u)" 36e6 37e6
	expect_equal "$(grep -c '"kind": "process"' raw/run.json) $(status_of instructions:u)" '303 exact'
}

test_a_pinned_event_keeps_its_counter() {
	succeeds pcount -e "instructions:uD,$(copies 7)" work loop 50000000
	expect_equal "$(status_of instructions:uD) $(status_of i7)" 'exact estimated'
}

test_perf_agrees() {
	perf stat -x, -o perf.csv -e instructions:u work loop 3000000
	succeeds pcount -e instructions:u work loop 3000000
	expect_between $(($(total instructions:u) - $(awk -F, '/instr/ { print $1 }' perf.csv))) -5000 5000
}

test_levels_3_and_4_are_named_and_accounting_still_comes() {
	for level in 3 4; do
		paranoid $level
		succeeds unprivileged pcount -e cycles,instructions work pages 2000
		expect_equal "$(status_of cycles)" not-permitted
		expect_match "^note: cycles, instructions.*paranoid is $level.*perf_event_paranoid=2"
		expect_between "$(total page-faults)" 2000 2200
		succeeds unprivileged pcount -g 0 -Stats 2 work pages 2000
		expect_between "$(total page-faults)" 2000 2200
	done
}

test_level_2_counts_user_mode() {
	paranoid 2
	succeeds unprivileged pcount -e instructions,cycles:k work loop 1000000
	expect_between "$(total instructions)" 2e6 2.2e6
	expect_equal "$(status_of cycles:k)" not-permitted
	succeeds pcount work pages 1000
	expect_match GHz
	succeeds unprivileged pcount work pages 1000
	expect_no_match GHz
}

test_a_setuid_child_is_incomplete() {
	paranoid 2
	cp "$BUILD/tests/workloads/work" setuid
	chmod 4755 setuid
	succeeds unprivileged pcount -e instructions sh -c './setuid loop 10000000; true'
	expect_equal "$(status_of instructions)" incomplete
}

test_a_cgroup_counts_its_members_only() {
	mount -t cgroup2 none /sys/fs/cgroup
	echo +pids >/sys/fs/cgroup/cgroup.subtree_control # the first write hands down perf_event too
	mkdir /sys/fs/cgroup/job
	# shellcheck disable=SC2016 # for the inner shell
	succeeds pcount -G job -e instructions:u sh -c 'work loop 30000000
		echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec work loop 5000000'
	expect_between "$(total instructions:u)" 1e7 1.03e7
	refused 'cannot open the cgroup' pcount -G nobody true
}

test_sampling_on_overflow_follows_threads_from_linux_6_12() {
	if linux_is_at_least 6.12; then
		succeeds pcount --every 1M:cycles -e instructions -output raw work -t 1 loop 10000000
	else
		refused 'Linux 6.12.*-i.*-sample' pcount --every 1M:cycles true
		succeeds pcount -i --every 1M:cycles -e instructions -output raw work loop 10000000
	fi
	expect_between "$(sed -n 10p raw/intervals.csv | cut -d, -f3)" 990000 1010000
	expect_between "$(wc -l <raw/intervals.csv)" 21 25
}

run_tests
