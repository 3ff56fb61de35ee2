#!/bin/sh
# Runs that pcount 1.0.0 saved, in every mode, still print as that version printed them.
#
# The archive holds each run as NAME.json, and what 1.0.0 printed as printed/CASE/FORMAT. A case
# is one run, or one of those below. Hardware events were counted in tests/x86-guest.
. "$(dirname "$0")/../lib.sh"

arguments_of() {
	case $1 in
	job) echo rank-2.json rank-0.json rank-1.json ;;
	job-without-a-rank) echo rank-0.json rank-2.json ;;
	job-on-one-socket) echo socket-rank-0.json socket-rank-1.json ;;
	# A new comparison has other intervals, and runs of different commands are no longer merged.
	# So these cases print what 1.0.0 made of them and saved.
	*against-a-baseline | job-of-*) echo "printed/$1/json" ;;
	*) echo "$1.json" ;;
	esac
}

# The words of notes may change, so only their numbers are kept. Each rank's note on its overhead
# stays, where 1.0.0 kept the first.
without_wording() {
	awk '
		/^  "note_codes": /, /^  \]/ { next }
		/^  "on_cpus": / { next }
		/^verdict: / || (/the overhead of the markers/ && overheads++) { next }
		{ sub(/ +user-only$/, "") }
		/^  "notes": \[/ { in_notes = 1 }
		{ is_prose = in_notes || /^note: / }
		/\],?$/ { in_notes = 0 }
		is_prose { gsub(/[^0-9.~?]+/, " "); gsub(/\.( |$)/, " "); $1 = $1 }
		/./' "$1"
}

# prints_the_same FORMAT OPTION...: the options send the report to the file `out`.
prints_the_same() {
	format=$1 cases=0
	shift
	need xz
	[ -d printed ] || tar -xJf "$TOP/tests/saved/schema-1/runs.tar.xz"
	for folder in printed/*; do
		echo "${folder#*/} as $format" >trying
		# shellcheck disable=SC2046 # the arguments are plain words
		succeeds pcount --from $(arguments_of "${folder#*/}") "$@"
		without_wording "$folder/$format" >expected
		without_wording out | diff expected -
		cases=$((cases + 1))
	done
	expect_equal "$cases" 49
}

test_the_text_is_the_same_at_each_level() {
	for level in 0 1 2 3; do
		prints_the_same "stats-$level" -Stats "$level" -o -
	done
}

test_perfs_csv_is_the_same() { prints_the_same perf-csv -x, -o -; }
test_perfs_json_is_the_same() { prints_the_same perf-json -j -o -; }
test_the_json_is_the_same() { prints_the_same json --json -o -; }

# 1.0.0 had no key for this, and said it only in the target's words.
test_a_run_on_whole_cpus_is_known_as_one() {
	need xz
	tar -xJf "$TOP/tests/saved/schema-1/runs.tar.xz"
	succeeds pcount --from all-cpus.json --json
	expect_match '"on_cpus": true'
	succeeds pcount --from attached.json --json
	expect_no_match on_cpus
}

test_each_gives_a_page() {
	need xz
	tar -xJf "$TOP/tests/saved/schema-1/runs.tar.xz"
	for folder in printed/*; do
		# shellcheck disable=SC2046 # the arguments are plain words
		succeeds pcount --from $(arguments_of "${folder#*/}") --html - -o /dev/null
		expect_match '</html>' out
	done
}

# The second archive has profiles, sweeps and gates, and NAME.folded for each profile's stacks.
test_profiles_and_sweeps_open_whole() {
	need xz jq
	tar -xJf "$TOP/tests/saved/schema-1/profiles.tar.xz"
	for saved in *.json; do
		echo "$saved" >trying
		succeeds pcount --from "$saved" --json -o again --html page
		expect_match '</html>' page
		# shellcheck disable=SC2016 # for jq
		expect_equal "$(jq -c --slurpfile again again 'del(.profile) as $old |
			[$old | paths(scalars) | select(. as $at | ($old | getpath($at)) != ($again[0] | getpath($at)))][:3]' "$saved")" '[]'
		succeeds pcount --from again -Stats 3
		succeeds pcount --from "$saved" --markdown
		[ -e "${saved%json}folded" ] || continue
		for file in "$saved" again; do
			succeeds pcount --from "$file" --folded stacks
			sort stacks | diff "${saved%json}folded" -
		done
	done
	succeeds pcount --from profile-rank-0.json profile-rank-1.json
	expect_match '^ +hot '
	run pcount --from profile.json --fail-if 'time_s@hot > 1h'
	expect_match '^gate unjudged: .*estimate with no bound'
}

run_tests
