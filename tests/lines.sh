#!/bin/sh
# Sourced by the tests and the benchmark of source lines. They need the drivers on PATH.

# text_addresses FILE COUNT: random addresses in .text, in ascending order.
text_addresses() {
	readelf -SW "$1" 2>/dev/null | sed -n 's/.* \.text  *[A-Z]*  *//p' | {
		read -r start _ size _
		awk -v start=$((0x$start)) -v size=$((0x$size)) -v count="$2" \
			'BEGIN { srand(1); while (count--) print start + int(rand() * size) }'
	} | sort -n | xargs printf '0x%x\n'
}

# agreement FILE COUNT [FLAG...]: among the addresses for which source-lines or llvm-symbolizer has
# a line, the percentage at which all frames agree. The rest go to the file `differences`.
# Names are compared where the debug information has a symbol. The flags are llvm-symbolizer's.
agreement() {
	file=$1
	text_addresses "$file" "$2" >addresses
	shift 2
	source-lines "$file" <addresses >ours
	llvm-symbolizer --no-demangle --obj="$file" "$@" <addresses 2>/dev/null | awk '
		function place(text, half) {
			sub(/:[0-9]+$/, "", text)
			# LLVM 14 writes a relative folder of compilation twice.
			half = index(text, "/./")
			if (substr(text, 1, half) == substr(text, half + 1, half))
				text = substr(text, half + 1)
			while (gsub(/\/\.?\//, "/", text) || sub(/^\.\//, "", text) ||
				sub(/[^\/]*[^\/.]\/\.\.\//, "", text)) continue
			return text
		}
		NF { theirs[++lines] = $0; next }
		{
			getline line <"ours"
			fields = split(line, ours, "\t")
			same = (fields - 1) / 3 == lines / 2
			for (i = 1; same && 2 * i <= lines; i++) {
				name = ours[3 * i - 1]
				sub(/<.*/, "", theirs[2 * i - 1])
				same = ours[3 * i] == place(theirs[2 * i]) && (2 * i == lines ||
					substr(name, length(name) - length(theirs[2 * i - 1]) + 1) == theirs[2 * i - 1] ||
					theirs[2 * i - 1] ~ /^operator/ && name ~ /operator</)
			}
			if (fields > 1 || theirs[2] !~ /:0:0$/) {
				total++
				agreed += same
				for (i = 0; !same && i <= lines; i++)
					print (i ? "    " theirs[i] : line) >"differences"
			}
			lines = 0
		}
		END { print (total > NR / 20 ? 100 * agreed / total : "too few lines") }'
}
