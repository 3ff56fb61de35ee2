#!/bin/sh
# --from: saved runs, and the ranks of a job.
. "$(dirname "$0")/../lib.sh"

SAMPLES=$TOP/tests/fuzz/saved.seeds

# as_rank RANK SIZE ARGUMENT...
as_rank() {
	rank=$1 size=$2
	shift 2
	PMI_RANK=$rank PMI_SIZE=$size pcount -e page-faults --json -o run.%r.json "$@"
}

test_files_of_schema_1_still_load() {
	succeeds pcount --from "$SAMPLES/series.json"
	expect_equal "$(total page-faults)" 581.50
	expect_match '^  page-faults@solve: .* higher'
	for sample in "$SAMPLES"/*.json; do
		succeeds pcount --from "$sample" --json -o -
		diff "$sample" out
	done
}

test_the_samples_and_the_manual_have_every_key() {
	need_perf
	keys() { cat "$@" | tr '{' , | tr , '\n' | sed -n 's/^ *"\([a-z0-9_]*\)":.*/\1/p' | sort -u; }
	run pcount -g 0 -m --per-thread -r 2 --vs 'marked begin a end a' --fail-if 'time > +1%' \
		--json -o run.json marked begin a end a
	keys "$SAMPLES"/*.json >sampled
	expect_equal "$(keys run.json | comm -23 - sampled)" ""
	while read -r key; do
		expect_match "^\\.BR? (.* )?$key( |\$)" "$TOP/man/pcount-formats.5"
	done <sampled
}

test_live_output_loads_too() {
	succeeds pcount -e page-faults --json -I 10 -o live.json work pages 3000 sleep 30
	succeeds pcount --from live.json
	expect_between "$(total page-faults)" 3000 3500
}

test_a_foreign_or_damaged_file_is_named() {
	echo '{"results": []}' >foreign.json
	refused 'foreign.json:1:1: not a run that pcount saved' pcount --from foreign.json
	succeeds pcount -o report.txt true
	refused 'report.txt:2:2: .*what --json writes' pcount --from report.txt
	head -n 12 "$SAMPLES/series.json" >cut.json
	refused 'cut.json:13:1: .*the end of the file' pcount --from cut.json
}

test_impossible_figures_are_refused() {
	for edit in 's/"value": 581.5/"value": -5/' 's/"coverage": 1/"coverage": 7/' \
		's/"elapsed_s": /&-/' 's/"peak_kib": /&-/' 's/"runs": \[\([1-9]\)/"runs": [-\1/' 's/"error95": null/"error95": -1/'; do
		echo "$edit" >trying
		sed "$edit" "$SAMPLES/series.json" >edited.json
		refused 'edited.json:[0-9]+:[0-9]+: .*(negative|between)' pcount --from edited.json
	done
}

test_runs_of_different_commands_are_no_job() {
	succeeds pcount --json -o base.json true
	succeeds pcount --json -o again.json true
	succeeds pcount --json -o new.json echo
	refused 'different commands.*--from new.json --baseline base.json' pcount --from base.json new.json
	succeeds pcount --from base.json again.json
	expect_match '^note: .*added up as one job.*--baseline'
}

test_a_saved_profile_is_cut_by_task_and_time() {
	need_perf
	need jq
	succeeds pcount --profile --per-thread -e task-clock --json -o run.json work -t 2 spin 200
	thread=$(jq '.breakdown | max_by(.events[0].value).id' run.json)
	succeeds pcount --from run.json -t "$thread" --json -o part.json
	expect_between "$(jq '.events[0].value' part.json)" 1e8 3e8
	succeeds pcount --from run.json -D 10 --for 150ms --json -o part.json
	expect_between "$(jq .elapsed_s part.json)" 0.149 0.151
	refused 'no samples of process 1$' pcount --from run.json -p 1
	refused "'x'" pcount --from run.json -t x
	refused 'cannot be used with --baseline' pcount --from run.json -D 1 --baseline run.json
	succeeds pcount --json -o plain.json true
	refused 'only a single run with the samples' pcount --from plain.json --for 1s
}

test_each_launcher_gives_the_rank() {
	for variable in OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK SLURM_PROCID; do
		succeeds env SLURM_STEP_ID=0 "$variable=7" pcount --json -o - true
		expect_match '"rank": 7' out
	done
	succeeds env SLURM_PROCID=0 SLURM_SUBMIT_DIR=. pcount --json -o - true
	expect_match '"rank": null' out
}

test_ranks_merge_with_their_regions() {
	need_perf
	as_rank 0 3 -m marked begin solve pages 1000 end solve
	as_rank 1 3 -m marked begin solve pages 2000 end solve sleep 700
	as_rank 2 3 -m marked begin solve pages 3000 end solve
	succeeds pcount --from run.2.json run.0.json run.1.json -output job
	expect_between "$(field solve 5)" 6000 7000
	expect_match 'the slowest is rank 1'
	succeeds pcount --from job/run.json
	diff job/report.txt err
	succeeds pcount --from run.0.json run.1.json
	expect_equal "$(status_of page-faults)" incomplete
	expect_match 'missing ranks: 2'
	refused 'rank 1 is repeated' pcount --from run.*.json run.1.json
	as_rank 2 3 -e cs true
	refused 'run.0.json and run.2.json are mismatched' pcount --from run.*.json
}

test_each_ranks_unbalanced_region_keeps_its_note() {
	need_perf
	as_rank 0 2 -m -e task-clock marked empty r begin phase1
	as_rank 1 2 -m -e task-clock marked empty r begin phase2
	succeeds pcount --from run.0.json run.1.json
	expect_match "^note: unbalanced.*'phase1'"
	expect_match "^note: unbalanced.*'phase2'"
	expect_equal "$(grep -c '^note: the overhead' err)" 1
}

test_an_mpich_job_adds_up() {
	need mpiexec.hydra
	succeeds mpiexec.hydra -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -n 4 \
		pcount -e page-faults --json -o run.%r.json work pages 2000
	sum=0
	for rank in 0 1 2 3; do
		succeeds pcount --from run.$rank.json
		sum=$((sum + $(total page-faults)))
	done
	succeeds pcount --from run.*.json
	expect_equal "$(total page-faults) $(status_of page-faults)" "$sum exact"
	expect_between "$sum" 8000 10000
}

run_tests
