#!/bin/sh
# Where output goes, and what happens when it cannot.
. "$(dirname "$0")/../lib.sh"

reports() { cat "$@" | grep -c 'performance counters'; }
has_rows() { [ -e "$2" ] && [ "$(wc -l <"$2")" -gt "$1" ]; }

test_the_commands_streams_hold_only_its_own_output() {
	succeeds pcount -I 10 -o file sh -c 'echo O; echo E >&2; sleep 0.03'
	expect_equal "$(cat out err)" "$(printf 'O\nE')"
	expect_equal "$(reports file)" 1
}

test_the_command_inherits_no_output() {
	succeeds ls /proc/self/fd
	mv out expected
	succeeds pcount -o file --html page -output raw ls /proc/self/fd
	diff expected out
}

test_a_report_replaces_or_appends() {
	seq 10000 >file
	succeeds pcount -o file true
	expect_no_match '^9999$' file
	succeeds pcount -o file --append true
	expect_equal "$(reports file)" 2
}

test_a_file_keeps_its_text_until_there_is_a_report() {
	echo old >file
	succeeds pcount -o file cat file
	expect_equal "$(cat out)" old
	echo old >file
	run pcount -o file --html page -output raw ./missing
	expect_status 127
	expect_equal "$(cat file)" old
	[ ! -e page ]
	[ ! -e raw ]
}

test_a_bad_destination_is_refused_before_the_command() {
	echo old >file
	refused 'cannot write no/page: No such file' pcount -o file --html no/page touch ran
	refused 'cannot write \.: Is a directory' pcount -o . touch ran
	refused 'file/intervals.csv: Not a directory' pcount -o new -output file touch ran
	refused "'%d' in 'a%d' is no placeholder" pcount -o a%d touch ran
	expect_equal "$(cat file)" old
	[ ! -e ran ]
	[ ! -e new ]
}

test_two_outputs_cannot_share_a_file() {
	echo old >file
	ln -s file link
	refused 'same file' pcount -o file --html link true
	mkdir raw
	refused 'same file' pcount -o raw/run.json -output raw true
	expect_equal "$(cat file; ls raw)" old
	succeeds pcount -o /dev/null --html /dev/null true
}

test_a_saved_run_is_not_overwritten_by_its_report() {
	succeeds pcount -output raw true
	cp -R raw before
	refused 'saved run being read' pcount --from raw/run.json -o ./raw/run.json
	refused 'saved run being read' pcount --from raw/run.json -output raw
	diff -r before raw
}

test_a_baseline_is_replaced_only_by_a_saved_run() {
	succeeds pcount -output raw true
	cp raw/run.json before
	set -- pcount --baseline raw/run.json
	refused 'is the baseline' "$@" -o ./raw/run.json true
	refused 'is the baseline' "$@" --html raw/run.json true
	refused 'is the baseline' "$@" --json --append -o raw/run.json true
	refused 'is the baseline' "$@" -x, -o raw/run.json --from before
	cmp before raw/run.json
	succeeds "$@" -output raw true
	succeeds "$@" --json -o raw/run.json echo
	expect_match '"command": \["echo"\]' raw/run.json
}

test_a_baseline_is_not_replaced_by_a_run_that_failed() {
	succeeds pcount --json -o base.json true
	cp base.json before
	set -- pcount --baseline base.json --json -o base.json
	run "$@" -I 1 sh -c 'sleep 0.02; exit 3'
	expect_status 3
	expect_match 'baseline base.json is kept'
	run "$@" --fail-if 'page-faults > +50%' work pages 5000
	expect_status 1
	cmp before base.json
}

test_a_file_keeps_its_text_unless_the_new_one_fits() {
	for name in file link other-name; do
		rm -f file link other-name
		echo old >file
		ln -s file link
		[ $name != other-name ] || ln file other-name
		chmod 640 file
		refused 'File too large' sh -c "ulimit -f 2; exec pcount --json -o $name true"
		expect_equal "$(cat file) $(echo file*)" 'old file'
		succeeds pcount -o $name true
		expect_equal "$(reports file) $(stat -c %a file) $(head -n 1 file)" '1 640 '
		[ -L link ]
	done
	refused 'File too large' sh -c 'ulimit -f 2; exec pcount --json -o new true'
	[ ! -e new ]
}

# Nothing reads the pipe until the command has finished, and by then it has long been full.
test_a_slow_reader_delays_only_the_output() {
	need_perf
	# shellcheck disable=SC2016 # the script expands it
	pcount --json -I 1 -o - -output raw \
		sh -c 'until [ "$(wc -l <raw/intervals.csv)" -gt 300 ]; do sleep 0.02; done; touch over' |
		{ wait_for test -e over && cat; } >lines
	expect_between "$(grep -c '^{"time_s"' lines)" 300 100000
	succeeds pcount --from lines
}

test_standard_output_keeps_what_the_command_wrote() {
	for name in - /dev/stdout; do
		succeeds pcount -o $name echo first
		expect_equal "$(head -n 1 out) $(reports out)" "first 1"
	done
}

test_a_fifo_gets_the_report() {
	mkfifo fifo
	cat fifo >copy &
	succeeds pcount -o fifo true
	wait
	expect_equal "$(reports copy)" 1
}

test_a_full_disk_is_named_after_the_command_has_finished() {
	refused 'cannot write /dev/full: No space' \
		pcount -I 10 -o /dev/full --html page sh -c 'sleep 0.05; touch finished'
	[ -e finished ]
	[ -s page ]
}

test_a_file_that_the_command_removes_is_not_silently_lost() {
	succeeds pcount -o file rm file
	expect_equal "$(reports file)" 1
	refused 'cannot write raw/.*No such file' pcount -sample 0 -output raw rm -r raw
	need_perf
	rm file
	refused 'file was removed' pcount -I 10 -o file sh -c 'until grep -q time_s file; do :; done; rm file'
}

test_a_removed_file_returns_with_its_mode() {
	(umask 77 && touch file)
	succeeds pcount -o file rm file
	expect_equal "$(reports file) $(stat -c %a file)" '1 600'
}

test_an_appended_report_is_whole_or_absent() {
	echo old >file
	refused 'File too large' sh -c 'ulimit -f 2; exec pcount --json -o file --append true'
	expect_equal "$(cat file)" old
}

test_each_output_that_failed_is_named() {
	refused 'cannot write file: File too large; cannot write page: File too large' \
		sh -c 'ulimit -f 2; exec pcount --json -o file --html page true'
}

test_a_size_limit_does_not_kill() {
	refused 'cannot write page: File too large' \
		sh -c 'ulimit -f 4; exec pcount -o /dev/null --html page true'
}

test_a_closed_pipe_does_not_kill() {
	{
		pcount -I 10 -o - sh -c 'until [ -e closed ]; do sleep 0.01; done; touch finished' \
			2>err || echo $? >status
	} | (exec <&- && touch closed)
	expect_equal "$(cat status)" 125
	expect_match 'cannot write standard output: Broken pipe'
	[ -e finished ]
}

test_a_report_is_one_write() {
	need strace
	need_plain_build
	strace -o /dev/null true || skip "needs ptrace"
	succeeds strace -o calls -e trace=write pcount -Stats 2 true
	expect_equal "$(grep -c '^write(2,' calls)" 1
}

test_placeholders() {
	# shellcheck disable=SC2016
	succeeds env PMI_RANK=2 PMI_SIZE=4 SLURM_JOB_ID=77 pcount -o '%r_%h_%p_%j_%%' sh -c 'echo $PPID'
	expect_equal "$(reports "2_$(uname -n)_$(cat out)_77_%")" 1
}

test_ranks_lose_no_data() {
	for rank in 0 1 2; do
		for name in own.%r.txt shared.txt; do
			PMI_RANK=$rank PMI_SIZE=3 pcount -o $name -output raw$name/ true &
		done
		PMI_RANK=$rank PMI_SIZE=3 pcount -o all.txt --append true &
	done
	wait
	expect_equal "$(reports own.[012].txt) $(reports all.txt)" "3 3"
	expect_equal "$(reports shared.txt shared.[12].txt) $(reports rawshared*/report.txt)" "3 3"
	expect_match '^note: .*shared\.txt' shared.txt
}

test_a_killed_pcount_leaves_whole_rows() {
	need_perf
	pcount -e page-faults -sample 1000 -output raw \
		sh -c 'while [ -e raw ] && [ ! -e stop ]; do sleep 0.02; done' &
	wait_for has_rows 200 raw/intervals.csv
	kill -KILL $!
	touch stop
	wait
	expect_match '^time_s,duration_s,page-faults(,|$)' raw/intervals.csv
	expect_equal "$(awk -F, '{ print NF }' raw/intervals.csv | uniq | wc -l)" 1
	expect_equal "$(tail -c 1 raw/intervals.csv)" ""
}

test_a_row_is_written_without_waiting_for_the_next() {
	need_perf
	succeeds pcount -I 200 -o /dev/null -output raw \
		sh -c 'until [ -s raw/intervals.csv ]; do sleep 0.01; done; cat raw/intervals.csv'
	expect_between "$(wc -l <out)" 2 5
}

run_tests
