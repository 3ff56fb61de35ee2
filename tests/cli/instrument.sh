#!/bin/sh
# shellcheck disable=SC2016,SC2086 # scripts for inner shells, and options that are split
# --instrument as a source of counts: its events and groups, and how it goes with other options.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/machines/models.sh"

need_x86_64() { [ "$(uname -m)" = x86_64 ] || skip "needs x86-64"; }

# counts OPTION... COMMAND...
counts() {
	need_x86_64
	succeeds pcount --instrument "$@"
}

# added EVENT STEP: how much a thousand more rounds of that step of `work` add to the event.
added() {
	counts -e "$1" work "$2" 1000
	before=$(total "$1")
	counts -e "$1" work "$2" 2000
	echo $(($(total "$1") - before))
}

# column NAME CSV: the sum of that column.
column() {
	awk -F, -v name="$1" 'NR == 1 { while ($++n != name && n < NF); next } { sum += $n }
		END { printf "%.0f\n", sum }' "$2"
}

test_each_name_counts_what_it_says() {
	need_x86_64
	for pair in instructions=6 branches=1 branch-instructions=1 conditional-branches=1 \
		unconditional-branches=0 loads=2 stores=1 memory-references=3 system-calls=0 \
		fp-instructions=3 flops=7 flops-dp=3 flops-sp=4 flops-hp=0 flops-x87=0 vector-flops=6 \
		flops-dp-scalar=1 flops-dp-128=2 flops-sp-128=4 flops-dp-256=0 L1-dcache-loads=2 \
		L1-dcache-stores=1 instructions:u=6 cpu/instructions/=6 PAPI_TOT_INS=6 PAPI_BR_INS=1 \
		PAPI_BR_CN=1 PAPI_BR_UCN=0 PAPI_LD_INS=2 PAPI_SR_INS=1 PAPI_LST_INS=3 PAPI_FP_INS=3 \
		PAPI_FP_OPS=7 PAPI_DP_OPS=3 PAPI_SP_OPS=4 PAPI_VEC_DP=2 PAPI_VEC_SP=1; do
		echo "$pair" >trying
		expect_equal "$(added "${pair%=*}" flops)" $((${pair#*=} * 1000))
	done
	expect_equal "$(added system-calls writes)" 1000
}

test_the_default_events_show_how_well_the_code_is_vectorised() {
	counts work flops 10000000
	expect_equal "$(total flops) $(total vector-flops)" '70000000 60000000'
	expect_between "$(total FP_vectorised)" 85.71 85.72
	expect_between "$(total FP_per_memory_reference)" 2.32 2.34
	expect_match '^note: .*instrumented'
}

test_groups() {
	counts -g 0,DATA,BRANCH,FLOPS_DP,FLOPS_SP,FLOPS -Stats 2 work flops 10000000
	expect_equal "$(total flops)" 70000000
	expect_between "$(total memory-references)" 3e7 3.02e7
	expect_between "$(total DP_operations)" 3e7 3e7
	expect_between "$(total SP_operations)" 4e7 4e7
	expect_between "$(total DP_vectorised)" 66.66 66.67
	expect_between "$(total SP_vectorised)" 100 100
	expect_between "$(total DP_per_memory_reference)" 0.99 1
	expect_between "$(total loads_per_store)" 1.99 2.01
	expect_between "$(total instructions_per_branch)" 5.9 6.1
	for group in IPC CACHE TMA; do
		refused "group $group cannot be measured here: .*--instrument" pcount --instrument -g $group true
	done
}

test_nothing_is_modelled() {
	absent='cycles branch-misses L1-dcache-load-misses r0 cpu/config=0/ PAPI_BR_MSP instructions:k'
	counts -e "instructions,$(echo $absent | tr ' ' ,)" true
	expect_equal "$(status_of instructions)" exact
	for event in $absent; do
		expect_match "^$event .*not-supported"
	done
	refused 'strict: cycles is not-supported' pcount --instrument --strict -e instructions,cycles true
}

test_a_machine_with_a_pmu_gets_the_same_events() {
	need_x86_64
	for model in zen4 alderlake; do
		make_model $model $model
		succeeds pcount --sysroot $model --instrument --explain -e cycles,branches,PAPI_VEC_DP,cs
		expect_equal "$(grep -c 'pmu=translator ' out) $(grep -c 'pmu=software ' out)" '6 1'
		expect_no_match 'pmu=cpu' out
		expect_match 'config=0x12 weight=0.25 .*name=PAPI_VEC_DP' out
	done
	succeeds pcount --sysroot alderlake --instrument --explain -e cpu_core/instructions/
	expect_no_match 'pmu=(cpu|translator)' out
}

test_it_needs_no_perf_event_open() {
	need_x86_64
	for options in '' '-Stats 2' --per-thread --per-process '-C 0' --exact; do
		echo "$options" >trying
		succeeds launch seccomp 1 pcount --instrument $options work flops 1000
		expect_equal "$(total flops) $(status_of flops)" '7000 exact'
		expect_no_match seccomp
	done
	succeeds launch seccomp 1 pcount --instrument -e flops,page-faults work flops 1000 pages 3000
	expect_equal "$(total flops)" 7000
	expect_between "$(total page-faults)" 3000 4000
}

test_the_kernels_events_count_beside_it() {
	need_perf
	counts -e flops,page-faults work flops 1000 pages 3000
	expect_equal "$(total flops) $(status_of page-faults)" '7000 with-translator'
	expect_between "$(total page-faults)" 3000 4000
}

test_intervals_add_up_to_the_total() {
	counts -e flops,faults -sample 100 -Stats 2 -output raw work flops 3000000 sleep 100 flops 3000000 sleep 50
	expect_equal "$(total flops)" 42000000
	expect_equal "$(column 'flops[instrumented]' raw/intervals.csv)" 42000000
	expect_equal "$(head -1 raw/intervals.csv)" 'time_s,duration_s,flops[instrumented],faults[with-translator]'
	expect_between "$(grep -c . raw/intervals.csv)" 4 10000
	counts -e flops -I 10 -x, work flops 3000000 sleep 50
	expect_equal "$(awk -F, '/flops/ && !/^#/ { sum += $2 } END { print sum }' err)" 21000000
}

test_threads_and_processes_have_their_own_counts() {
	need jq
	counts --per-thread --per-process --json -o run.json -e flops \
		sh -c 'work -t 3 flops 1000; work -c 2 flops 100; :'
	values() {
		jq -r "[.breakdown[] | select(.kind == \"$1\" and .name == \"work\") | .events[0].value] | sort | .[]" run.json | xargs
	}
	expect_equal "$(values thread)" '0 0 700 700 7000 7000 7000'
	expect_equal "$(values process)" '0 700 700 21000'
	expect_equal "$(jq '.events[0].value' run.json)" 22400
}

test_a_childs_secrets_stay_hidden() {
	counts --per-process --json -o run.json -e flops sh -c 'env true --password=hunter$((1 + 1)); :'
	expect_match 'password' run.json
	expect_no_match hunter2 run.json
}

test_only_the_first_thread_counts_without_inheritance() {
	counts -i -e flops work flops 1000
	expect_equal "$(total flops)" 7000
	counts -i -e flops work -t 2 -c 2 flops 1000
	expect_equal "$(total flops)" 0
}

test_a_part_of_the_run_can_be_counted() {
	mkfifo ctl ack
	exec 3<>ctl 4<>ack
	for mode in '' '-r 2 --warmup 1' --per-process '-I 1'; do
		echo "$mode" >trying
		counts -D -1 --control fd:3,4 -e flops $mode \
			work flops 500 switch 1 flops 1000 switch 0 flops 500 switch 1 flops 2000 switch 0 flops 500
		expect_between "$(total flops)" 21000 21000
	done
	counts -D 1h -e flops work flops 1000
	expect_match '^flops .*not-counted'
	counts -D 10ms -e flops work sleep 400 flops 1000
	expect_equal "$(total flops)" 7000
	counts --for 10ms -e flops work sleep 400 flops 1000
	expect_equal "$(total flops)" 0
}

test_threads_are_pinned() {
	need_cpus 2
	can-trace || skip "needs ptrace"
	cpus=$(where self | tr , ' ' | cut -d' ' -f1,2)
	first=${cpus% *} second=${cpus#* }
	counts -C "$second,$first" where thread thread thread self
	expect_equal "$(xargs <out)" "$first $second $first $second"
	counts -C "$first,$second" -e flops work -t 2 flops 1000
	expect_equal "$(total flops) $(status_of flops)" '14000 exact'
}

test_series_comparisons_and_sweeps() {
	need jq
	counts -r 3 -e flops --json -o run.json work flops 1000
	expect_equal "$(jq '.events[0].value' run.json)" 7000
	counts -r 2 -e flops --sweep n=1000,2000 --json -o run.json work flops '{n}'
	expect_equal "$(jq '.sweep[].events[0].value' run.json | xargs)" '7000 14000'
	counts -e instructions --fail-if 'instructions > +0.1%' --vs 'work loop 1000000' work loop 1000000
	run pcount --instrument -e instructions --fail-if 'instructions > +0.1%' --vs 'work loop 1003000' \
		work loop 1000000
	expect_status 1
}

test_a_series_keeps_nothing_of_its_earlier_runs() {
	[ -r /proc/$$/task/$$/children ] || skip "needs /proc/PID/task/TID/children"
	counts -r 5 -e flops --post 'for pid in $PPID $(cat /proc/$PPID/task/$PPID/children); do
		cat /proc/$pid/maps; ls -l /proc/$pid/fd; done >held' true
	expect_match pcount held
	expect_no_match memfd held
}

test_exact_takes_the_times_and_faults_from_a_plain_run() {
	need_perf
	need jq
	succeeds pcount -e page-faults work pages 1000
	plain=$(total page-faults)
	counts --exact -e flops,page-faults work pages 1000 flops 1000
	expect_equal "$(total flops) $(status_of page-faults)" '7000 exact'
	expect_between "$(total page-faults)" $((plain - 20)) $((plain + 20))
	expect_no_match 'include the translator'
	counts --exact -Stats 2 -e flops work flops 1000
	expect_match '^note: the intervals .* slower instrumented run'
	counts --exact -e flops --json -o run.json sh -c 'echo >>runs; [ "$(wc -l <runs)" = 1 ] || sleep 1'
	expect_equal "$(wc -l <runs)" 2
	expect_between "$(jq .elapsed_s run.json)" 0 0.9
}

test_a_killed_command_has_its_counts_so_far() {
	need_x86_64
	run pcount --instrument -e flops sh -c 'work flops 1000; kill -KILL $$'
	expect_status 137
	expect_equal "$(total flops)" 7000
}

test_exact_counts_a_crash_and_does_not_repeat_a_killed_command() {
	need_x86_64
	run pcount --instrument --exact -e flops sh -c 'work flops 1000; kill -SEGV $$'
	expect_status 139
	expect_equal "$(total flops) $(status_of flops)" '7000 exact'
	run pcount --instrument --exact -e flops sh -c 'echo >>runs; kill -KILL $$'
	expect_status 137
	expect_equal "$(wc -l <runs) $(status_of flops)" '1 not-counted'
	expect_match '^note: .* no instrumented run followed'
}

test_a_child_that_is_not_translated_makes_the_counts_incomplete() {
	need_x86_64
	need_root
	cp "$(command -v work)" privileged
	chmod u+s privileged
	succeeds unprivileged pcount --instrument -e flops sh -c './privileged flops 1000; :'
	expect_equal "$(status_of flops)" incomplete
	expect_match '^note: .*privileged.*without the translator'
}

test_a_child_that_is_not_translated_makes_regions_and_functions_incomplete() {
	need_x86_64
	need_root
	need jq
	cp "$(command -v marked)" privileged
	chown 65534 privileged
	chmod u+s privileged
	for option in -m --function=main --profile; do
		echo "$option" >trying
		counts -e instructions $option --json -o run.json sh -c 'marked loop r 10; ./privileged loop r 10; :'
		expect_equal "$(jq -c '[(.regions, .functions)[]?.events[0].status] | unique' run.json)" '["incomplete"]'
	done
	counts -e instructions --function main sh -c 'marked loop r 10; ./privileged loop r 10; :'
	expect_match 'main: its counts are incomplete: a program ran without'
}

test_an_unknown_instruction_is_an_error() {
	need_x86_64
	need "${CC:-cc}"
	printf 'int main(void) { __asm__(".byte 0x0f, 0x04"); }\n' >unknown.c
	${CC:-cc} -o unknown unknown.c
	refused '0f 04' pcount --instrument ./unknown
	expect_no_match 'performance counters'
}

test_refusals_name_the_option_where_it_helps() {
	need_x86_64
	need_no_pmu
	succeeds pcount -e cycles,instructions,instructions:k true
	expect_match '^note: instructions: .*--instrument'
	expect_no_match '^note: .*(cycles|:k).*--instrument'
	refused 'FLOPS_DP cannot be measured here: .*--instrument' pcount -g FLOPS_DP true
	refused 'IPC cannot be measured here' pcount -g IPC true
	expect_no_match instrument
	succeeds pcount -g 0 true
	expect_match '^note: group OVERVIEW .*--instrument'
	succeeds pcount -g OS true
	expect_no_match instrument
	succeeds pcount -e instructions -p $$ true
	expect_no_match instrument
}

test_lists() {
	need_x86_64
	succeeds pcount --instrument --list
	expect_match '^flops-dp-256 .* available ' out
	expect_match '^instructions .* available ' out
	expect_match '^cycles .* not-supported ' out
	succeeds pcount --instrument --list-groups
	expect_equal "$(awk '$3 == "yes" && $2 < 13 { print $1 }' out | xargs)" \
		'OVERVIEW BRANCH DATA FLOPS_DP FLOPS_SP FLOPS'
}

test_the_doctor_checks_the_translator() {
	need_x86_64
	need_no_pmu
	succeeds pcount --doctor
	expect_match '^  --instrument +yes' out
	sed -n '/^Known counts under --instrument/,$p' out >translated
	expect_match '^  instructions +an empty loop +2000000 +2000000  agrees' translated
	expect_match '^  DP_operations +adding 2 doubles +2000000 +2000000  agrees' translated
	expect_match '^[1-9][0-9] agree, 0 differ' translated
}

run_tests
[ "$(uname -m)" != x86_64 ] ||
	INSTRUMENT=yes sh "$TOP/tests/cli/wrapper.sh" | sed -E 's/^(ok|FAIL|skip) /&instrumented_/'
