#!/bin/sh
# shellcheck disable=SC2016 # scripts for inner shells, and assembly
# With --instrument the counts are exact, and the command behaves as in a plain run.
. "$(dirname "$0")/../lib.sh"

PROGRAMS=$BUILD/tests/translated
PATH=$PROGRAMS:$BUILD/tests/drivers:$PATH
STEPPED=instructions,conditional-branches,unconditional-branches,loads,stores,system-calls
STEPPED=$STEPPED,fp-instructions,flops

need_x86() { [ "$(uname -m)" = x86_64 ] || skip "needs x86-64"; }
need_feature() { grep -qw "$1" /proc/cpuinfo || skip "needs a CPU with $1"; }

# build NAME SOURCE OPTION...: a program of tests/translated, unless it is up to date.
build() {
	need_x86
	program=$PROGRAMS/$1 source=$TOP/tests/translated/$2.c
	shift 2
	[ ! -x "$program" ] || [ -n "$(find "${source%/*}" -newer "$program")" ] || return 0
	mkdir -p "$PROGRAMS"
	${CC:-cc} -D_GNU_SOURCE -O2 -g -o "$program" "$source" "$@"
}
build_bare() { build "${1:-bare}" bare -nostdlib -static -fno-pie -ffreestanding -fno-stack-protector ${2:+"$2"}; }
build_process() { build process process -pthread -lm; }
build_code() { build code code -pthread -ldl; }

# assemble NAME: a program with no libc, from the standard input.
assemble() {
	need_x86
	{ echo '.globl _start; _start:' && cat; } | ${CC:-cc} -nostdlib -static -o "$1" -x assembler -
}

# instrumented EVENTS COMMAND...: like run, and leaves lines "EVENT COUNT" in the file `counts`.
instrumented() {
	need_x86
	events=$1
	shift
	run timeout -s KILL 60 pcount "--instrument${level:+=$level}" -e "$events" -o report "$@"
	for event in $(echo "$events" | tr , ' '); do
		echo "$event $(total "$event" report)"
	done >counts
	expect_no_match ' [^0-9]*$' counts
}

expect_same_file() { cmp -s "$1" "$2" || fail "$(diff "$1" "$2" | head -n 30)"; }

# as_usual COMMAND...: it has the output and the status of a plain run, and all of it is counted.
as_usual() {
	echo "$*" >trying
	run "$@"
	mv out plain
	plain_status=$status
	instrumented "$STEPPED" "$@"
	expect_same_file plain out
	expect_status "$plain_status"
	expect_no_match incomplete report
}

# scenes PROGRAM SCENE...: each succeeds as usual.
scenes() {
	program=$1
	shift
	for scene; do
		as_usual env -i A=1 'B=two words' "$PROGRAMS/$program" "$scene"
		expect_status 0
	done
}

# as_stepped SCENE STATUS: of the program `bare`.
as_stepped() {
	build_bare
	can-trace || skip "needs ptrace"
	run single-step stepped bare "$1"
	expect_status "$2"
	as_usual bare "$1"
	expect_status "$2"
	expect_same_file stepped counts
}

# expect_each_round 'INSTRUCTIONS' EVENT=COUNT...: in a loop; rsi and rdi point to memory.
expect_each_round() {
	echo "$1" >trying
	assemble loop <<-END
		mov \$1000, %ebx; lea -4096(%rsp), %rsi; and \$-64, %rsi
		1: mov %rsi, %rdi; $1; dec %ebx; jnz 1b
		mov \$60, %eax; xor %edi, %edi; syscall
	END
	shift
	printf '%s\n' "$@" | awk -F= '{ print $1, 1000 * $2 }' >expected
	instrumented "$(cut -d' ' -f1 expected | paste -sd,)" ./loop
	expect_status 0
	expect_same_file expected counts
}

test_the_decoder_agrees_with_objdump() {
	need_x86
	need objdump python3 ldd
	"$TOP/tests/check-decoder" --opcodes "$(ldd /bin/sh | awk '/libc\.so/ { print $3 }')"
}

test_a_known_loop_has_its_counts_by_stepping_and_by_translation() {
	assemble loop <<-'END'
		mov $100, %ebx
		1: call 2f; dec %ebx; jnz 1b
		mov $60, %eax; xor %edi, %edi; syscall
		2: mulpd %xmm0, %xmm0; incq -8(%rsp); ret
	END
	printf '%s\n' 'instructions 604' 'conditional-branches 100' 'unconditional-branches 200' \
		'loads 200' 'stores 200' 'system-calls 1' 'fp-instructions 100' 'flops 200' >expected
	as_usual ./loop
	expect_same_file expected counts
	can-trace || skip "needs ptrace"
	single-step stepped ./loop
	expect_same_file expected stepped
}

test_branches_count_as_stepped() { as_stepped branches 0; }
test_signals_count_as_stepped() { as_stepped signals 140; }
test_faults_in_a_block_count_as_stepped() { as_stepped faults 0; }
test_faulting_branches_count_as_stepped() { as_stepped faulting-branches 0; }
test_retried_instructions_count_as_stepped() { as_stepped retries 0; }
test_restarted_system_calls_count_as_stepped() { as_stepped restart 0; }
test_threads_count_as_stepped() { as_stepped threads 0; }
test_children_and_exec_count_as_stepped() { as_stepped children 0; }
test_patched_code_counts_as_stepped() { as_stepped patches 0; }
test_a_crash_counts_as_stepped() { as_stepped crash 139; }
test_a_killed_command_counts_as_stepped() { as_stepped killed 137; }

# Stepping is too slow for many rounds, but each round adds the same.
test_timer_signals_count_as_stepped() {
	build_bare
	can-trace || skip "needs ptrace"
	single-step one bare timer 0000001 >out
	single-step two bare timer 0000002 >out
	paste one two | awk '{ printf "%s %.0f\n", $1, $2 + ($4 - $2) * 399999 }' >stepped
	for _ in 1 2 3; do
		as_usual bare timer 0400000
		expect_same_file stepped counts
	done
}

test_writable_code_counts_as_stepped() {
	build_bare writable -Wl,--omagic
	can-trace || skip "needs ptrace"
	for scene in branches signals faults retries restart threads patches; do
		run single-step stepped writable $scene
		as_usual writable $scene
		expect_same_file stepped counts
		for option in --profile --function=mix,show_fault; do
			instrumented "$STEPPED" $option writable $scene
			expect_same_file stepped counts
		done
	done
	build_bare
	as_usual bare timer 0100000
	mv counts expected
	as_usual writable timer 0100000
	expect_same_file expected counts
}

test_profiles_and_functions_change_no_count_and_no_result() {
	build_bare
	for scene in signals faults faulting-branches restart threads children patches 'timer 0100000'; do
		# shellcheck disable=SC2086 # plain words
		set -- bare $scene
		as_usual "$@"
		mv counts expected
		for option in --profile --function=mix,show_fault,count_alarm; do
			instrumented "$STEPPED" $option "$@"
			expect_same_file plain out
			expect_same_file expected counts
		done
	done
}

test_memory_references_are_counted_as_hardware_does() {
	expect_each_round 'movups (%rsi), %xmm0; add (%rsi), %eax; cmp %eax, (%rsi)' loads=3 stores=0
	expect_each_round 'add %eax, (%rsi); lock xadd %eax, (%rsi); setc (%rsi)' loads=2 stores=3
	expect_each_round 'push (%rsi); pop %rax; pushf; popf' loads=3 stores=2 memory-references=5
	expect_each_round 'lea (%rsi), %rax; nopl (%rsi); prefetcht0 (%rsi)' loads=0 stores=0
	expect_each_round 'mov $100, %ecx; rep stosb' loads=0 stores=1
}

test_a_long_block_of_the_heaviest_instructions_is_exact() {
	expect_each_round 'mov %rsp, %rdx; mov %rsp, %rbp; jmp 2f
		2: .rept 200; enter $0, $31; .endr; mov %rdx, %rsp' loads=6000 stores=6400 fp-instructions=0
}

test_x87_and_sse_flops_are_exact() {
	expect_each_round 'fld1; fadd %st(0); fmull (%rsi); fsqrt; fstp %st(0)' flops-x87=3 flops=3
	expect_each_round 'addss %xmm0, %xmm0; mulps %xmm0, %xmm0; sqrtps (%rsi), %xmm0
		maxsd %xmm1, %xmm1; minsd %xmm1, %xmm1; subpd %xmm1, %xmm1; dppd $0, %xmm1, %xmm1
		xorps %xmm2, %xmm2; comisd %xmm2, %xmm2; cvtsi2sd %eax, %xmm2' \
		flops-sp-scalar=1 flops-sp-128=8 flops-dp-scalar=2 flops-dp-128=6 flops-sp=9 flops-dp=8 \
		fp-instructions=7 vector-flops=14 PAPI_DP_OPS=8
}

test_avx_flops_are_exact() {
	need_feature fma
	expect_each_round 'vaddps %ymm0, %ymm0, %ymm0; vfmadd231ps (%rsi), %ymm0, %ymm0
		vfmadd231pd %ymm1, %ymm1, %ymm1; vfnmsub132sd %xmm1, %xmm1, %xmm1' \
		flops-sp-256=24 flops-dp-256=8 flops-dp-scalar=2 flops=34 loads=1
}

test_avx512_flops_are_exact() {
	need_feature avx512vl
	expect_each_round 'vfmadd213ps %zmm0, %zmm0, %zmm0{%k1}; vaddpd {rz-sae}, %zmm1, %zmm1, %zmm1
		vmulpd (%rsi){1to4}, %ymm17, %ymm17; vpscatterdd %zmm0, (%rsi,%zmm2){%k1}' \
		flops-sp-512=32 flops-dp-512=8 flops-dp-256=4 flops=44 loads=1 stores=1
}

test_half_precision_flops_are_exact() {
	need_feature avx512_fp16
	expect_each_round 'vaddsh %xmm0, %xmm0, %xmm0; vmulph %xmm0, %xmm0, %xmm0
		vsubph %ymm0, %ymm0, %ymm0; vfmadd231ph %zmm0, %zmm0, %zmm0' \
		flops-hp-scalar=1 flops-hp-128=8 flops-hp-256=16 flops-hp-512=64
}

test_a_process_looks_as_usual() {
	build_process
	scenes process identity memory
}

test_descriptors_look_as_usual() {
	build_process
	scenes process open-descriptors descriptors
}

test_every_kind_of_exec_works() {
	build_process
	scenes process execution
}

test_static_and_fixed_address_programs_work() {
	build static process -static -pthread -lm
	build static-pie process -static-pie -pthread -lm
	build fixed process -no-pie -pthread -lm
	for name in static static-pie fixed; do
		scenes $name identity memory jumps
	done
}

test_the_loader_can_be_the_command() {
	build_process
	as_usual /lib64/ld-linux-x86-64.so.2 "$PROGRAMS/process" jumps
}

test_scripts_work() {
	need_x86
	printf '#!/bin/sh -e\necho "$0" "$@"; cat /proc/$$/comm /proc/$$/cmdline; exit 3\n' >inner
	printf '#! ./inner  two words \n' >outer
	printf '#!/no/such/shell\n' >orphan
	printf 'echo no first line\n' >headless
	chmod +x inner outer orphan headless
	as_usual ./outer a 'b c'
	expect_status 3
	as_usual ./headless
	as_usual sh -c './orphan 2>&1; echo $?; ./headless; ./outer | wc'
	run pcount --instrument no-such-command
	expect_status 127
}

test_longjmp_and_coroutines_work() {
	build_process
	scenes process jumps
}

test_a_stack_overflow_can_be_caught() {
	build_process
	scenes process overflow
}

test_signals_leave_threads_as_they_were() {
	build_process
	scenes process interruptions cancellation
}

test_queued_signals_keep_their_order() {
	build_process
	scenes process queued-signals
}

test_bad_addresses_are_refused_as_usual() {
	build_process
	scenes process bad-addresses
}

test_resource_limits_do_not_stop_the_translator() {
	build_process
	for limit in '-n 20' '-f 1000' '-v 500000' '-s 256' '-s hard'; do
		as_usual sh -c "ulimit $limit; process jumps; process cancellation"
	done
}

test_threads_can_fork() {
	build_process
	scenes process forking-threads
}

test_exceptions_work() {
	need_x86
	need c++
	c++ -O2 -o throws -x c++ - <<-'END'
		extern "C" int printf(const char *, ...);
		static int undone;
		struct Guard { ~Guard() { undone++; } };
		__attribute__((noinline)) void dive(int n) { Guard guard; if (!n) throw undone; dive(n - 1); }
		int main() { for (int i = 0; i < 50; i++) try { dive(i); } catch (int n) { printf("%d\n", n); } }
	END
	as_usual ./throws
	expect_status 0
}

test_unloaded_libraries_are_forgotten() {
	build_code
	echo 'int answer(void) { return 1; }' | ${CC:-cc} -shared -fPIC -o first.so -x c -
	echo 'int answer(void) { return 2; }' | ${CC:-cc} -shared -fPIC -o second.so -x c -
	scenes code libraries
}

test_code_can_be_patched_in_place() {
	build_code
	scenes code in-place own-text by-system-call other-thread after-fork
}

test_an_instruction_can_patch_the_next() {
	build_code
	scenes code next-instruction next-instruction-indirectly
}

test_code_can_be_written_through_proc_mem() {
	build_code
	scenes code through-proc-mem
}

test_code_follows_the_file_that_it_is_mapped_from() {
	build_code
	scenes code written-file reopened-file private-and-shared
}

test_a_vfork_child_that_is_killed_in_the_translator_does_not_hang_its_parent() {
	build_code
	refused 'child of vfork was killed' timeout -s KILL 60 pcount --instrument code killed-vfork-child
}

test_code_can_be_written_through_a_second_mapping() {
	build_code
	scenes code second-mapping end-of-file
}

test_code_follows_its_mappings() {
	build_code
	scenes code protection-flips remapping page-ends
}

test_a_full_cache_is_emptied_under_running_threads() {
	build_code
	scenes code overflow
}

test_code_and_data_can_be_far_apart() {
	build_code
	scenes code far-apart
}

test_an_unknown_instruction_is_an_error_if_it_runs() {
	build_code
	scenes code unknown-unreached
	refused 'd5 10 8b c0' pcount --instrument -e instructions code unknown
	expect_match 'code.*0x[0-9a-f]+|0x[0-9a-f]+.*code'
	expect_no_match '^instructions +[0-9]+ +[0-9.]+$'
	expect_equal "$(cat out)" before
}

test_a_32_bit_child_runs_uncounted() {
	need_x86
	need as ld
	echo '.globl _start; _start: mov $1, %eax; mov $7, %ebx; int $0x80' | as --32 -o old.o
	ld -m elf_i386 -o old old.o
	run ./old
	[ "$status" -eq 7 ] || skip "needs a kernel that runs 32-bit programs"
	instrumented instructions sh -c './old; echo $?'
	expect_equal "$(cat out)" 7
	expect_equal "$(status_of instructions report)" incomplete
	expect_match 'old' report
}

test_a_setuid_child_runs_uncounted() {
	need_x86
	need_root
	cp "$(command -v id)" other-id
	chown 65534 other-id
	chmod u+s other-id
	[ "$(./other-id -u)" = 65534 ] || skip "needs a folder where setuid works"
	instrumented instructions sh -c './other-id -u; true'
	expect_equal "$(cat out)" 65534
	expect_equal "$(status_of instructions report)" incomplete
}

test_no_privilege_and_no_perf_event_open_are_needed() {
	build_bare
	instrumented instructions bare children
	unprivileged launch seccomp 1 pcount --instrument -e instructions bare children >out 2>err
	expect_equal "instructions $(total instructions)" "$(cat counts)"
}

test_a_child_that_drops_its_privileges_is_counted() {
	need_x86
	need_root
	cp "$BUILD/tests/workloads/work" .
	instrumented instructions as-nobody ./work loop 50000000
	expect_status 0
	expect_between "$(total instructions report)" 100000000 102000000
	expect_no_match incomplete report
}

test_dead_threads_take_no_memory() {
	build_process
	instrumented instructions process dead-threads
	expect_status 0
	expect_between "$(awk 'NR == 1 { first = $1 } END { print $1 - first }' out)" 0 1000
}

# A process locks one byte of the shared file for each slot of counters that it holds.
test_children_leave_no_slots_taken() {
	build_process
	instrumented instructions process threads-and-children
	expect_between "$(awk 'NR == 1 { id = $1 } $5 == id { n += $8 - $7 + 1 } END { print n }' out)" 1 3
}

test_the_same_work_gives_the_same_count() {
	build_process
	setarch -R true || skip "needs leave to fix the address layout"
	for name in first second; do
		instrumented "$STEPPED" process addresses
		cat out counts >$name
	done
	expect_same_file first second
}

test_a_level_shows_exactly_its_features() {
	build_process
	scenes process features
	for shown in 'v2 sse4_2 1 0 0 0' 'v3 avx2 1 1 0 0' 'v4 avx512vl 1 1 1 0'; do
		# shellcheck disable=SC2086 # plain words
		set -- $shown
		grep -qw "$2" /proc/cpuinfo || continue
		level=x86-64-$1
		shift 2
		instrumented instructions sh -c 'process features'
		expect_equal "$(xargs <out)" "$* 16777216"
		scenes process interruptions
	done
}

run_tests
