#!/bin/sh
# libpcount with no pcount around it: the environment, the direct calls, and what clients link.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/regions.sh"

alone() { succeeds env PCOUNT_EVENTS=page-faults "$@"; }

# The calls of a region, added over all the reports in a file.
all_calls() { awk -v name="$1" '$1 == name { n += $2 } END { print n + 0 }' "${2:-err}"; }
has_calls() { [ "$(all_calls "$1" "$3")" -eq "$2" ]; }

test_the_environment_turns_regions_on() {
	need_perf
	need_plain_build
	alone marked begin r pages 100 end r
	expect_equal "$(cell r page-faults)" 100
	expect_equal "$(cat out)" ""
	expect_no_match 'wall time'
}

test_groups_statistics_threads_and_json_can_be_chosen() {
	need_perf
	need jq
	succeeds env PCOUNT_GROUPS=OS PCOUNT_STATS=1 PCOUNT_PER_THREAD=1 PCOUNT_OUTPUT=run.json \
		marked threads 2 [ empty r ] chdir /
	expect_equal "$(cat err)" ""
	expect_equal "$(jq -c '.regions[0] | [.calls, (.threads | length), ([.events[].stats.n] | max)]' \
		run.json)" "[2,2,2]"
	succeeds pcount --from run.json
	expect_equal "$(cell r calls)" 2
}

test_a_bad_setting_is_named_and_the_program_runs() {
	for setting in PCOUNT_EVENTS=page-falts PCOUNT_STATS=many PCOUNT_FORMAT=xml; do
		alone "$setting" marked empty r empty s write ran
		expect_match "^libpcount: .*${setting#*=}"
		expect_equal "$(wc -l <err)" 1
		rm ran
	done
}

test_an_output_that_fails_is_told() {
	alone PCOUNT_OUTPUT=missing/report marked empty r
	expect_equal "$(cell r calls)" 1
	expect_match 'PCOUNT_OUTPUT was not written'
	alone PCOUNT_OUTPUT=/dev/full marked empty r
	expect_match 'No space left'
}

test_a_closed_pipe_does_not_kill_the_program() {
	{
		PCOUNT_EVENTS=page-faults marked empty r await closed 2>&1
		echo $? >status
	} | {
		exec <&-
		: >closed
	}
	expect_equal "$(cat status)" 0
}

test_children_neither_lose_nor_repeat_calls() {
	alone PCOUNT_OUTPUT=report marked child [ empty r _exit ] empty r child [ empty r ] \
		child [ empty r exec marked empty r ] orphan [ empty r write begun await ended empty r ] \
		await begun
	expect_match 'still run' report
	: >ended
	wait_for has_calls r 7 report
}

test_pcount_m_overrides_the_environment() {
	alone pcount -m marked empty r
	expect_equal "$(grep -c 'performance counters' err)" 1
}

test_setuid_programs_ignore_the_environment() {
	need_root
	need_plain_build
	cp "$(command -v marked)" privileged
	chmod 4755 privileged
	succeeds as-nobody ./privileged write probe
	[ -n "$(find probe -user root)" ] || skip "needs a folder that allows setuid"
	alone PCOUNT_OUTPUT=report as-nobody ./privileged empty r
	expect_equal "$(echo report*)$(cat err)" "report*"
}

test_the_programs_locale_changes_nothing() {
	need localedef jq
	printf 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n' >source
	localedef -c -i ./source ./comma 2>/dev/null || :
	LOCPATH=$PWD marked locale comma || skip "needs a locale with a decimal comma"
	printf 'EVENTSET\nF page-faults\nMETRICS\nhalf 0.5+0*time\n' >group.txt
	succeeds env LOCPATH="$PWD" PCOUNT_GROUPS=./group.txt PCOUNT_FORMAT=json marked locale comma empty r
	expect_equal "$(jq '.regions[0].metrics[0].value' err)" 0.5
}

test_direct_counters_start_stop_and_reset() {
	need_perf
	need_plain_build
	succeeds direct page-faults,minor-faults read pages 5 start pages 100 stop pages 7 read \
		start pages 10 stop read-elsewhere reset read
	expect_equal "$(tr '\n' , <out)" "exact 0 0,exact 100 100,exact 110 110,exact 0 0,"
}

test_direct_counters_refuse_what_they_cannot_count() {
	need_perf
	run direct page-falts
	expect_match 'did you mean page-faults'
	run direct page-faults,page-faults,minor-faults
	expect_match 'more than once'
	run direct ''
	expect_status 1
	need_no_pmu
	run direct page-faults,cycles
	expect_match '^95 cycles is not-supported'
}

test_direct_counters_without_privilege() {
	need_paranoid 2
	need_perf
	run unprivileged direct cs
	expect_match '^13 cs is not-permitted.*paranoid'
	succeeds unprivileged direct page-faults counts
	expect_match '^page-faults 0 exact 1.000 1$' out
}

test_direct_counters_fail_once_they_are_gone() {
	need_perf
	for loss in close-files fork; do
		succeeds direct page-faults start "$loss" read start
		expect_equal "$(cat out) $(grep -c '^9 ' err)" "failed 0 2"
	done
}

test_likwid_markers() {
	need_perf
	need_plain_build
	alone likwid-style
	expect_equal "$(cell fill page-faults)" 100
}

# -14 is both -EFAULT and PAPI_EMISC.
test_likwids_and_papis_markers_return_what_their_libraries_do() {
	rest='papi -14 -14 -7 0 0 0 -1 0 strerror 1 1 0'
	succeeds env PCOUNT_EVENTS=page-faults compat-results
	expect_equal "$(xargs <out)" "likwid 0 -14 0 -14 0 0 -14 $rest"
	succeeds compat-results
	expect_equal "$(xargs <out)" "likwid -14 -14 -14 -14 -14 -14 -14 $rest"
}

test_a_thread_reads_and_resets_its_own_sums() {
	need_perf
	need_plain_build
	for stats in 0 1; do
		succeeds env PCOUNT_EVENTS=page-faults,task-clock PCOUNT_STATS=$stats region-sums
		expect_equal "$(xargs <out)" "unknown 0 0 0 twice 2 2 30 reset 2 0 0 again 2 1 5 \
thread 2 1 7 thread 2 1 7 likwid 1 1 5"
		expect_equal "$(cell fill calls) $(cell fill page-faults)" "3 19"
		expect_equal "$(cell outer page-faults)" 35
	done
	succeeds region-sums
	expect_match '^twice 0 0 0$' out
}

test_a_formula_can_divide_by_the_calls() {
	need_perf
	need_plain_build
	succeeds pcount -m -e page-faults --metric 'each=page-faults/calls' --json -o run.json \
		marked pages 0 repeat 4 [ begin r pages 25 end r ]
	succeeds pcount --from run.json -o report
	expect_between "$(cell r each report)" 25 25
	succeeds pcount -m -e software/config=2,name=calls/ --metric 'twice=2*calls' \
		marked pages 0 begin r pages 25 end r
	expect_between "$(cell r twice)" 50 50
}

test_papi_event_sets() {
	need_perf
	need_plain_build
	succeeds papi-sets faults
}

test_papi_events_chooses_what_regions_count() {
	need_perf
	need_plain_build
	succeeds env PAPI_EVENTS='perf::PERF_COUNT_SW_PAGE_FAULTS, perf::TASK-CLOCK' papi-sets regions
	expect_equal "$(cell r page-faults) $(cell r:read_1 page-faults) $(cell r:read_2 page-faults)" "140 20 60"
	expect_equal "$(cell r:read_2 calls)" 2
}

test_papi_calls_without_a_pmu() {
	need_no_pmu
	run env PCOUNT_EVENTS=page-faults papi-style
	expect_match '^counters 0$' out
	expect_match ': -7: PAPI_TOT_CYC.*not-supported'
	expect_equal "$(cell papi calls)" 1
}

test_only_public_names_are_exported() {
	need nm
	need_plain_build
	sed -n 's/^[^#(/]*[ *]\(pcount_[a-z_]*\)(.*/\1/p' "$TOP/include/pcount.h" >names
	sed -n 's/^PCOUNT_COMPAT([^,]*, \([A-Za-z_]*\),.*/pcount_\1/p' "$TOP"/include/pcount/compat/*.h >>names
	sort names >declared
	nm -D --defined-only "$BUILD/libpcount.so" | awk '$2 != "A" { sub(/@.*/, ""); print $3 }' |
		sort | diff declared -
	nm -g --defined-only "$BUILD/libpcount.a" | awk 'NF == 3 { print $3 }' | sort | diff declared -
	nm -D --undefined-only "$BUILD/libpcount.so" >used
	expect_no_match ' (_?exit|abort|signal|sigaction|setlocale)(@|$)' used
}

# The command has both, which shows that the patterns would find them.
test_the_library_holds_no_page_and_no_comparisons() {
	need nm
	names='html_print embedded_page result_compare rule_apply code_findings add_comparisons add_gates'
	names="$names code_profile profile_add_rows profiler_add stack_tree_callee add_profile"
	nm "$BUILD/pcount" >symbols
	grep -q '<!DOCTYPE' "$BUILD/pcount"
	for name in $names; do
		expect_match " $name\$" symbols
	done
	for library in libpcount.a libpcount.so; do
		expect_no_match '<!DOCTYPE|<svg|inconclusive' "$BUILD/$library"
		nm "$BUILD/$library" >symbols
		expect_match ' result_finish$' symbols
		expect_no_match " ($(echo "$names" | tr ' ' '|'))\$|html|comparison|[ _]gates?(_|\$)" symbols
	done
}

run_tests
