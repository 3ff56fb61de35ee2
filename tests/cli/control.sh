#!/bin/sh
# --control and -D -1.
. "$(dirname "$0")/../lib.sh"

# The step `switch` of the workload uses these descriptors.
open_fifos() {
	need_perf
	mkfifo ctl ack
	exec 3<>ctl 4<>ack
}

TWO_PARTS='pages 700 switch 1 pages 1000 switch 0 pages 700 switch 1 pages 2000 switch 0 pages 700'

# shellcheck disable=SC2086
test_only_the_enabled_parts_count_in_every_mode() {
	open_fifos
	for mode in '' '-r 2 --warmup 1' --per-cpu --per-process '-I 1' '-i --every 1ms' --profile; do
		echo "$mode" >trying
		succeeds pcount -D -1 --control fifo:ctl,ack -e page-faults $mode work $TWO_PARTS
		expect_between "$(total page-faults)" 3000 3030
		expect_equal "$(status_of page-faults)" exact
	done
}

test_counting_starts_enabled_and_descriptors_serve_too() {
	open_fifos
	succeeds pcount --control fd:3,4 -e page-faults \
		work pages 1000 switch 0 switch 0 pages 5000 switch 1 switch 1 pages 1000
	expect_between "$(total page-faults)" 2000 2200
}

test_time_passes_only_while_counting_is_enabled() {
	open_fifos
	need jq
	succeeds pcount -D -1 --control fd:3,4 --per-process --json -o run.json -e task-clock \
		work sleep 100 switch 1 sleep 50 switch 0 sleep 400 switch 1 sleep 50 switch 0 sleep 100
	expect_between "$(jq .elapsed_s run.json)" 0.1 100
	expect_between "$(jq '.rusage.real_s - .elapsed_s' run.json)" 0.6 100
	for end in '.timeline[-1].end_s' '.breakdown[0].elapsed_s'; do
		expect_between "$(jq "$end - .elapsed_s" run.json)" -1e-6 1e-6
	done
	expect_between "$(jq '.sampling.taken + .sampling.missed - 100 * .elapsed_s' run.json)" -20 1
	succeeds pcount --from run.json
	expect_match '^Counted: the command, for [0-9.]+ sec, while --control'
}

test_whole_cpus_count_the_enabled_time() {
	need_cpu_counting
	open_fifos
	succeeds pcount -c 0 -D -1 --control fd:3,4 -e cpu-clock \
		work switch 1 sleep 100 switch 0 sleep 200 switch 1 sleep 100
	expect_equal "$(status_of cpu-clock)" exact
	expect_between "$(field cpu-clock 3)" 0.99e9 1.5e9
}

test_what_is_not_obeyed_is_acknowledged_and_reported() {
	open_fifos
	succeeds pcount -D -1 --control fifo:ctl,ack -e page-faults sh -c 'echo ping >ctl; read -r _ <ack'
	expect_equal "$(status_of page-faults)" not-counted
	expect_match '^note: .*none came'
	succeeds pcount --control fifo:ctl,ack -e page-faults sh -c '
		echo disable page-faults >ctl; read -r _ <ack; seq -s "" 2000 >ctl; read -r _ <ack'
	expect_equal "$(status_of page-faults)" incomplete
	expect_match '^note: --control ignored'
}

test_a_command_may_end_in_any_way() {
	open_fifos
	for end in '' '\r\n' '\n\0'; do
		succeeds pcount -D -1 --control fifo:ctl,ack -e page-faults \
			sh -c "printf 'enable$end' >ctl; read -r _ <ack; work pages 1000"
		expect_between "$(total page-faults)" 1000 1300
	done
}

test_answers_that_nobody_reads_stop_nothing() {
	open_fifos
	succeeds pcount --control fd:3,4 -e page-faults sh -c 'yes ping | head -n 30000 >ctl'
}

test_bad_channels_are_refused() {
	open_fifos
	touch plain
	refused 'takes fifo:CTL' pcount --control ctl true
	refused 'takes fifo:CTL' pcount --control fd:3,4,5 true
	refused 'cannot open none' pcount --control fifo:ctl,none true
	refused 'not a FIFO' pcount --control fifo:plain true
	refused 'a FIFO each' pcount --control fifo:ctl,ctl true
	refused 'descriptor 5 is not open for reading' pcount --control fd:5 true 5>&-
	refused 'descriptor 5 is not open for writing' pcount --control fd:3,5 true 5<plain
	refused 'needs --control' pcount -D -1 true
	refused 'cannot be used with --control' pcount -m --control fd:3 true
}

test_the_manuals_example_counts_one_of_two_runs() {
	need_perf
	printf '#!/bin/sh\nexec work pages 3000\n' >app
	chmod +x app
	succeeds sh -c "$(example pcount.1 control)"
	expect_between "$(total page-faults)" 3000 3400
}

run_tests
