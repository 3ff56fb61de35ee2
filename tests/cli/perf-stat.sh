#!/bin/sh
# perf stat's dialect, and the answers to other tools' options in pcount's own.
# shellcheck disable=SC2016 # the commands have their own variables
. "$(dirname "$0")/../lib.sh"

perf() { "$BUILD/perf-stat/perf" "$@"; }
# column N [FILE]: that field of every line of CSV, on one line.
column() { grep -v '^#' "${2:-err}" | grep . | cut -d, -f"$1" | xargs; }

test_the_text_is_perfs_and_nothing_more() {
	need_kernel_counting
	succeeds pcount-stat -e task-clock,faults,faults sh -c true
	sed 's/[ 0-9]\{17\}[0-9] /N /; s/ *[0-9]*\.[0-9]*/ R/g; s/ [KM]\/sec/ \/sec/; s/ *$//' err >shape
	expect_equal "$(cat shape)" "
 Performance counter stats for 'sh -c true':

 R msec task-clock                       # R CPUs utilized
N      faults                           # R /sec
N      faults                           # R /sec

 R seconds time elapsed

 R seconds user
 R seconds sys"
}

test_counts_are_right_and_the_defaults_are_perfs() {
	need_kernel_counting
	succeeds perf stat -x, work pages 5000
	expect_match '^task-clock context-switches cpu-migrations page-faults .*cycles.*branch-misses' - <<-END
		$(column 3)
	END
	expect_between "$(grep page-faults err | cut -d, -f1)" 5000 5300
	sh -c "$(example pcount-stat.1 first)" 2>err
	expect_match '^[0-9]+,,page-faults,[0-9.]+%,[0-9]+,100.00,'
}

test_inherit_and_no_append_undo_their_opposites() {
	need_kernel_counting
	succeeds pcount-stat -x, -e faults -i --inherit sh -c 'work pages 5000; :'
	expect_between "$(column 1)" 5000 5600
	succeeds pcount-stat -x, -e faults --inherit -i sh -c 'work pages 5000; :'
	expect_between "$(column 1)" 1 1000
	succeeds pcount-stat -x, -e cs -o file true
	succeeds pcount-stat -x, -e faults -o file --no-append --append true
	expect_equal "$(column 3 file)" 'cs faults'
	succeeds pcount-stat -x, -e faults -o file --append --no-append true
	expect_equal "$(column 3 file)" faults
}

test_nothing_unasked_is_added_and_v_says_why() {
	need_kernel_counting
	need_no_pmu
	succeeds pcount-stat -x, -e cycles true
	expect_equal "$(cat err)" '<not supported>,,cycles,0,100.00,,'
	succeeds pcount-stat -v -x, -e cycles true
	expect_match '^# note: .*PMU'
	refused 'cannot lead a group' pcount-stat -e '{cycles,instructions}' true
	refused 'cpu_core/cycles/' pcount-stat -e cpu_core/cycles/ true
	refused 'power' pcount-stat -e power/energy-cores/ true
}

test_without_privilege_the_names_are_perfs_and_no_0_is_false() {
	need_paranoid 2
	succeeds unprivileged pcount-stat -x, -e task-clock,cs,faults:H,faults:u,duration_time sleep 0.01
	expect_equal "$(column 3)" 'task-clock:u cs:u faults:Hu faults:u duration_time'
	expect_match '^[1-9][0-9]*,,cs:u,'
}

test_c_counts_cpus_and_pins_nothing() {
	need_cpu_counting
	need_cpus 2
	succeeds pcount-stat -C 0 -e cpu-clock nproc
	expect_equal "$(cat out)" "$(nproc)"
	expect_match "for 'CPU\\(s\\) 0':"
	expect_no_match 'seconds user'
	succeeds pcount-stat -a -C 1 -A -x, -e cpu-clock true
	expect_equal "$(column 1)" CPU1
	succeeds pcount-stat -C 0 -p $$ -e cs true
	expect_match 'overriding CPU'
	expect_match "for process id '$$':"
}

test_every_kind_of_place_holds_all_cpus() {
	need_cpu_counting
	for kind in core cluster cache cache=L1 die socket node; do
		succeeds pcount-stat -a --per-$kind -x, -e cpu-clock true
		expect_equal "$(awk -F, 'NF == 9 && $3 > 0 { n += $2 } END { print n }' err)" \
			"$(getconf _NPROCESSORS_ONLN)"
	done
	succeeds pcount -a --per-die -e cpu-clock --json -o run.json true
	succeeds pcount --from run.json -x,
	expect_match '^S0-D0,[0-9]+,[0-9.]+,msec,cpu-clock,'
}

test_percore_gives_rows_for_cores() {
	need_cpu_counting
	succeeds pcount-stat -C 0 -A -x, -e cpu-clock/percore/,cs true
	expect_match '^S0-D0-C[0-9]+ CPU0$' - <<-END
		$(column 1)
	END
	succeeds pcount -c 0 -A -e cpu-clock/percore=1/ true
	expect_match '^per core'
	refused 'percore takes 0 or 1' pcount -e cs/percore=2/ true
}

test_intervals_end_at_their_count_and_have_a_summary() {
	need_cpu_counting
	succeeds pcount-stat -I 300 --interval-count 2 --summary -x, -e cpu-clock,duration_time
	expect_equal "$(column 4)" 'cpu-clock duration_time cpu-clock duration_time cpu-clock duration_time'
	expect_equal "$(grep -c '^summary,' err)" 2
	expect_between "$(awk -F, '/duration/ { n += $1 == "summary" ? -$2 : $2 } END { print n }' err)" -9 9
	succeeds pcount-stat -I 10 --interval-count 1 -e cs
	expect_match '^#           time             counts unit events$'
	expect_no_match elapsed
}

test_a_delay_is_announced_and_names_stay_as_typed() {
	need_perf
	succeeds pcount-stat -D 1 -x, -e '{faults,minor-faults}:u' sh -c 'until grep -q enabled err; do :; done'
	expect_equal "$(column 3)" 'Events disabled Events enabled faults minor-faults'
}

test_a_timeout_ends_the_command_and_is_no_failure() {
	need_perf
	succeeds pcount-stat --timeout 50 -e faults sleep 100
	expect_between "$(awk '/elapsed/ { print $1 }' err)" 0.05 50
}

test_repeats_go_on_after_a_failure_and_keep_the_status() {
	run pcount-stat -n -r 3 --table sh -c 'echo >>runs; exit 7'
	expect_status 7
	expect_equal "$(wc -l <runs)" 3
	expect_match '\(3 runs\):'
	expect_equal "$(grep -Ec '^ +[0-9.]+ \([-+][0-9.]+\) #+$' err)" 3
	expect_match '^ +[0-9.]+ \+- [0-9.]+ seconds time elapsed'
	run pcount-stat -n sh -c 'exit 3'
	expect_status 3
	run pcount-stat -n sh -c 'kill -KILL $$'
	expect_status 137
}

test_a_failed_pre_is_named() {
	run pcount-stat -n --pre 'exit 4' true
	expect_status 4
	expect_match '<not counted> seconds time elapsed'
	expect_match '^# note: .*--pre .exit 4'
}

test_r_0_reports_each_run_until_a_signal() {
	run pcount-stat -n -r 0 -o report sh -c 'echo >>runs; [ $(wc -l <runs) -lt 3 ] || kill $PPID'
	expect_equal "$(wc -l <runs)" 3
	expect_equal "$(grep -c 'Performance counter' report)" 3
	expect_equal "$(grep -c '^# started on' report)" 1
}

test_the_report_goes_where_perfs_does() {
	need_perf
	pcount-stat --log-fd 3 --json -e faults true 3>log 2>err
	expect_match '^\{"counter-value" : "[0-9.]+", .*"metric-value" : "0.000000", "metric-unit" : ""\}$' log
	[ ! -s err ]
	succeeds pcount-stat -o first -o '100%h' -x, -e faults true
	expect_match '^# started on ' '100%h'
	[ ! -e first ]
	succeeds pcount-stat -o - -e faults true
	[ ! -s out ]
	succeeds pcount-stat --quiet true
	[ ! -s err ]
	refused 'descriptor 9 is not open' pcount-stat --log-fd 9 true 9>&-
}

test_metrics_stand_beside_their_events_or_alone() {
	need_kernel_counting
	echo '[{"MetricName": "one", "MetricExpr": "faults / faults", "MetricGroup": "TopdownL1"},
		{"MetricName": "two", "MetricExpr": "2 * one", "MetricGroup": "one_group"},
		{"MetricName": "transaction", "MetricExpr": "3"}]' >list.json
	succeeds pcount --import list.json
	succeeds pcount-stat -x, -M one true
	expect_match '^[0-9]+,,faults,[0-9]+,100.00,1.00,one$'
	succeeds pcount-stat -x, -M one --metric-only true
	expect_equal "$(xargs <err)" 'one, 1.00,'
	succeeds pcount-stat -j -M one --metric-only true
	expect_equal "$(cat err)" '{"one" : "1.00"}'
	succeeds pcount-stat -x, -M two true
	expect_equal "$(column 3,6,7)" faults,2.00,two
	succeeds pcount-stat -x, -T true
	expect_equal "$(column 3,6,7)" duration_time,3.00,transaction
}

test_a_filter_is_for_the_e_before_it() {
	need_tracepoints
	event=syscalls:sys_enter_write
	succeeds with_tracefs pcount-stat -x, -e $event --filter 'count == 7' -e $event \
		sh -c 'for size in 7 9; do dd if=/dev/zero of=/dev/null bs=$size count=$size status=none; done'
	expect_equal "$(column 1)" '7 16'
	refused 'rejects the filter' with_tracefs pcount-stat -e $event --filter 'no_such == 1' true
	refused 'not a tracepoint' pcount-stat -e cs --filter 'fd == 1' true
}

test_the_modifiers_of_perf_are_taken() {
	need_perf
	succeeds pcount -e 'faults:uSIe,{minor-faults,major-faults}:uW' work pages 1000
	expect_between "$(total faults:uSIe)" 1000 1300
	expect_between "$(total minor-faults:uW)" 1000 1300
}

test_what_is_not_supported_is_refused_by_name() {
	refused 'has perf stat but not perf record' perf record touch ran
	refused 'perf stat record is not supported' perf stat -e cs rec touch ran
	refused 'bpf-counters is not supported' pcount-stat --bpf-counters touch ran
	refused 'no-scale cannot be used with --summary' pcount-stat --no-scale -I 100 --summary touch ran
	refused 'unknown option --html' pcount-stat --html page touch ran
	refused 'needs -p or -t' pcount-stat -a --per-thread touch ran
	refused 'needs -I' pcount-stat --interval-count 1 touch ran
	refused '^pcount: -C' pcount-stat -C S0 touch ran
	refused 'no core PMU named 123' pcount-stat --cputype 123 touch ran
	refused '2 cgroups for 1 events' pcount-stat -e cs -G a,b touch ran
	[ ! -e ran ]
	succeeds perf --version
}

test_pcount_answers_the_options_of_perf_and_hyperfine() {
	refused 'option of perf stat: use -g TMA' pcount --topdown true
	refused 'option of perf stat: use --os 0' pcount --all-user true
	refused 'option of hyperfine: use -r N' pcount --runs=5 true
	refused 'option of hyperfine: use --warmup' pcount -w3 true
}

test_every_option_of_the_help_is_in_the_manual() {
	succeeds pcount-stat --help
	sed 's/\\-/-/g' "$TOP/man/pcount-stat.1" >manual
	grep -o -- ' --[a-z][a-z-]*' out | while read -r option; do
		expect_match "$option([^a-z-]|\$)" manual
	done
}

test_the_elapsed_time_goes_on_while_control_has_the_counters_off() {
	need_perf
	mkfifo control ack
	succeeds pcount-stat -e page-faults -D -1 --control fifo:control,ack \
		sh -c 'sleep 0.4; echo enable >control; read -r _ <ack'
	expect_between "$(awk '/time elapsed/ { print $1 }' err)" 0.4 60
}

run_tests
