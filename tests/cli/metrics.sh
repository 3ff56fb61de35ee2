#!/bin/sh
# Vendors' metrics and lists: -M, --import, and folders. The lists here are made up.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/machines/models.sh"

# opens 'PMU:CONFIG ...' MODEL OPTION...: in any order, without the cycles that keep time.
opens() {
	expected=$1
	shift
	succeeds on "$@" --explain
	expect_equal "$(sed -n '/name=cycles$/d; s/.* pmu=\([^ ]*\) .* config=\([^ ]*\) .*/\1:\2/p' out | sort | xargs)" "$expected"
}

# list 'NAME|FORMULA|FIELDS'...: Linux's format, with metric n on line n + 1.
list() {
	printf '%s\n' "$@" | sed 's/\\/\\\\/g' | awk -F'|' '{
		printf "%s\n{\"MetricName\": \"%s\", \"MetricExpr\": \"%s\"%s}", NR == 1 ? "[" : ",", $1, $2, $3 ? ", " $3 : ""
	} END { print "]" }'
}

test_metrics_have_the_lists_scale_unit_and_grammar() {
	need_kernel_counting
	list 'faults_k|page\-faults|"ScaleUnit": "1e-3k faults"' \
		'inner|2 * software@config\=2@' \
		'outer|d_ratio(inner + inner, 4) + d_ratio(inner, 0)' \
		'chosen|no.such_event if has_event(no.such_event) else min(outer, 1e9)' \
		'share|outer / inner|"ScaleUnit": "100percent of faults"' \
		'xor|(2 ^ 3) + 10 * (0 ^ 5) + 100 * (7 % 4)' \
		'seconds|duration_time' >list.json
	succeeds pcount --event-file list.json -M 'FAULTS_K, chosen,share' -M xor,seconds work pages 1000 sleep 50
	expect_equal "$(total chosen | cut -d. -f1)" "$(total page-faults)"
	expect_between "$(total faults_k)" 1 20
	expect_equal "$(field faults_k 3)" k_faults
	expect_match '^share +50\.0+ +%$'
	expect_between "$(total xor)" 310 310
	expect_between "$(total seconds)" 0.05 60
	expect_no_match 'no.such_event|config=2|^inner'
}

write_tree() {
	list 'top_a|3 * page\-faults / (4 * page\-faults)|"MetricGroup": "TopdownL1", "ScaleUnit": "100%", "MetricThreshold": "top_a > 0.8"' \
		'top_b|1 - top_a|"MetricGroup": "TopdownL1", "ScaleUnit": "100%", "MetricThreshold": "top_b > 0.2"' \
		'leaf_b|top_b / 2|"MetricGroup": "TopdownL2;top_b_group", "ScaleUnit": "100%", "MetricThreshold": "leaf_b > 0.1 & top_b > 0.2"' \
		'flat|page\-faults|"MetricThreshold": "flat > 10", "BriefDescription": "All the faults"' >tree.json
}

test_top_down_metrics_form_a_tree_and_are_saved() {
	need_kernel_counting
	write_tree
	succeeds pcount --event-file tree.json -M TopdownL1,TopdownL2,flat -output saved work pages 100
	expect_match '^top_a +75\.0+ +%$'
	expect_match '^  leaf_b +12\.50+ +% +<==$'
	expect_match '^Bottleneck: top_b > leaf_b$'
	expect_match "^Past the vendor's threshold: flat$"
	expect_match '"formula": *"@top_a=3\*.0/\(4\*.0\);@top_b=1-@top_a;100\*\(@top_b/2\)"' saved/run.json
	succeeds pcount --from saved/run.json
	cmp err saved/report.txt
	succeeds pcount --event-file tree.json -M leaf_b true
	expect_match '^top_b '
	expect_no_match '^top_a '
}

test_a_top_level_without_thresholds_gets_the_built_in_ones() {
	need_perf
	fields='"MetricGroup": "PipelineL1", "ScaleUnit": "100%"'
	list "retiring|0.6 * page\\-faults / page\\-faults|$fields" "backend_bound|0.9 - retiring|$fields" >list.json
	succeeds pcount --event-file list.json -M PipelineL1 true
	expect_match '^Bottleneck: backend_bound$'
}

test_what_cannot_be_computed_says_why_and_the_rest_goes_on() {
	need_kernel_counting
	g='"MetricGroup": "G"'
	list "good|page\\-faults|$g" "lacking|page\\-faults / NO.SUCH|$g" "broken|1 + (2|$g" \
		"caller|2 * broken|$g" "circle|1 + circle|$g" "literal|#no_such|$g" \
		"latency|page\\-faults:R|$g" "scale|1|$g, \"ScaleUnit\": \"%\"" >list.json
	succeeds pcount --event-file list.json -M g work pages 100
	expect_between "$(total good)" 100 20000
	for name in lacking literal latency; do
		expect_match "^$name .*not-supported"
	done
	expect_match '^note: .*#no_such.*not known'
	expect_match "caller is left out: list.json:4: expected an operator or '\\)'"
	expect_match 'circle is left out: list.json:6: .*refers to itself'
	expect_match 'scale is left out: list.json:9: the ScaleUnit'
	refused 'metric broken: list.json:4: ' pcount --event-file list.json -M broken true
	refused 'NO.SUCH is not-supported' pcount --event-file list.json -M lacking --strict true
	refused "unknown metric 'god'; did you mean good" pcount --event-file list.json -M god true
	refused 'ask for it with -g' pcount -M TMA true
	refused 'no PMU named atom' pcount --event-file list.json -M good:atom true
	refused 'standard input is empty.*pmu-events' pcount --import - </dev/null
	refused 'ask for it with -M' pcount --event-file list.json -e good true
	printf '[\n{"MetricName": "m", "MetricExpr": 5}]' >list.json
	refused 'list.json:2: a metric needs a name and a MetricExpr' pcount --import list.json
}

test_metrics_that_double_at_each_level_stay_small() {
	need_perf
	# shellcheck disable=SC2046
	list 'm0|page\-faults' $(seq 40 | awk '{ printf "m%d|m%d+m%d\n", $1, $1 - 1, $1 - 1 }') >list.json
	succeeds pcount --event-file list.json -M m40 --json true
	expect_between "$(grep '"formula"' err | wc -c)" 400 2000
}

test_literals_choose_the_events() {
	list 'smt|r1 if #SMT_on else r2' 'wide|r3 if #core_wide < 1 else r4' 'sockets|r5 if #num_packages > 1 else r6' \
		'boxes|r7 if source_count(uncore_imc@cas_count_read@) > 1 else r8' \
		'fixed|r71 if strcmp_cpuid_str(0x410fd493) else r72' >list.json
	opens 'cpu:0x2 cpu:0x3 cpu:0x5 cpu:0x7' skylakex --event-file list.json -M smt,wide,sockets,boxes
	opens 'cpu:0x4' skylakex --event-file list.json -M wide -a
	opens armv9_neoverse_n2:0x72 neoverse-n2 --event-file list.json -M fixed
	opens armv8_pmuv3_0:0x71 neoverse-n2-r0p3 --event-file list.json -M fixed
}

test_operands_share_a_counter_group() {
	for constraint in '' '"MetricConstraint": "NO_GROUP_EVENTS"'; do
		list "a|(r11 + r12 + r13) / r10|$constraint" "b|(r21 + r22 + r23) / r10|$constraint" >list.json
		succeeds on skylake --event-file list.json -M a,b --explain
		sed -n 's/^group=\([0-9]*\) .*name=/\1 /p' out | sort | awk '{ names[$1] = names[$1] " " $2 } END { for (g in names) print names[g] }' | sort | paste -sd'|' >>groups
	done
	expect_equal "$(sed -n 1p groups)" ' r10 r11 r12 r13| r10#2 r21 r22 r23'
	expect_equal "$(sed -n 2p groups)" ' r10 r11 r12 r13| r21 r22 r23'
}

write_perf_list() {
	cat >perf.json <<-'END'
		[{"EventName": "cycles", "EventType": "Hardware event"},
		{"Unit": "msr", "EventName": "msr/tsc/", "EventType": "Kernel PMU event", "Encoding": "msr/event=0/"},
		{"Unit": "cpu", "Topic": "t", "EventName": "my.loads", "BriefDescription": "Loads\tof mine",
		 "Encoding": "cpu/event=0xd0,period=0xf4243,umask=0x81/"},
		{"Unit": "uncore_imc", "Topic": "t", "EventName": "unc_m_mine", "Encoding": "uncore_imc/event=0x7/"},
		{"Unit": "cpu", "Topic": "t", "EventName": "my.slow", "Encoding": "cpu/event=0xcd,umask=0x1,ldlat=0x4/"},
		{"MetricGroup": "One", "MetricName": "bursts", "MetricExpr": "cpu@MY.LOADS\\,cmask\\=2@ / MY.LOADS:k", "BriefDescription": "Loads in pairs"},
		{"MetricGroup": "Two", "MetricName": "bursts", "MetricExpr": "cpu@MY.LOADS\\,cmask\\=2@ / MY.LOADS:k"},
		{"MetricGroup": "Two", "MetricName": "far", "MetricExpr": "imc@UNC_M_MINE.X@ + cha_0@event\\=1@"}]
	END
}

test_import_keeps_names_for_this_model_only() {
	write_perf_list
	refused 'perf list --json \| pcount --import -' on skylakex --explain -e my.loads
	refused 'perf list --json \| pcount --import -' on skylakex --explain -M bursts
	succeeds on skylakex --import - <perf.json
	expect_match '^Imported 3 events and 2 metrics into .*/config/pcount/imported/GenuineIntel-6-55$' out
	rm perf.json
	opens 'cpu:0x81d0 uncore_imc_0:0x7 uncore_imc_2:0x7' skylakex -e MY_LOADS,unc_m_mine
	opens 'cpu:0x20081d0 cpu:0x81d0' skylakex -M One
	opens 'cpu:0x20081d0 cpu:0x81d0' skylakex -M Two
	refused 'only when sampled' on skylakex --explain -e my.slow
	refused 'did you mean my.loads' on skylakex --explain -e my.load
	refused "unknown event" on cascadelake --explain -e my.loads
	refused "unknown metric" on zen4 --explain -M bursts
}

# perf 6.12 does not say which type of core a metric is for, and lists one metric for each name.
test_perfs_list_of_a_hybrid_cpu_never_mixes_the_types_of_core() {
	list 'top|cpu_core@r11@|"MetricThreshold": "top > 0.2"' 'small|cpu_atom@r12@' \
		'big_child|top / 2|"MetricThreshold": "big_child > 0.1 & top > 0.2"' \
		'small_child|top / 3|"MetricThreshold": "small_child > 0.1 & top > 0.1"' |
		sed '1s|$|{"EventName": "topdown.slots", "Topic": "t", "Encoding": "cpu_core/umask=4/"},|' >perf.json
	succeeds on alderlake --event-file perf.json --list metric
	expect_equal "$(awk '$2 == "metric" { print $1, $3 }' out | xargs)" \
		'top:cpu_core available small:cpu_atom available big_child:cpu_core available small_child:cpu_atom not-supported'
}

test_list_finds_metrics_and_their_groups() {
	write_perf_list
	succeeds on skylakex --import perf.json
	succeeds on skylakex --list pairs
	expect_match '^bursts +metric +available +Loads in pairs$' out
	succeeds on skylakex --list two
	expect_match '^far +metric +not-supported' out
	expect_match '^Two +metrics +available +bursts.* far$' out
	succeeds on skylakex --list 'my.lo*'
	expect_match '^my.loads +vendor +available +Loads of mine$' out
}

test_a_second_import_adds_and_replaces() {
	write_perf_list
	succeeds on skylakex --import perf.json
	echo '[{"EventName": "MY.LOADS", "EventCode": "0x11"}, {"MetricName": "far", "MetricExpr": "r22 +"}]' >more.json
	succeeds on skylakex --import more.json
	expect_match '^note: more.json:1: expected a number'
	opens 'cpu:0x11 cpu:0x2000011' skylakex -M bursts
	refused 'more.json:1' on skylakex --explain -M far
	echo '[' >bad.json
	refused 'bad.json:2' on skylakex --import bad.json
	opens 'uncore_imc_0:0x7 uncore_imc_2:0x7' skylakex -e unc_m_mine
	echo junk >config/pcount/imported/GenuineIntel-6-55
	refused 'import the lists again' on skylakex --explain -e my.loads
	XDG_CONFIG_HOME=$PWD/bad.json refused 'cannot write .*bad.json/pcount' on skylakex --import perf.json
}

test_other_names_do_not_open_the_import() {
	need strace
	write_perf_list
	succeeds on skylakex --import perf.json
	ASAN_OPTIONS=detect_leaks=0 strace -o calls -e trace=file pcount --sysroot skylakex --explain -g 0,TMA,L2,MEM -e cycles,msr/tsc/,l1d.replacement >out ||
		skip "needs leave to trace"
	expect_no_match imported calls
	succeeds on alderlake --import perf.json
	ASAN_OPTIONS=detect_leaks=0 strace -o calls -e trace=file pcount --sysroot alderlake --explain -g 0,CACHE,TLB,TMA2 >out
	expect_no_match imported calls
}

test_a_linux_folder_is_read_through_its_map() {
	mkdir -p arch/x86/old arch/x86/new arch/x86/both
	printf '%s\r\n' Family-model,Version,Filename,EventType 'GenuineIntel-6-55-[56789ABCDEF],v1,new,core' \
		'GenuineIntel-6-(4E|55),v1,old,core' 'GenuineIntel-6-97,v1,both,core' 'GenuineIntel-6-8F,v1,gone,core' \
		'AuthenticAMD-(25,v1,old,core' >arch/x86/mapfile.csv
	echo '[{"EventName": "MY.X", "EventCode": "0x1"}]' >arch/x86/old/a.json
	echo '[{"EventName": "MY.X", "EventCode": "0x2"}]' >arch/x86/new/a.json
	echo '{"G": "what the group is for"}' >arch/x86/new/metricgroups.json
	opens cpu:0x1 skylakex --event-file . -e my.x
	opens cpu:0x2 cascadelake --event-file arch/x86 -e my.x
	opens cpu:0x2 skylakex --event-file arch/x86/new -e my.x
	refused 'no row for this CPU \(GenuineIntel-6-6A\)' on icelakex --import arch
	refused 'mapfile.csv:5: .*gone is not there' on sapphirerapids --import arch
	refused 'mapfile.csv:6: .*regular expression' on zen4 --import arch
	cat >arch/x86/both/a.json <<-'END'
		[{"EventName": "MY.X", "EventCode": "0x3", "Unit": "cpu_core"}, {"EventName": "MY.X", "EventCode": "0x4", "Unit": "cpu_atom"},
		{"MetricName": "m", "MetricExpr": "MY.X", "Unit": "cpu_core"}, {"MetricName": "m", "MetricExpr": "2 * MY.X", "Unit": "cpu_atom"}]
	END
	succeeds on alderlake --import arch
	opens 'cpu_atom:0x4 cpu_core:0x3' alderlake -M m
	opens cpu_atom:0x4 alderlake -M m:cpu_atom
}

test_a_map_may_have_quotes_and_spaces_but_needs_commas() {
	mkdir lists lists/mine
	echo '[{"EventName": "MY.X", "EventCode": "0x1"}]' >lists/mine/a.json
	printf 'Family-model,Version,Filename,EventType\r"GenuineIntel-6-55","v1", mine ,core\r' >lists/mapfile.csv
	opens cpu:0x1 skylakex --event-file lists -e my.x
	echo 'GenuineIntel-6-55,v1,,core' >lists/mapfile.csv
	refused 'mapfile.csv:1: expected a CPU, a version, a path' on skylakex --import lists
	echo 'GenuineIntel-6-55;v1;mine;core' >lists/mapfile.csv
	refused 'no fields with commas' on skylakex --import lists
}

test_intels_folder_gives_each_type_of_core_its_list() {
	printf '%s\n' GenuineIntel-6-97,V1,/small.json,hybridcore,0x20,0x1,Atom GenuineIntel-6-97,V1,/big.json,hybridcore,0x40,0x1,Core \
		GenuineIntel-6-97,V1,/none.json,uncore,,, >mapfile.csv
	echo '{"Events": [{"EventName": "MY.X", "EventCode": "0x1"}]}' >small.json
	echo '{"Events": [{"EventName": "MY.X", "EventCode": "0x2"}]}' >big.json
	opens 'cpu_atom:0x1 cpu_core:0x2' alderlake --event-file . -e my.x
	expect_match 'none.json, which is not there'
}

test_arm_entries_take_the_standard_ones_fields() {
	mkdir -p arm64/maker/core
	printf '%s\n' '# MIDR,Version,Path,Type' 0x00000000410fd0c0,v1,maker/core,core 0x00000000410fd0b0,v1,maker/core,core >arm64/mapfile.csv
	echo '[{"EventName": "STD_X", "EventCode": "0x77", "BriefDescription": "Standard"},
		{"MetricName": "std_m", "MetricExpr": "r99", "MetricGroup": "G"}]' >arm64/common.json
	echo '[{"ArchStdEvent": "std_x"}, {"ArchStdEvent": "std_m", "MetricExpr": "STD_X"}, {"ArchStdEvent": "NONE"}]' >arm64/maker/core/a.json
	opens armv8_pmuv3_0:0x77 neoverse-n1 --event-file . -M G
	opens armv8_pmuv3_0:0x77 neoverse-n1 --event-file arm64/maker/core/a.json -e std_x
	opens armv8_cortex_a76:0x77 big-little --event-file arm64 -M G
	refused 'a.json:1: its ArchStdEvent is in no file' on neoverse-n1 --explain --event-file . -e none
}

test_arms_telemetry_folder_gives_the_list_of_this_revision() {
	mkdir lists
	for core in d49:0:0x71 d49:3:0x72 d4f:0:0x73; do
		echo "$core" | awk -F: '{ printf "{\"product_configuration\": {\"part_num\": \"0x%s\", \"minor_revision\": \"%s\"}, \"events\": {\"X\": {\"code\": \"%s\"}},", $1, $2, $3 }' >"lists/$core.json"
		echo '"metrics": {"top": {"formula": "r70"}, "leaf": {"formula": "X * 100", "units": "percent of slots"}},
			"groups": {"metrics": {"Topdown_L1": {"metrics": ["top"]}, "Deep": {"metrics": ["leaf"]}}},
			"methodologies": {"topdown_methodology": {"decision_tree": {"metrics": [{"name": "top", "next_items": ["leaf"]}]}}}}' >>"lists/$core.json"
	done
	opens 'armv9_neoverse_n2:0x70 armv9_neoverse_n2:0x71' neoverse-n2 --event-file lists -M deep
	opens 'armv8_pmuv3_0:0x70 armv8_pmuv3_0:0x72' neoverse-n2-r0p3 --event-file lists -M deep
	refused 'no events found for this CPU' on neoverse-v1 --import lists
}

test_a_linux_list_of_another_maker_is_refused() {
	echo '[{"EventName": "MY.X", "EventCode": "0x1", "SampleAfterValue": "3"}]' >intel.json
	echo '[{"EventName": "ls_mine", "EventCode": "0x1"}]' >amd.json
	echo '[{"ArchStdEvent": "MINE"}]' >arm.json
	opens cpu:0x1 skylakex --event-file intel.json -e my.x
	opens cpu:0x1 zen4 --event-file amd.json -e ls_mine
	refused 'lists Intel events' on zen4 --explain --event-file intel.json -e my.x
	refused 'lists AMD events' on skylakex --explain --event-file amd.json -e ls_mine
	refused 'lists AMD events' on neoverse-n1 --explain --event-file amd.json -e ls_mine
	list 'tma_mine|r1' >metrics.json
	refused 'lists Intel events' on zen4 --explain --event-file metrics.json -M tma_mine
	list 'cpi|CPU_CLK_UNHALTED.THREAD / INST_RETIRED.ANY' >metrics.json
	refused 'lists Intel events' on zen4 --import metrics.json
	refused 'nothing was imported: arm.json lists Arm events' on skylakex --import arm.json
}

run_tests
