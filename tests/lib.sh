#!/bin/sh
# Sourced by every shell test. A file defines test_* functions and ends with run_tests.
# Each runs under set -e in an empty folder, with pcount and the workloads on PATH.
# If one fails, its files `trying` and `err` are shown.
# Only POSIX sh and awk may be assumed: the guest has busybox.

TOP=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=$(cd "$TOP" && cd "${BUILD:-build}" && pwd)
PATH=$BUILD:$BUILD/tests:$BUILD/tests/workloads:$BUILD/tests/clients:$PATH
export LC_ALL=C
unset PAPI_EVENTS PCOUNT_EVENTS PCOUNT_OUTPUT PCOUNT_GROUP_PATH OMP_NUM_THREADS NO_COLOR MAKEFLAGS
SKIPPED=77

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >&2
	exit $SKIPPED
}

# run COMMAND...: its streams go to the files out and err, and its exit status to $status.
run() {
	status=0
	"$@" >out 2>err || status=$?
}

# succeeds COMMAND...
succeeds() {
	run "$@"
	expect_status 0
}

# refused PATTERN COMMAND...: exits with 125 and a message that matches.
refused() {
	pattern=$1
	shift
	run "$@"
	expect_status 125
	expect_match "$pattern" err
}

expect_status() { [ "$status" -eq "$1" ] || fail "exit status $status, not $1"; }
expect_equal() { [ "$1" = "$2" ] || fail "got '$1', not '$2'"; }
expect_match() { grep -Eq -- "$1" "${2:-err}" || fail "no line of ${2:-err} matches: $1"; }
expect_no_match() { ! grep -Eq -- "$1" "${2:-err}" || fail "a line of ${2:-err} matches: $1"; }

# expect_between VALUE LOW HIGH
expect_between() {
	awk -v x="$1" -v low="$2" -v high="$3" \
		'BEGIN { exit !(x ~ /^-?[0-9.]+(e[-+]?[0-9]+)?$/ && x + 0 >= low + 0 && x + 0 <= high + 0) }' ||
		fail "'$1' is not between $2 and $3"
}

# field NAME N [FILE]: field N of the first row that NAME begins, in a text report.
field() { awk -v name="$1" -v n="$2" '$1 == name { print $n; exit }' "${3:-err}"; }
total() { field "$1" 2 "${2:-err}"; }
status_of() {
	awk -v name="$1" '$1 == name { print (NF > 3 && $4 != "user-only" ? $4 : "exact"); exit }' "${2:-err}"
}

# expect_whole_time EVENT [PERCENT]: it is exact, or before Linux 6.2 counted for 99.9% of the time.
# Those kernels start and stop a task's software and hardware events one after the other, so the
# clock group gains some microseconds each time, while the counters themselves never wait.
expect_whole_time() {
	if [ "$(status_of "$1")" != exact ]; then
		! linux_is_at_least 6.2 || fail "$1 is $(status_of "$1")"
		expect_between "$(field "$1" 5 | tr -d %)" "${2:-99.9}" 100
	fi
}

need() {
	for tool; do
		command -v "$tool" >/dev/null || skip "needs $tool"
	done
}

# These ask the kernel, not pcount, so that a fault in pcount cannot turn into a skip.
need_perf() { can-count user || skip "needs perf_event_open"; }
need_kernel_counting() { can-count kernel || skip "needs leave to count in the kernel"; }
need_cpu_counting() { can-count cpu || skip "needs leave to count whole CPUs"; }
need_breakpoints() { can-count breakpoint || skip "needs hardware breakpoints"; }
need_pmu() { can-count hardware || skip "needs a hardware PMU"; }
need_no_pmu() { [ "$(can-count hardware 2>&1)" = ENOENT ] || skip "needs a machine with no PMU"; }
need_root() { [ "$(id -u)" -eq 0 ] || skip "needs root"; }
need_cpus() { [ "$(nproc)" -ge "$1" ] || skip "needs $1 CPUs"; }
linux_is_at_least() {
	[ "$(printf '%s\n' "$1" "$(uname -r)" | sort -V | head -n 1)" = "$1" ]
}
need_paranoid() {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = "$1" ] || skip "needs paranoid level $1"
}
need_tracepoints() {
	need_kernel_counting
	with_tracefs test -r /sys/kernel/tracing/events/syscalls/sys_enter_write/id ||
		skip "needs tracefs"
}

is_sanitized() { grep -q __asan_init "$BUILD/pcount"; }
need_plain_build() { ! is_sanitized || skip "needs a build without sanitizers"; }

# with_tracefs COMMAND...: mounts it if need be, where only the command sees the mount.
with_tracefs() {
	if [ -d /sys/kernel/tracing/events ]; then
		"$@"
	else
		unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing && exec "$@"' sh "$@"
	fi
}

# unprivileged COMMAND...: as nobody if the tests run as root. That user may have no way to
# the build folder, so the programs that the words name are copied.
unprivileged() {
	mkdir -p bin
	for word; do
		case $(command -v -- "$word" 2>/dev/null) in
		"$BUILD"/*) cp "$(command -v "$word")" bin ;;
		esac
	done
	as-nobody env PATH="$PWD/bin:$PATH" "$@"
}

# on_terminal COLUMNS 'COMMAND': what it shows goes to the file out, without its colours.
on_terminal() {
	need script
	need_perf
	TERM=xterm script -qec "stty cols $1; $2" /dev/null </dev/null |
		sed 's/.\[[0-9]*[mK]//g; s/\r$//; s/.*\r//' >out
}

# wait_for COMMAND...: until it succeeds, for 20 seconds at most.
wait_for() {
	tries=0
	until "$@"; do
		[ $((tries += 1)) -lt 1000 ] || fail "gave up waiting for: $*"
		sleep 0.02
	done
}

# example PAGE NAME: the lines of the manual's example that a comment marks with that name.
example() {
	sed -n "/^\\... test: $2\$/,/^\\.EE/p" "$TOP/man/$1" |
		sed -e '/^\./d; s/\\-/-/g' -e "s/\\\\(aq/'/g" -e 's/\\e/\\/g'
}

run_test() {
	folder=$(mktemp -d)
	chmod 777 "$folder"
	(
		set -e
		cd "$folder"
		export XDG_CONFIG_HOME="$folder/config"
		"test_$1"
	) >"$folder.log" 2>&1
	case $? in
	0) echo "ok $1" ;;
	"$SKIPPED") echo "skip $1: $(tail -n 1 "$folder.log")" ;;
	*)
		echo "FAIL $1"
		head -n 60 "$folder.log" "$folder/trying" "$folder/err" 2>/dev/null | sed 's/^/    /'
		;;
	esac
	rm -rf "$folder" "$folder.log"
}

run_tests() {
	names=$(sed -n 's/^test_\([a-z0-9_]*\)() .*/\1/p' "$0" | grep -E -- "${ONLY:-.}")
	for name in $names; do
		run_test "$name"
	done
}
