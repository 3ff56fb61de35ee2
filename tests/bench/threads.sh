#!/bin/sh
# What counting costs when there are many threads, or many CPUs.
. "$(dirname "$0")/lib.sh"
need perf
need_perf

# beside_perf ROUNDS PARKED SHORT: a spinning neighbour keeps the machine busy.
beside_perf() {
	threads="work park $2 threads $3"
	work spin 1000000 &
	race "$1" "perf stat $threads" "pcount $threads" >raced
	kill $!
	target "$2 parked and $3 short threads: time over perf stat's" \
		"$(calc "$(cell 2 1) / $(cell 1 1)")" '<=' 1.1
}

# share_of_core OPTION...: pcount's own CPU time after the first second, in percent.
share_of_core() {
	pcount -i -sample 0 -D 1s --for 1500ms -o outer -e task-clock pcount -o report "$@"
	calc "$(total task-clock outer) / 1.5e7"
}

has_threads() { [ "$(awk '/^Threads/ { print $2 }' "/proc/$1/status")" -gt "$2" ]; }

# own_cpu PARKED ATTACHED
own_cpu() {
	target "$1 parked threads: pcount's share of a core" \
		"$(share_of_core work park "$1" sleep 2500)" '<=' 3 %
	work park "$2" sleep 1000000 &
	wait_for has_threads $! "$2"
	target "-p on $2 threads: pcount's share of a core" "$(share_of_core -p $! --for 2600ms)" '<=' 3 %
	kill $!
}

# pinned THREADS...: the instructions of pcount and the command, on 32 modelled CPUs. A CPU there
# also counts what the others run meanwhile, so the threads take turns and the least of three is used.
pinned() {
	(cd "$TOP" && tests/x86-guest icelakex true) || skip "needs tests/x86-guest --setup"
	(cd "$TOP" && tests/x86-guest --smp 32 --timeout 300 icelakex "PATH=$PATH; ulimit -n 524288
		touch -c /etc/ld.so.cache /lib64/ld-linux* /lib/*/libc.so.6 \$(which pcount work pin-floor)
		least() {
			for _ in 1 2 3; do pcount -x, -o - -e instructions \"\$@\"; done | sort -n | sed 's/,.*//; q'
		}
		for threads in $*; do
			for pin in '' 0 0,1 0-31; do
				echo \$(least pcount -o /dev/null \${pin:+-C \$pin} work threads \$threads) \$threads \$pin
			done
			echo \$(least pin-floor 32 work threads \$threads) \$threads floor
		done") >pinned
	while read -r instructions threads pin; do
		case $pin in
		'') plain=$instructions && continue ;;
		floor)
			figure "-C 0-31, $threads threads: its system calls alone, over a plain run" \
				"$(calc "$instructions / $plain")"
			continue
			;;
		0) bound=1.15 ;;
		*) bound=2.5 ;;
		esac
		target "-C $pin, $threads threads, 32 CPUs: instructions over a plain run's" \
			"$(calc "$instructions / $plain")" '<=' "$bound"
	done <pinned
}

# Ten times the size, or as near to that as the machine's limits allow.
most_threads=$(calc "int($(cat /proc/sys/kernel/pid_max) * 0.75)")
most_attached=$(($(sh -c 'ulimit -Hn') / 6 - 100))
beside_perf 3 5000 20000
beside_perf 1 $((most_threads < 50000 ? most_threads : 50000)) 20000
own_cpu 5000 1000
own_cpu $((most_threads < 50000 ? most_threads : 50000)) $((most_attached < 10000 ? most_attached : 10000))
pinned 64 640
