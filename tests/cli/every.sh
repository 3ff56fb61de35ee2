#!/bin/sh
# --every: intervals that the kernel takes.
. "$(dirname "$0")/../lib.sh"

need_inherited_samples() {
	need_perf
	linux_is_at_least 6.12 || skip "needs Linux 6.12"
}

# Column 3 of intervals.csv is the first event, and the last one the thread.
sum_of() { awk -F, -v n="$1" 'NR > 1 { sum += $n } END { printf "%.0f\n", sum }' raw/intervals.csv; }

test_intervals_are_so_many_events() {
	need_perf
	succeeds pcount -i --every 1k:page-faults -e page-faults -output raw work pages 5500
	expect_equal "$(cut -d, -f3 raw/intervals.csv | sed -n 2,6p | xargs)" '1000 1000 1000 1000 1000'
	expect_equal "$(wc -l <raw/intervals.csv) $(sum_of 3)" "7 $(total page-faults)"
}

test_each_threads_intervals_add_up_to_its_work() {
	need_inherited_samples
	succeeds pcount --every 1ms -e page-faults,task-clock -output raw crew 10000 20000 30000
	expect_equal "$(sum_of 3) $(sum_of 4)" "$(total page-faults) $(total task-clock)"
	expect_equal "$(status_of page-faults)" exact
	linux_is_at_least 6.19 || ! grep -q "in their ancestor's last interval" err ||
		skip "the sums are right, but this kernel sends no counts for each thread"
	thousands=$(awk -F, 'NR > 1 { sum[$NF] += $3 } END { for (t in sum) print int(sum[t] / 1000) }' \
		raw/intervals.csv | sort -n | xargs)
	expect_equal "$thousands" '0 10 20 30'
}

test_intervals_are_cpu_time_not_wall_time() {
	need_inherited_samples
	succeeds pcount --every 5ms -e task-clock -output raw work spin 100 sleep 300 spin 100
	expect_between "$(cut -d, -f3 raw/intervals.csv | sed 1d | sort -n | sed -n 20p)" 4.5e6 5.5e6
	expect_between "$(wc -l <raw/intervals.csv)" 25 60
}

test_short_children_and_leftovers_add_up() {
	need_inherited_samples
	succeeds pcount --every 200us -e page-faults -output raw \
		sh -c 'work pages 3000 sleep 100000 & echo $! >pid; work forks 200 sleep 100'
	kill "$(cat pid)"
	expect_equal "$(sum_of 3)" "$(total page-faults)"
	expect_match "^note: .*in their ancestor's last interval"
}

test_ticks_in_the_kernel_are_missed_without_privilege() {
	need_inherited_samples
	need_paranoid 2
	succeeds unprivileged pcount --every 200us -e page-faults work pages 30000
	expect_match '^Sampling: .* [0-9]+ missed'
	expect_match '^note: a sample that falls in kernel code'
	expect_between "$(total page-faults)" 30000 30200
}

test_a_disturbing_rate_is_named() {
	need_perf
	succeeds pcount -i --every 1:page-faults work pages 1000
	expect_match '^note: .*seriously disturbs'
}

test_lost_records_are_reported_and_the_total_holds() {
	need_perf
	# shellcheck disable=SC2016 # for the inner shell
	succeeds pcount -i --every 1:page-faults -e page-faults -output raw \
		sh -c 'me=$PPID; kill -STOP $me; (sleep 2; kill -CONT $me) & exec work pages 20000 sleep 2500 pages 10'
	expect_match '^note: records were lost'
	expect_match '^Sampling: .* [0-9]{4,} missed'
	expect_equal "$(sum_of 3)" "$(total page-faults)"
}

has_ended() { [ -s pid ] && grep -q '^State:.Z' "/proc/$(cat pid)/status"; }

test_records_that_are_lost_at_the_very_end_are_reported() {
	need_perf
	# shellcheck disable=SC2016 # for the inner shell
	pcount -i --every 1:page-faults sh -c 'echo $$ >pid; kill -STOP $PPID; exec work pages 20000' 2>err &
	wait_for has_ended
	kill -CONT $!
	wait $!
	expect_match '^note: records were lost'
}

test_bad_periods_are_refused() {
	refused 'shortest period' pcount --every 1us true
	refused 'not a time' pcount --every 100 true
	refused 'not a whole number' pcount --every 1X:cycles true
	refused 'did you mean' pcount --every 1M:cylces true
}

run_tests
