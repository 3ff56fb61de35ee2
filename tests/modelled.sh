#!/bin/sh
# Sourced after lib.sh by the tests in the x86 guest. x86/README.md has the model's rates.

# The most that a short command's exec, start and exit take, in instructions.
export STARTUP=1500000

[ -d /sys/devices/cpu_core ] && CORE_PMU=/sys/devices/cpu_core || CORE_PMU=/sys/devices/cpu
export CORE_PMU

# Tests start on the first CPU, which in a hybrid model is a performance core.
taskset -pc 0 $$ >/dev/null

# Idle time is skipped, so a wait for one of the host's files can pass for seconds. Touching a file
# copies it into the guest's memory, and a first run remembers which files are not there.
if mkdir /run/copied 2>/dev/null; then
	# shellcheck disable=SC2046 # a list of files
	touch -c /etc/ld.so.cache /lib64/ld-linux* /lib/x86_64-linux-gnu/lib[cm].so.6 \
		$(which pcount work marked direct as-nobody awk cat cp env grep mkdir rm sed sh taskset)
	pcount -o /dev/null work
fi

# set_for_test FILE VALUE: a setting of the guest's kernel, which is put back when the test ends.
set_for_test() {
	undo="echo $(cat "$1") >$1; ${undo-}"
	trap 'eval "$undo"' EXIT
	echo "$2" >"$1"
}

# on_all_cpus COMMAND...
on_all_cpus() { taskset -c "$(cat /sys/devices/system/cpu/online)" "$@"; }

# expect_near VALUE TRUTH [PERCENT]: TRUTH is an expression of awk's, and PERCENT is 1.
expect_near() {
	awk -v x="$1" -v margin="${3:-1}" "BEGIN { off = 100 * (x / ($2) - 1)
		exit !(x ~ /^[0-9.]+\$/ && off <= margin && -off <= margin) }" ||
		fail "'$1' is not within ${3:-1}% of $2"
}

# expect_count EVENT STATUS TRUTH [PERCENT]: of the total in the text report.
expect_count() {
	expect_equal "$1 $(status_of "$1")" "$1 $2"
	expect_near "$(total "$1")" "$3" "${4-}"
}

# raw_events N: the codes r101, r102 and so on, at most 9.
raw_events() { seq -s, -f 'r10%.0f' "$1"; }

# raw_rate EVENT: its count per instruction, for such a code.
raw_rate() { echo "(1 + 7 * ${1#r10} % 61) / 4096"; }

# expect_raw_counts N STATUS INSTRUCTIONS [PERCENT]: of raw_events N.
expect_raw_counts() {
	for n in $(seq "$1"); do
		expect_count "r10$n" "$2" "$3 * $(raw_rate "r10$n")" "${4-}"
	done
}
