#!/bin/sh
# Merging a job's ranks, each with a timeline and histograms.
. "$(dirname "$0")/lib.sh"

need_perf
PMI_RANK=0 PMI_SIZE=1 pcount -sample 1000 --json -o model.json work pages 20000 spin 300

# merge_ms RANKS
merge_ms() {
	rm -f rank.*
	awk -v ranks="$1" '{ line[NR] = $0 } END {
		for (rank = 0; rank < ranks; rank++) {
			for (i = 1; i <= NR; i++)
				print (line[i] ~ /"rank":/ ? "\"rank\": " rank "," : \
					line[i] ~ /"ranks":/ ? "\"ranks\": " ranks "," : line[i]) >("rank." rank)
			close("rank." rank)
		}
	}' model.json
	pcount --from rank.* 2>&1 | grep -q "^Ranks: $1;"
	race 5 "pcount --from $(echo rank.*)" | cut -d' ' -f1
}

few=$(merge_ms 250)
many=$(merge_ms 1000)
target "merge of 1000 ranks of $(($(wc -c <model.json) / 1000)) kB" "$many" '<=' 1000 ms
target 'merge: time for 4 times the ranks' "$(calc "$many / $few")" '<=' 5 times
