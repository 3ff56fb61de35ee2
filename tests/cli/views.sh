#!/bin/sh
# The views of a profile: trees, lines, --focus, and the files for other viewers.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/profiles.sh"

line_of() { grep -n "$1 \*/" "$TOP/tests/workloads/ledger.c" | cut -d: -f1; }
# table TITLE: its rows.
table() { sed -n "/^$1/,/^\$/p" err; }
# share_of_path TITLE PATTERN: in percent, of the first row of that tree that matches.
share_of_path() { table "$1" | awk -v pattern="$2" '$0 ~ pattern { print $2 + 0; exit }'; }
profile() {
	need_perf
	succeeds pcount --profile -e task-clock "$@"
}

test_the_default_report_ends_at_the_line() {
	profile ledger work 40000000
	expect_between "$(share_of_path 'call tree' '  audit > digest > mix.i.$')" 60 85
	expect_between "$(share_of_path 'call tree' '  post > digest > mix.i.$')" 15 35
	expect_between "$(in_table 'lines, by' "ledger.c:$(line_of 'the hot line')" share)" 90 100
	expect_no_match '^modules|_start'
}

test_other_events_than_the_first_are_marked_as_estimates() {
	profile -e page-faults work pages 20000
	table 'functions, by' >rows
	expect_match '^  do_steps .*% +[0-9]+ +[0-9]+~$' rows
	expect_match '~ marks an estimate' rows
}

test_a_terminal_gets_one_screen() {
	for mode in work lock; do
		on_terminal 80 "pcount --profile ledger $mode 40000000"
		expect_equal "$(awk 'length > 80' out)" ""
		sed -n '/^call tree/,/^resource usage/p' out >views
		expect_between "$(wc -l <views)" 10 45
		expect_match "^  ledger.c:$(line_of 'the hot line') +digest " views
	done
}

test_a_lock_is_known_by_its_caller_and_idle_threads_come_last() {
	need_kernel_counting
	profile --per-thread ledger lock 40000000
	table 'paths that blocked' >paths
	# The wait at the barrier is the other branch, and on a busy machine the longer one.
	grep -A2 reserve paths >lock
	expect_match 'mutex_lock|lock_wait' lock
	expect_no_match stand_by paths
	expect_equal "$(grep % paths | tail -n 1 | sed 's/.*%  *//')" '(idle threads)'
	table 'hottest in each thread' >threads
	expect_between "$(grep -Ec ' digest +[0-9]+ +([5-9][0-9]|100)\.[0-9]%' threads)" 2 2
}

test_a_run_that_only_waited_shows_where() {
	need_kernel_counting
	profile -D 100ms --for 100ms --html page --pprof waits.pb sleep 0.3
	expect_between "$(state blocked)" 0.05 1
	expect_match 'data-title="blocked"' page
	[ -s waits.pb ]
}

test_each_phase_names_its_hottest_function() {
	profile -e page-faults -Stats 3 sh -c 'work pages 30000; ledger work 100000000'
	table phases >rows
	expect_match ' digest +[0-9.]+%$' rows
}

test_an_exact_profile_shows_the_loop_that_was_not_vectorised() {
	need "${CC:-cc}"
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	cat >loops.c <<-'END'
		double a[4096], b[4096];
		void scale(void) { for (int i = 0; i < 4096; i++) a[i] += b[i]; }
		void prefix(void) { for (int i = 1; i < 4096; i++) b[i] += b[i - 1]; }
		int main(void) { for (int i = 0; i < 100; i++) scale(), prefix(); }
	END
	"${CC:-cc}" -O3 -fno-inline -g -o loops loops.c
	succeeds pcount --instrument --profile ./loops
	expect_equal "$(of scale calls) $(of scale flops) $(of scale 'FP_vectorised[%]')" '100 409600 100.0000'
	expect_equal "$(in_table 'lines, by' loops.c:3 flops)" 409500
	expect_between "$(in_table 'lines, by' loops.c:3 'FP_vectorised[%]')" 0 0
	expect_no_match '\+-95%|estimated|unsampled'
}

test_focus_shows_callers_callees_and_source() {
	profile --json -o run.json --html page ledger work 40000000
	expect_no_match 'the hot line' run.json
	expect_no_match 'the hot line' page
	succeeds pcount --from run.json --focus digest
	expect_between "$(share_of_path callers '%  audit')" 60 85
	expect_between "$(share_of_path callers '%  post')" 15 35
	expect_between "$(share_of_path callees 'digest > mix')" 90 100
	expect_match "^  $(line_of 'the call of mix') +(9[0-9]|100)\.[0-9]% .* sink = mix"
	expect_no_match 'newer|missing|^functions, by'
	succeeds pcount --from run.json --focus mix
	expect_match "^  $(line_of 'the hot line')( +(9[0-9]|100)\.[0-9]%){2} .*the hot line"
	refused "no function 'digset'; did you mean digest" pcount --from run.json --focus digset
}

test_focus_says_that_the_source_has_changed_or_gone() {
	need "${CC:-cc}"
	cp "$TOP/tests/workloads/ledger.c" copy.c
	"${CC:-cc}" -O2 -g -pthread -o copy copy.c
	profile --json -o run.json ./copy work 20000000
	touch -d tomorrow copy.c
	succeeds pcount --from run.json --focus audit
	expect_match 'newer than the program'
	rm copy.c
	succeeds pcount --from run.json --focus audit
	expect_match 'source file is missing'
	expect_match "^  $(line_of 'the larger call') +[6-8][0-9]\.[0-9]%"
}

test_folded_stacks_of_each_count_add_up() {
	need_kernel_counting
	profile -e page-faults --folded clock --folded page-faults=faults --folded blocked=waits \
		--folded ./a=b ledger lock 10000000
	cmp clock a=b
	expect_match ';audit;digest;mix_\[i\] [0-9]+$' clock
	expect_between "$(awk -v all="$(total page-faults)" '{ n += $NF } END { print n / all }' faults)" 0.9 1.1
	expect_between "$(awk '/;reserve;.*lock/ { n += $NF } END { print n / 1e9 }' waits)" 0.2 60
	refused "no 'cycles', only task-clock" pcount --profile -e task-clock --folded cycles=file true
}

test_an_event_that_stayed_at_zero_has_no_stacks() {
	echo old >stacks
	profile -e alignment-faults --json -o run.json --folded alignment-faults=stacks true
	expect_equal "$(cat stacks)" ''
	succeeds pcount --from run.json --folded alignment-faults=stacks
}

test_an_event_that_cannot_be_sampled_is_refused_before_the_run() {
	need_kernel_counting
	[ -e /sys/bus/event_source/devices/msr/events/tsc ] || skip "needs the msr PMU"
	refused "no 'tsc', only task-clock.*by function" \
		pcount --profile -e tsc --folded tsc=stacks touch ran
	[ ! -e ran ]
}

test_a_saved_event_with_no_samples_is_refused_before_any_output() {
	profile -e duration_time --json -o run.json true
	refused "no 'duration_time', only task-clock.*by function" \
		pcount --from run.json --folded duration_time=stacks -o report
	[ ! -e report ]
}

test_pprof_has_our_totals_lines_and_threads() {
	need go
	profile -e page-faults --pprof cpu.pb -o report ledger lock 40000000
	pprof() { succeeds env HOME="$PWD" go tool pprof -symbolize=none "$@" cpu.pb; }
	pprof -top -unit ns -lines
	expect_between "$(sed -n 's/.* of \([0-9]*\)ns total$/\1/p' out)" \
		"$(($(total task-clock report) - 2))" "$(($(total task-clock report) + 2))"
	ours=$(in_table 'lines, by' "ledger.c:$(line_of 'the hot line')" task-clock report)
	theirs=$(awk "/ mix .*ledger.c:$(line_of 'the hot line') .inline/"' { printf "%.0f", $4; exit }' out)
	expect_between "$theirs" $((ours - 9)) $((ours + 9))
	pprof -top -sample_index page-faults
	expect_match " of $(total page-faults report) total" out
	pprof -tags
	expect_between "$(grep -c ': ledger-[0-9]*$' out)" 2 5
}

# The patterns are those by which Firefox Profiler and speedscope read a sample.
test_perf_script_has_each_sample_in_order() {
	profile --perf-script cpu.txt ledger lock 40000000
	grep -Ev '^[^ ]+ +[0-9]+/[0-9]+ +[0-9]+\.[0-9]{6}: +[0-9]+ task-clock:$|^	 +0 .+ \([^ ()]+\)$|^$' \
		cpu.txt >other || true
	expect_equal "$(cat other)" ""
	awk '/^ledger/ { if ($3 + 0 < last) exit 1; last = $3 + 0 }' cpu.txt
	expect_equal "$(awk '/^ledger/ { id = $2 } $2 == "digest" { print id }' cpu.txt | sort -u | wc -l)" 2
	expect_match ' mix \(inlined\)$' cpu.txt
}

run_tests
