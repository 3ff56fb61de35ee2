#!/bin/sh
# Names and stacks. step-stacks unwinds a program at every instruction, so nothing is left to chance.
. "$(dirname "$0")/../lib.sh"

PATH=$BUILD/tests/drivers:$PATH
CC=${CC:-cc}

steps() {
	case $(uname -m) in x86_64 | aarch64) ;; *) skip "needs x86-64 or arm64" ;; esac
	can-trace || skip "needs ptrace"
	succeeds step-stacks "$@"
}

# compile FLAGS...: makes ./frames.
compile() {
	need "${CC%% *}"
	$CC -O2 -fomit-frame-pointer -o frames "$TOP/tests/workloads/frames.c" "$@" 2>err ||
		skip "cannot compile with $*"
}

need_glibc() {
	grep -q GLIBC_ "$BUILD/tests/workloads/frames" || skip "needs a libc with .eh_frame"
}

expect_every_kind() {
	# On arm64, the CFI of glibc's resolver for lazy binding is wrong at its last instruction.
	sed -i '/^no caller: .*(ld-linux-aarch64/d' out
	grep -v '^complete: _start;.*;main[; ]' out >err || true
	expect_no_match .
	expect_match ';main;every_kind;large;realigned;leaf \(frames\)$' out
	expect_match ';main;every_kind;.*;compare ' out
	expect_match ';main;every_kind;kill;[^;]*;handler;leaf ' out
	expect_match ';main;last ' out
	expect_no_match ';main;(large|realigned|leaf|compare|handler)|every_kind;(realigned|leaf|every_kind)' out
}

test_every_instruction_unwinds_to_the_start() {
	need_glibc
	steps frames
	expect_every_kind
	expect_match ';every_kind;qsort@plt \(frames\)' out
	expect_match ';every_kind;clock_gettime;.* \(\[vdso\]\)' out
}

test_static_and_fixed_programs() {
	need_glibc
	for flag in -static -no-pie; do
		compile $flag
		steps ./frames
		expect_every_kind
	done
}

test_hardened_programs() {
	need_glibc
	case $(uname -m) in
	x86_64) compile -fcf-protection -Wl,-z,ibtplt,-z,now ;;
	*) compile -mbranch-protection=standard ;;
	esac
	steps ./frames
	expect_every_kind
	expect_match ';every_kind;qsort@plt ' out
}

test_a_short_copy_of_the_stack_says_so() {
	need_glibc
	steps -s 8192 frames
	expect_match '^too deep: (every_kind;)?large;realigned;leaf ' out
	expect_no_match '^complete: .*realigned|^no caller: .*realigned' out
}

test_code_without_cfi_follows_frame_pointers() {
	need_glibc
	compile -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer
	steps ./frames
	expect_match '^complete: _start;.*;main;every_kind;large;realigned;leaf ' out
}

test_generated_code_is_named_by_its_perf_map() {
	need_glibc
	steps frames jit
	expect_match '^complete: .*;main;through_generated_code;JS:\*hot app.js:1;leaf ' out
	expect_no_match replaced out
}

test_a_deleted_program_keeps_its_names() {
	need_glibc
	cp "$BUILD/tests/workloads/frames" .
	steps ./frames unlink
	expect_every_kind
}

test_a_program_in_another_mount_namespace() {
	need_glibc
	unshare -m true 2>err || skip "needs mount namespaces"
	mkdir private
	# shellcheck disable=SC2016 # the inner shell expands it
	steps unshare -m sh -c 'mount -t tmpfs none private && cp "$1" private && exec private/frames' \
		sh "$BUILD/tests/workloads/frames"
	expect_every_kind
}

test_code_with_no_symbol_is_not_the_symbol_before_it() {
	need_glibc
	need nm objcopy
	compile
	start=$(nm frames | sed -n 's/^0*\(.*\) t large$/\1/p')
	objcopy --strip-symbol=large frames
	steps ./frames
	expect_match ";main;every_kind;frames\\+0x$start;realigned;leaf " out
}

test_a_debug_file_is_used_only_if_it_is_of_the_same_build() {
	need_glibc
	need objcopy
	mkdir .debug
	for id in none sha1; do
		compile -Wl,--build-id=$id -O1
		objcopy --only-keep-debug frames other.debug
		compile -Wl,--build-id=$id
		objcopy --only-keep-debug frames .debug/frames.debug
		objcopy --strip-all --add-gnu-debuglink=.debug/frames.debug frames
		steps ./frames
		expect_every_kind
		mv other.debug .debug/frames.debug
		steps ./frames
		expect_no_match 'every_kind|^no caller' out
	done
}

test_a_debug_file_is_found_by_build_id() {
	need_glibc
	need objcopy
	unshare -m test -d /usr/lib/debug 2>err || skip "needs mount namespaces and /usr/lib/debug"
	compile -Wl,--build-id=0xabcdef0123456789
	mkdir -p debug/.build-id/ab
	objcopy --only-keep-debug frames debug/.build-id/ab/cdef0123456789.debug
	objcopy --strip-all frames
	steps unshare -m sh -c 'mount --bind debug /usr/lib/debug && exec ./frames'
	expect_every_kind
}

test_function_takes_names_from_a_debug_file() {
	need_perf
	need objcopy
	can-trace || skip "needs ptrace"
	compile
	objcopy --only-keep-debug frames frames.debug
	objcopy --strip-all --add-gnu-debuglink=frames.debug frames
	succeeds pcount -e task-clock --function leaf ./frames
	expect_equal "$(field leaf 2)" 2
}

test_a_damaged_file_costs_only_its_names() {
	need_glibc
	cp "$BUILD/tests/workloads/frames" .
	# This puts the section headers far past the end.
	printf '\177' | dd of=frames bs=1 seek=45 conv=notrunc 2>err
	steps ./frames
	expect_match '^complete: (.*;)?(frames\+0x[0-9a-f]+;){4}frames\+0x[0-9a-f]+ ' out
	expect_no_match every_kind out
}

test_a_library_that_is_opened_later_and_a_thread() {
	need_perf
	need_glibc
	need "${CC%% *}"
	cat >plugin.c <<-'EOF'
		#include <time.h>
		void *spin(void *unused)
		{
			while (clock() < CLOCKS_PER_SEC / 10)
				for (volatile int i = 0; i < 100000; i++);
			return unused;
		}
	EOF
	cat >host.c <<-'EOF'
		#include <dlfcn.h>
		#include <pthread.h>
		int main(void)
		{
			pthread_t thread;
			pthread_create(&thread, 0, dlsym(dlopen("./plugin.so", RTLD_NOW), "spin"), 0);
			return pthread_join(thread, 0);
		}
	EOF
	$CC -O2 -shared -fPIC -o plugin.so plugin.c
	$CC -o host host.c -pthread -ldl
	succeeds pcount --profile -e task-clock --folded folded ./host
	expect_match '^ +spin +plugin.so '
	expect_match '^[^[].*;spin [0-9]' folded
	expect_no_match 'truncated.*spin' folded
}

test_a_stripped_go_program() {
	need go
	cat >app.go <<-'EOF'
		package main
		import ("runtime"; "syscall")
		func init() { runtime.LockOSThread() }
		//go:noinline
		func leaf(n int) int { return n * 3 }
		//go:noinline
		func outer(n int) int { return leaf(n) + leaf(n+1) }
		func main() {
			id := syscall.Getpid()
			syscall.Tgkill(id, id, syscall.SIGUSR2)
			outer(id)
			syscall.Tgkill(id, id, syscall.SIGUSR2)
		}
	EOF
	GOCACHE=$PWD/cache go build -ldflags=-s -o app app.go
	GODEBUG=asyncpreemptoff=1 steps ./app
	expect_match '^complete: runtime.goexit;runtime.main;main.main;main.outer;main.leaf ' out
	expect_no_match 'main.main;main.leaf|runtime.main;main.outer' out
}

# agrees_with_cxxfilt LIBRARY: on 99% of its C++ symbols, once template arguments are removed.
agrees_with_cxxfilt() {
	need nm c++filt
	[ -f "$1" ] || skip "needs ${1##*/}"
	nm -D --defined-only "$1" | awk '$3 ~ /^_Z/ { sub(/@.*/, "", $3); print $3 }' >symbols
	short-names <symbols >ours
	c++filt -p <symbols | awk '{
		getline ours <"ours"
		same += without_arguments($0) == without_arguments(ours) && ours !~ /[^r<]<[^<=]/
	}
	function without_arguments(name) {
		gsub(/operator<</, "operator{{", name); gsub(/operator</, "operator{", name)
		gsub(/operator>>/, "operator}}", name); gsub(/operator>/, "operator}", name)
		while (gsub(/ ?<[^<>]*>/, "", name)) continue
		return name
	}
	END { print (NR > 1000 ? 100 * same / NR : 0) }' >share
	expect_between "$(cat share)" 99 100
}

test_short_names_of_libstdcxx() {
	need "${CC%% *}"
	agrees_with_cxxfilt "$($CC -print-file-name=libstdc++.so.6)"
}

test_short_names_of_llvm() {
	set -- /usr/lib/*/libLLVM*.so* /usr/lib64/libLLVM*.so*
	agrees_with_cxxfilt "$1"
}

run_tests
