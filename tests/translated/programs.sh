#!/bin/sh
# shellcheck disable=SC2016 # programs in other languages
# Sourced after lib.sh by tests/check-programs and tests/bench/instrument.sh: real programs with
# steady output. Each is a function that makes its input in the current folder, then calls
# `measure COMMAND...`. The caller defines that, and `have TOOL...`, which reports a missing tool.

export PERL_HASH_SEED=1 PYTHONHASHSEED=1

# About 4 MB.
make_text() {
	[ -f text ] || awk 'BEGIN {
		for (i = 1; i <= 900000; i++) {
			seed = (seed * 1103 + 12345) % 1000003
			printf "%s%x%s", substr("the quick brown", 1 + seed % 7, seed % 4), seed % (1 + i % 999), i % 9 ? " " : "\n"
		} }' >text
}

# cc1's input: a preprocessed file of pcount's own.
make_source() {
	[ -f source.i ] || gcc -E -D_GNU_SOURCE -I"$TOP/src" "$TOP/src/translate/decode/decode.c" >source.i
}

# It has no fused multiply-adds, which some versions of valgrind emulate very slowly.
program_matrix() {
	have gcc || return 0
	gcc -O3 -mavx2 -o matrix -x c - <<-'END'
		int printf(const char *, ...);
		enum { N = 400 };
		static double a[N][N], b[N][N], c[N][N];
		int main(void) {
			for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) a[i][j] = i % 7, b[i][j] = j % 5;
			for (int round = 0; round < 30; round++)
				for (int i = 0; i < N; i++) for (int k = 0; k < N; k++) for (int j = 0; j < N; j++)
					c[i][j] += a[i][k] * b[k][j];
			printf("%f\n", c[N - 1][N - 1]);
		}
	END
	measure ./matrix
}

program_gzip() { have gzip && make_text && measure gzip -9 -c text; }
program_xz() { have xz && make_text && measure xz -T1 -3 -c text; }
program_bzip2() { have bzip2 && make_text && measure bzip2 -c text; }
program_zstd() { have zstd && make_text && measure zstd -T2 -B500K -12 -c text; }
program_sort() { make_text && measure sort --parallel=1 -k2 text text text; }
program_grep() { make_text && measure grep -cE '(e.*[0-9]){2}.*(a|b)+' text; }
program_sed() { make_text && measure sed -E 's/([a-f]+)([0-9])/\2\1/' text; }
program_tar() { have tar gzip && measure sh -c 'tar -C "$1" -cz man | tar -tz | sort' sh "$TOP"; }
program_openssl() { have openssl && make_text && measure openssl enc -aes-128-ctr -K 00 -iv 00 -in text; }
program_objdump() { have objdump && measure objdump -d /bin/sh; }

program_perl() {
	have perl || return 0
	echo 'for $r (1 .. 12) { %h = (); $h{"k" . $_ * 7 % 50021} += $_ for 1 .. 200000 } print scalar(%h)' >hash.pl
	measure perl hash.pl
}

program_python() {
	have /usr/bin/python3 || return 0
	cat >work.py <<-'END'
		import json
		def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
		rows = [{"id": i, "name": str(i), "tags": [i, i / 2]} for i in range(20000)]
		print(fib(31), sum(len(json.loads(json.dumps(rows))) for _ in range(6)))
	END
	measure /usr/bin/python3 work.py
}

program_sqlite() {
	have sqlite3 || return 0
	cat >work.sql <<-'END'
		create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)
			select i, i * 7919 % 100003 as k, printf('%x', i) as name from n;
		create index by_k on t(k); create index by_name on t(name);
		select count(*), sum(a.i) from t a join t b on a.k = b.k where b.i < 30000;
	END
	measure sqlite3 -init work.sql :memory: .quit
}

program_cc1() {
	have gcc && make_source && measure "$(gcc -print-prog-name=cc1)" -quiet -O2 -o - source.i
}

program_awk() {
	make_text
	echo '{ for (i = 1; i <= NF; i++) if (!seen[$i]++) n += length($i) } END { print n }' >words.awk
	measure awk -f words.awk text text text text
}

program_lua() {
	have lua || return 0
	cat >trees.lua <<-'END'
		local function tree(d) return d == 0 and {} or {tree(d - 1), tree(d - 1)} end
		local function size(t) return t[1] and 1 + size(t[1]) + size(t[2]) or 1 end
		local n = 0
		for _ = 1, 60 do n = n + size(tree(14)) end
		print(n)
	END
	measure lua trees.lua
}

program_jq() {
	have jq || return 0
	echo '[range(100000) | {k: (. % 97 | tostring), v: .}] | group_by(.k) | map(map(.v) | add) | max' >sum.jq
	measure jq -n -f sum.jq
}

program_bc() { have bc && echo 'scale = 1500; 4 * a(1)' >pi.bc && measure bc -l pi.bc; }
program_tcl() { have tclsh && echo 'for {set i 0} {$i < 200000} {incr i} {incr s $i}; puts $s' >sum.tcl && measure tclsh sum.tcl; }
program_bash() { have bash && measure bash -c 'trap "echo got" USR1; for i in {1..20}; do kill -USR1 $$; echo $(echo $i | cat); done'; }

program_parallel_build() {
	have make gcc clang++ || return 0
	make_source
	printf '#include <map>\nint main() { std::map<int, int> m{{1, 2}}; return m[1] - 2; }\n' >map.cc
	printf 'all: a.o map\n\t./map\n\tcksum $^\na.o:; gcc -O2 -c -o $@ source.i\nmap:; clang++ -O1 -o $@ map.cc\n' >Makefile
	measure make -sB -j2
}

program_git() {
	have git || return 0
	measure env GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' sh -ec '
		rm -rf repository; git init -q repository; cd repository; cp -R "$1/man" .; git add .
		git -c user.name=a -c user.email=a@example.org commit -qm first
		git gc -q; git grep -c counter; git log --stat' sh "$TOP"
}

program_fortran() {
	have gfortran || return 0
	gfortran -O2 -fopenmp -ffree-form -o fortran -x f95 - <<-'END'
		integer(8) :: i, total = 0
		!$omp parallel do reduction(+:total) schedule(dynamic, 1000)
		do i = 1, 20000000
		total = total + int(sqrt(dble(i)), 8)
		end do
		print *, total
		end
	END
	measure env OMP_NUM_THREADS=4 ./fortran
}

program_openblas() {
	have gcc /usr/lib/x86_64-linux-gnu/libopenblas.so || return 0
	gcc -O2 -o blas -x c - -lopenblas <<-'END'
		#include <cblas.h>
		enum { N = 800 };
		static double a[N * N], c[N * N];
		int main(void) {
			for (int i = 0; i < N * N; i++) a[i] = i % 11;
			cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, N, N, N, 1, a, N, a, N, 0, c, N);
			printf("%f %s\n", cblas_dasum(N * N, c, 1), openblas_get_corename());
		}
	END
	measure ./blas
}

program_redis() {
	have redis-server redis-cli redis-benchmark || return 0
	measure sh -ec '
		rm -f dump.rdb; redis-server --port 0 --unixsocket socket --io-threads 2 >log &
		trap "kill $! 2>/dev/null || true" EXIT
		for _ in $(seq 100); do redis-cli -s socket ping >/dev/null 2>&1 && break; sleep 0.1; done
		redis-benchmark -s socket -n 20000 -t incr,lpush -q >/dev/null
		redis-cli -s socket bgsave; redis-cli -s socket eval "return redis.call(\"llen\", \"mylist\")" 0
		redis-cli -s socket get counter:__rand_int__; redis-cli -s socket shutdown nosave; wait $!'
}

make_rust() {
	cat >sums.rs <<-'END'
		fn main() {
		    let threads: Vec<_> = (0..4u64).map(|n| std::thread::spawn(move || {
		        assert!(n != 2);
		        (0..200000).map(|i| (i * n).to_string()).collect::<std::collections::BTreeSet<_>>().len()
		    })).collect();
		    for thread in threads { println!("{:?}", thread.join().ok()); }
		}
	END
}
program_rustc() { have rustc && make_rust && measure rustc -O --emit=asm -o - sums.rs; }
program_rust() { have rustc && make_rust && rustc -O sums.rs && measure ./sums; }

# The spinning goroutine must be pre-empted by a signal before the collector can run.
make_go() {
	cat >spin.go <<-'END'
		package main
		import ("fmt"; "runtime")
		type tree struct{ left, right *tree }
		func grow(d int) *tree { if d == 0 { return nil }; return &tree{grow(d - 1), grow(d - 1)} }
		func (t *tree) size() int { if t == nil { return 0 }; return 1 + t.left.size() + t.right.size() }
		func main() {
			defer func() { fmt.Println(recover()) }()
			go func() { for {} }()
			sizes := make(chan int)
			for i := 0; i < 8; i++ { go func() { t := grow(16); runtime.GC(); sizes <- t.size() }() }
			for i := 0; i < 8; i++ { fmt.Println(<-sizes) }
			fmt.Println(grow(0).left)
		}
	END
}
program_go() { have go && make_go && go build spin.go && measure ./spin; }
program_go_compiler() { have go && make_go && measure sh -c 'go tool compile -p main spin.go && cksum spin.o'; }

program_node() {
	have node || return 0
	cat >work.js <<-'END'
		const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2), add = (a, b) => a + b;
		let total = 0;
		for (let i = 0; i < 300000; i++) total += JSON.stringify({i}).replace(/\d+/, "x").length + add(i, 1);
		setTimeout(() => console.log(fib(34), total, add("a", "b"),
			require("child_process").execSync("echo child").toString()), 1);
	END
	measure node work.js
}

make_java() {
	cat >Work.java <<-'END'
		import java.util.stream.*;
		public class Work {
			static int length(String text) { try { return text.length(); } catch (NullPointerException e) { return -1; } }
			static int dive(int n) { return dive(n + 1) + 1; }
			public static void main(String[] arguments) {
				System.out.println(IntStream.range(0, 3000000).parallel()
					.map(i -> length(i % 500000 == 499999 ? null : "n" + i)).sum());
				System.gc();
				try { dive(0); } catch (StackOverflowError e) { System.out.println("overflow"); }
			}
		}
	END
}
program_java() { have java javac && make_java && javac Work.java && measure java Work; }
program_javac() { have javac && make_java && measure sh -c 'javac Work.java && cksum Work.class'; }

program_gdb() { have gdb && measure gdb -nx -batch -ex 'python print(6 * 7)' -ex 'print nothing' /bin/sh; }
