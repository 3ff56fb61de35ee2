#!/bin/sh
# Repeats, comparisons and gates.
. "$(dirname "$0")/../lib.sh"

# in_table TITLE NAME N: field N of a row in the table whose title begins so.
in_table() {
	awk -v title="$1" -v name="$2" -v n="$3" \
		'index($0, title) == 1 { inside = 1 } inside && $1 == name ":" { print $n; exit }' err
}
verdict() { in_table comparison "$1" 6; }

# A script whose k-th run touches 1000 k pages, and then does what its arguments say.
write_counter() {
	cat >counter <<-'END'
		echo >>runs
		k=$(($(wc -l <runs)))
		work pages ${k}000
		eval "$*"
	END
}

test_a_series_gives_the_mean_and_the_spread() {
	write_counter
	succeeds pcount -e page-faults -r 5 --warmup 2 sh counter
	expect_equal "$(($(wc -l <runs)))" 7
	least=$(in_table 'over 5 runs' page-faults 5)
	expect_between "$(total page-faults)" $((least + 1900)) $((least + 2100))
	expect_between "$(in_table 'over 5 runs' page-faults 3)" 1500 1660
	expect_between "$(in_table 'over 5 runs' time_s 2)" 0 60
}

test_the_statistics_of_a_series_add_up() {
	need_perf
	succeeds pcount -e page-faults -r 3 -Stats 1 -sample 1000 -output raw work pages 1000 sleep 3
	expect_equal "$(field total 4)" "$(awk -F, '{ sum += $3 } END { print sum }' raw/intervals.csv)"
}

test_hooks_surround_every_run_and_are_not_counted() {
	need_perf
	succeeds pcount -e page-faults -r 2 --warmup 1 --pre 'printf "<"; work pages 9000' \
		--post 'printf ">"' printf x
	expect_equal "$(cat out)" '<x><x><x>'
	expect_between "$(total page-faults)" 1 3000
}

test_each_command_may_have_its_own_hooks() {
	succeeds pcount -r 2 --pre 'printf a' --pre 'printf b' --post 'printf .' --vs 'printf B' printf A
	expect_equal "$(cat out)" aA.bB.bB.aA.
	refused 'given 3 times, for 2 commands' pcount --post : --post : --post : --vs true true
}

has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$(cat "$1")/status"; }

test_a_run_that_hangs_is_killed_with_its_children() {
	# shellcheck disable=SC2016 # the script expands it
	run pcount --timeout 1s -r 3 --ignore-failure sh -c 'trap "" TERM; [ -e ran ] || exec touch ran
		sleep 30 & echo $! >child; wait'
	expect_status 124
	expect_match 'stopped by the timeout of a run of .* 1 of 3'
	wait_for has_ended child
	run pcount --timeout 50ms --warmup 1 sleep 30
	expect_status 124
	succeeds pcount --timeout 1m true
}

test_commands_take_turns_in_balanced_order() {
	succeeds pcount --vs 'printf "%s" B' printf A
	expect_equal "$(cat out)" ABBABAABABBABAABABBA
	succeeds pcount -r 6 --vs 'printf B' --vs 'printf C' printf A
	expect_equal "$(cat out)" ABCCBABCAACBCABBAC
}

test_three_percent_more_faults_are_caught() {
	succeeds pcount -e page-faults --vs 'work pages 5160' work pages 5000
	expect_equal "$(verdict page-faults)" higher
	succeeds pcount -e page-faults --vs 'work pages 5000' work pages 5000
	expect_equal "$(verdict page-faults)" same
}

test_a_comparison_opens_with_its_verdict() {
	succeeds pcount -r 5 --name old --name new --json -o run.json --vs true true
	# The slow times have a mean of 2 and a standard error of 1.8%, and t is 2.78.
	timed() { sed "/\"load\"/d; /\"wall_time_s\"/,/\"runs\"/s/\"runs\": \[.*\]/\"runs\": [$1]/" run.json; }
	timed '2, 2.1, 1.9, 2.05, 1.95' >slow.json
	timed '1, 1, 1, 1, 1' | sed 's/"name": "old"/"name": "new"/' >fast.json
	succeeds pcount --from fast.json --baseline slow.json --json -o compared.json
	succeeds pcount --from compared.json
	expect_equal "$(sed -n 4p err)" 'verdict: compared with old, new is 2.00 times faster (95%: 1.90 to 2.10)'
	succeeds pcount --from slow.json --baseline fast.json
	expect_match '^verdict: compared with new, old is 2.00 times slower'
	succeeds pcount --from fast.json --baseline fast.json
	expect_match '^verdict: .* takes the same time'
	succeeds pcount --from run.json
	expect_match '^verdict: compared with old, new '
	refused 'given 2 times, for 1 command$' pcount --name a --name b true
}

test_a_terminal_shows_only_what_changed() {
	on_terminal 160 "pcount -e page-faults,major-faults -r 4 --vs 'work pages 3000' work pages 1000"
	expect_equal "$(sed -n '/^verdict/,/^Host/p' out | awk 'NF > 3 { printf "%s ", $1 }')" \
		'verdict: measure time peak page-faults no Host '
	expect_match 'no clear change: major-faults' out
}

test_a_failure_can_be_ignored() {
	succeeds pcount -r 3 --warmup 1 --ignore-failure --fail-if 'time > 1h' --vs 'sh -c "exit 2"' \
		--json -o run.json false
	succeeds pcount --from run.json --baseline run.json --fail-if 'page-faults > +900%'
	expect_match "^note: runs that exited .*'false' \(3\), .*exit 2.* \(3\)"
	expect_match '^Runs: 3'
	succeeds pcount --ignore-failure false
	run pcount -r 3 --ignore-failure --post 'exit 6' false
	expect_status 6
	# shellcheck disable=SC2016 # the script expands it
	run pcount -r 3 --ignore-failure sh -c 'kill $$'
	expect_status 143
}

test_output_can_be_discarded() {
	for mode in '' '--warmup 1 -r 2 --vs echo'; do
		# shellcheck disable=SC2086
		succeeds pcount --discard-output $mode -o report sh -c 'echo O && echo E >&2'
		expect_equal "$(cat out err)" ''
	done
	succeeds pcount --discard-output --pre 'echo hook' echo command
	expect_equal "$(cat out)" hook
}

test_discarded_errors_are_shown_if_the_command_fails() {
	for mode in '' '--warmup 1' '-r 2'; do
		# shellcheck disable=SC2086
		run pcount --discard-output $mode -o report sh -c 'echo O; seq 99999 >&2; echo no such key >&2; exit 3'
		expect_status 3
		expect_equal "$(cat out)$(tail -n 2 err | tr '\n' ' ')" '99999 no such key '
		expect_between "$(wc -c <err)" 100 2200
	done
	run pcount --discard-output --post false -o report sh -c 'echo E >&2'
	expect_equal "$(cat err)" ''
}

test_a_childs_secrets_stay_out_of_every_format() {
	need_perf
	mkdir folder
	cat >script <<-'END'
		sh -c 'sleep 0.4; :' --password=$TOKEN -p$TOKEN --key $TOKEN KEY=$TOKEN https://$TOKEN@host/a.c \
			--$TOKEN -O2 -Ifolder --in=script gone/file.cc
		:
	END
	export TOKEN=Xy7secret
	succeeds pcount --per-process --markdown -o comment -output all sh script
	expect_equal "$(grep -rl y7secret comment all)" ''
	expect_match '"--password=\.{3}", "-p\.{3}", "--key", ("\.{3}", ){4}"-O2", "-Ifolder", "--in=script", "gone/file.cc"' all/run.json
	expect_match 'show-arguments' comment
	succeeds pcount --per-process --show-arguments --json sh script
	expect_match "password=$TOKEN"
	refused 'needs --per-process' pcount --show-arguments true
}

test_regions_compare_and_are_gated() {
	need_plain_build
	need_perf
	run pcount -m -e page-faults -r 3 --fail-if 'page-faults@b > +2%' --fail-if 'page-faults@a > +2%' \
		--vs 'marked begin a pages 500 end a begin b pages 600 end b' \
		marked begin b pages 500 end b begin a pages 500 end a
	expect_status 1
	expect_equal "$(verdict page-faults@a) $(verdict page-faults@b)" 'same higher'
	expect_match '^gate failed: page-faults@b'
	expect_match '^gate passed: page-faults@a'
}

test_every_run_gets_the_same_input() {
	printf 'skipped\nline\n' >input
	(read -r _ && pcount -r 2 --warmup 1 --pre 'cat >/dev/null' cat >out 2>err) <input
	expect_equal "$(tr '\n' ' ' <out)" 'line line line '
	seq 100000 | cksum >expected
	seq 100000 | pcount -r 2 --warmup 1 --vs cksum cksum >out 2>err
	expect_equal "$(uniq out) $(($(wc -l <out)))" "$(cat expected) 6"
	{ echo a && sleep 0.1 && echo b; } | pcount -r 2 --pre 'head -n 1' cat >out 2>err
	expect_equal "$(tr -d '\n' <out)" aabaab
	yes | pcount -r 3 sh -c 'head -c 300000 | wc -c' >out 2>err
	expect_equal "$(uniq out | tr -d ' ')" 300000
	: | pcount -r 3 cat >out 2>err
	expect_equal "$(cat out)" ''
}

test_a_pipe_that_no_run_reads_is_left_alone() {
	printf 'one\ntwo\n' | { pcount -r 3 sh -c 'exec <&-; sleep 0.01' && pcount -r 2 true && cat; } >out 2>err
	expect_equal "$(tr '\n' ' ' <out)" 'one two '
	mkfifo silent
	succeeds pcount -r 3 true <>silent
}

test_input_that_cannot_be_kept_ends_the_series() {
	refused 'cannot keep standard input.*from a file' \
		sh -c 'ulimit -f 100; seq 100000 | pcount -r 3 cksum'
}

test_a_failed_run_ends_the_series_and_is_left_out() {
	write_counter
	# shellcheck disable=SC2016 # the script expands it
	run pcount -e page-faults -r 5 sh counter '[ $k -lt 3 ] || exit 43'
	expect_status 43
	expect_match 'finished runs, 2 of 5'
	least=$(in_table 'over 2 runs' page-faults 5)
	expect_between "$(in_table 'over 2 runs' page-faults 6)" $((least + 900)) $((least + 1100))
}

test_any_failure_gives_its_status() {
	run pcount -r 3 --fail-if 'time > 1h' sh -c 'exit 5'
	expect_status 5
	expect_match '^  command exited with non-zero status 5'
	run pcount -r 3 --pre 'exit 6' touch ran
	expect_status 6
	expect_match "^  --pre 'exit 6' exited with non-zero status 6"
	expect_match "stopped by the failure of --pre 'exit 6'"
	[ ! -e ran ]
	run pcount --warmup 1 sh -c 'exit 7'
	expect_status 7
	run pcount --vs 'sh -c "exit 8"' true
	expect_status 8
	expect_match "^  a run of sh -c 'exit 8' exited"
	run pcount --vs ./no-such-program true
	expect_status 127
}

test_a_signal_reports_the_finished_runs() {
	write_counter
	# shellcheck disable=SC2016 # the script expands it
	run pcount -r 9 sh counter '[ $k -lt 3 ] || { trap "exit 0" TERM; kill $PPID; while :; do :; done; }'
	expect_status 143
	expect_match 'an interruption.*2 of 9'
}

test_a_signal_to_the_group_does_not_reach_the_next_run() {
	need setsid
	succeeds setsid -w pcount -r 3 sh -c 'trap "echo got" USR1; sleep 0.02; kill -USR1 0; sleep 0.02'
	expect_match '^Runs: 3'
}

# A shell can lose a Ctrl-C that comes just before it executes a program.
is_asleep() { [ -s sleeper ] && grep -q sleep "/proc/$(cat sleeper)/comm"; }

test_ctrl_c_reports_the_finished_runs_and_only_a_terminal_sees_progress() {
	need script
	write_counter
	# shellcheck disable=SC2016 # the script expands it
	echo 'exec pcount -r 9 sh counter '\''[ $k -lt 3 ] || { echo $$ >sleeper; exec sleep 20; }'\' >series
	# shellcheck disable=SC2094 # the keyboard stays open until the report has come
	{
		wait_for is_asleep
		printf '\003'
		wait_for grep -qs 'of 9' out
	} | TERM=xterm script -qfec 'exec sh series' /dev/null >out || true
	expect_match 'an interruption.*2 of 9' out
	expect_match '\[#+ +\] 1/9, [0-9]+ s left' out
	succeeds pcount -r 3 true
	expect_no_match 's left'
}

test_saved_runs_compare() {
	succeeds pcount -e page-faults -r 3 --json -o old.json work pages 5000
	succeeds pcount -e page-faults,minor-faults -r 3 --json -o new.json work pages 4000
	run pcount --from new.json --baseline old.json --fail-if 'page-faults < -10%'
	expect_status 1
	expect_equal "$(verdict page-faults)" lower
	expect_match 'only one has minor-faults'
	sed '/"host"/,/"name"/s/"name": ".*"/"name": "elsewhere"/' old.json >moved.json
	succeeds pcount -e page-faults -r 3 --baseline moved.json -output raw work pages 5000
	expect_match 'baseline differs in its host: elsewhere'
	succeeds pcount --from raw/run.json
	diff raw/report.txt err
}

test_each_rank_has_its_own_baseline() {
	export PMI_RANK=1 PMI_SIZE=2
	succeeds pcount --json -o old.%r.json true
	succeeds pcount --baseline old.%r.json true
	expect_match '^  before: old.1.json'
}

test_peak_memory_is_the_commands_own() {
	need_plain_build
	need_perf
	run pcount -r 2 --fail-if 'peak-memory > 10000' work pages 5000
	expect_status 1
	succeeds pcount -r 3 -m marked names 3000
	least=$(in_table 'over 3 runs' peak_KiB 5)
	expect_between "$(in_table 'over 3 runs' peak_KiB 6)" "$least" $((least * 3 / 2))
	succeeds pcount -m --json -o large.json marked names 3000
	succeeds pcount --baseline large.json --fail-if 'peak-memory > 4000' true
}

test_peak_memory_leaves_out_what_pcount_has_loaded() {
	need_plain_build
	awk 'BEGIN { printf "["; for (i = 0; i < 30000; i++)
		printf "%s{\"EventName\": \"E%d\", \"EventCode\": \"0x1\", \"BriefDescription\": \"%090d\"}",
			i ? "," : "", i, i; print "]" }' >events.json
	for mode in '' '-r 2'; do
		# shellcheck disable=SC2086
		succeeds pcount $mode --event-file events.json --fail-if 'peak-memory > 3000' true
	done
}

test_a_command_that_only_sets_the_duration_has_no_resources() {
	need_perf
	sleep 30 &
	trap 'kill $!' EXIT
	run pcount -p $! --fail-if 'peak-memory > 100000' true
	expect_status 125
	expect_no_match 'resource usage'
}

# A script that touches 1000 pages in odd runs and 1400 in even ones.
write_alternator() {
	cat >alternate <<-'END'
		echo >>"$1"
		exec work pages $((1000 + $(wc -l <"$1") % 2 * 400))
	END
}

test_an_open_gate_takes_more_runs() {
	write_alternator
	set -- pcount -e page-faults -r 2 --vs 'sh alternate b'
	succeeds "$@" --fail-if 'page-faults > +25%' sh alternate a
	runs=$(($(wc -l <a)))
	expect_between "$runs" 8 64
	expect_match "^note: pcount made $runs runs, because 2 did not"
	expect_match "^over $runs runs"
	expect_between "$(in_table 'over' page-faults 2)" "$(total page-faults)" "$(total page-faults)"
	rm a b
	run "$@" --max-runs 6 --fail-if 'page-faults > +1%' sh alternate a
	expect_status 125
	expect_match '^gate unjudged: .*too noisy'
	expect_equal "$(cat a b | wc -l | tr -d ' ')" 12
	run "$@" --fail-if 'page-faults > +1%' --fail-if 'page-faults < 1000000' sh alternate a
	expect_status 1
	refused 'needs --fail-if' pcount -r 2 --max-runs 3 true
}

test_gates_err_as_seldom_as_promised() {
	for shape in normal exponential lognormal spikes; do
		echo $shape >trying
		for noise in 2 10; do
			"$BUILD/tests/bench/gate-rates" 200 $shape $noise $((3 * noise)) 0 >unchanged
			expect_between "$(cut -d' ' -f1 unchanged)" 190 200
			"$BUILD/tests/bench/gate-rates" 200 $shape $noise 5 10 >slower
			expect_equal "$(cut -d' ' -f1 slower)" 0
		done
	done
}

test_a_gate_against_a_failed_run_is_unjudged() {
	run pcount --json -o old.json false
	run pcount --baseline old.json --fail-if 'page-faults > +900%' --json -o new.json true
	expect_status 125
	expect_match "^pcount: gate unjudged: .*baseline's command failed"
	run pcount --from new.json --fail-if 'page-faults > +900%'
	expect_status 125
}

test_a_failed_gate_is_told_on_stderr_whatever_the_format() {
	for format in --json '' -j; do
		# shellcheck disable=SC2086
		run pcount $format -o report --fail-if 'page-faults > 1000' work pages 2000
		expect_status 1
		expect_match 'gate failed: page-faults > 1000: it is 2[0-9]{3}$'
	done
	succeeds pcount --json -o report --fail-if 'page-faults > 1000000' true
	[ ! -s err ]
}

test_a_metric_of_time_needs_repeats_as_time_does() {
	set -- pcount -e page-faults --metric 'ms=1000*time' --metric 'cpu=task-clock/1e6'
	succeeds "$@" --json -o old.json true
	for rule in 'ms > +50000%' 'ms > -100%' 'cpu > +50000%'; do
		run "$@" --baseline old.json --fail-if "$rule" true
		expect_status 125
		expect_match '^gate unjudged: .*single run'
	done
}

test_waiting_for_other_programs_is_no_regression() {
	need taskset
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	set -- taskset -c "$cpu" pcount -e task-clock -r 3
	succeeds "$@" --json -o old.json work spin 30
	trap 'kill $loops' EXIT
	for _ in 1 2 3 4 5 6; do
		taskset -c "$cpu" work spin 20000 &
		loops="${loops-} $!"
		wait_for grep -qx work "/proc/$!/comm"
	done
	run "$@" --baseline old.json --fail-if 'time > +50%' work spin 30
	expect_status 125
	expect_match '^gate unjudged: .*load of other programs'
	expect_match '^note: this run shared its CPUs'
	expect_no_match 'times slower'
}

test_a_failed_gate_leads_the_report() {
	run pcount -e page-faults -r 3 --fail-if 'page-faults > +2%' --vs 'work pages 1100' work pages 1000
	expect_status 1
	expect_equal "$(sed -n 4p err)" 'verdict: failed, because page-faults > +2%'
	expect_no_match 'no clear change in time'
}

test_a_metric_of_a_traced_time_has_its_bound() {
	need jq
	need_plain_build
	can-trace || skip "needs ptrace"
	succeeds pcount --function getenv --metric 'us=1e6*time/calls' --json -o run.json sort /dev/null
	expect_equal "$(jq '.regions[0] | (.metrics[] | select(.name == "us") | .error95) * .calls / 1e6 /
		.elapsed_error95 | . > 0.999 and . < 1.001' run.json)" true
}

test_a_functions_time_is_an_estimate() {
	need_perf
	run pcount --profile -F 20 --json -o run.json work spin 200
	need jq
	name=$(jq -r '[.functions[] | select(.samples > 0)][0].name' run.json)
	limit=$(jq '[.functions[] | select(.samples > 0)][0].elapsed_s * 1.05' run.json)
	run pcount --from run.json --fail-if "time_s@$name > $limit"
	expect_status 125
	expect_match '^gate unjudged: .*estimated at'
}

# The 99.9% interval is 1.68 times the 95% bound.
test_a_single_estimate_needs_the_wider_interval_to_pass() {
	need_perf
	need jq
	succeeds pcount --profile -e task-clock --json -o run.json phases loops 50000000 20000000
	for case in '1.6 125' '1.75 0'; do
		limit=$(jq ".functions[] | select(.name == \"first\") | .events[0] | .value + ${case% *} * .error95" run.json)
		run pcount --from run.json --fail-if "task-clock@first > $limit"
		expect_status "${case#* }"
	done
}

test_a_function_that_was_inlined_is_found_or_unjudged() {
	need_perf
	need_plain_build
	need "${CC:-cc}"
	cat >app.c <<-'END'
		static volatile long sum;
		static inline __attribute__((HOW)) void parse(void)
		{ for (long i = 0; i < STEPS; i++) sum = sum / 3 + i; }
		int main(void) { parse(); return 0; }
	END
	${CC:-cc} -O1 -g -DHOW=noinline -DSTEPS=15000000 -w app.c -o old
	${CC:-cc} -O1 -g -DHOW=always_inline -DSTEPS=45000000 app.c -o new
	${CC:-cc} -O1 -DHOW=always_inline -DSTEPS=45000000 app.c -o bare
	set -- --fail-if 'task-clock@parse > +20%'
	run pcount --profile -e task-clock -r 4 "$@" --json -o run.json --vs ./new ./old
	expect_status 1
	run pcount --from run.json "$@"
	expect_status 1
	refused '^gate unjudged: .*both sides' pcount --profile -e task-clock -r 2 "$@" --vs ./bare ./old
	run pcount --profile -e task-clock --fail-if 'task-clock@parse > 5ms' ./new
	expect_status 1
}

test_absolute_bounds() {
	succeeds pcount --fail-if 'page-faults > 5000' --fail-if 'wall-time > 1h' work pages 100
	run pcount --fail-if 'page-faults > 5000' work pages 5000
	expect_status 1
}

test_a_gate_on_what_was_not_counted_never_passes() {
	need_no_pmu
	run pcount -e cycles -r 2 --vs true --fail-if 'cycles > +2%' true
	expect_status 125
	expect_match '^gate unjudged: .*not-supported'
}

test_bad_requests_are_refused_before_anything_runs() {
	set -- --pre 'touch ran' touch ran
	refused 'did you mean page-faults' pcount --fail-if 'page-fault > 1' "$@"
	refused 'needs --baseline or --vs' pcount --fail-if 'page-faults > +1%' "$@"
	refused 'needs -m' pcount --fail-if 'page-faults@solve > 1' "$@"
	refused 'absent.json' pcount --baseline absent.json "$@"
	refused 'needs a shell' pcount --vs 'a | b' "$@"
	[ ! -e ran ]
}

need_translator() { [ "$(uname -m)" = x86_64 ] || skip "needs x86-64"; }

test_instrumented_gates_catch_a_fifth_of_a_percent_in_three_runs() {
	need_translator
	need_plain_build
	set -- pcount --instrument --fail-if 'instructions > +0.1%'
	succeeds pcount --instrument --json -o old.json work loop 5000000
	for _ in $(seq 20); do
		run "$@" --vs 'work loop 5010000' work loop 5000000
		expect_status 1
		expect_match '^verdict: .* has 0.[12][0-9]% more instructions'
		succeeds "$@" --vs 'work loop 5000000' work loop 5000000
		expect_match '^Runs: 3'
		run "$@" --baseline old.json work loop 5010000
		expect_status 1
		succeeds "$@" --baseline old.json work loop 5000000
	done
	write_alternator
	succeeds pcount --instrument --vs 'sh alternate b' sh alternate a
	expect_match '^Runs: 10'
}

test_no_gate_judges_the_translator_or_another_cpu() {
	need_translator
	need_plain_build
	for rule in 'time > 1h' 'peak-memory > 1' 'rate > 1'; do
		refused 'add --exact' pcount --instrument --metric rate=instructions/time --fail-if "$rule" touch ran
	done
	[ ! -e ran ]
	succeeds pcount --instrument --exact --fail-if 'time > 1h' true
	succeeds pcount --instrument=x86-64-v2 --json -o old.json true
	succeeds pcount --instrument=x86-64-v2 --baseline old.json --fail-if 'instructions > +1%' true
	refused 'gate unjudged: .*different CPUs' pcount --instrument --baseline old.json --fail-if 'instructions > +99%' true
	refused 'must be x86-64-v2' pcount --instrument=v9 true
}

# build FILE STEP...: a program that does those steps of `work`.
build() {
	file=$1
	shift
	printf '#!/bin/sh\nexec work keep 2000 %s\n' "$*" >"$file"
	chmod +x "$file"
}

test_the_manuals_recipe_gates_a_pull_request() {
	need_translator
	need_plain_build
	example pcount.1 gate >recipe
	mkdir base
	build base/app loop 1000000 sleep 100
	cp base/app app
	succeeds sh -e recipe
	for worse in 'instructions:loop 1100000 sleep 100' 'wall-time:loop 1000000 sleep 160'; do
		build app "${worse#*:}"
		run sh -e recipe
		expect_status 1
		expect_match "^gate failed: ${worse%:*}"
	done
}

run_tests
