#!/bin/sh
# Built-in groups on model machines, users' group files, --metric and --doctor.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/machines/models.sh"

LIKWID_GROUPS=/usr/share/likwid/perfgroups

# lacks MODEL 'GROUP...': the other groups work there.
lacks() {
	make_model "$1" "$1"
	succeeds pcount --sysroot "$1" --list-groups
	expect_equal "$1: $(awk '$3 != "yes" { print $1 }' out | xargs)" "$1: $2"
	succeeds pcount --sysroot "$1" --explain -g "$(awk '$3 == "yes" { print $2 }' out | xargs | tr ' ' ,)"
}

# configs MODEL GROUP
configs() {
	[ -d "$1" ] || make_model "$1" "$1"
	pcount --sysroot "$1" --explain -g "$2" | sed 's/.* config=\([^ ]*\) .*/\1/' | xargs
}

test_instrument_is_suggested_for_just_the_groups_that_it_counts() {
	[ "$(uname -m)" = x86_64 ] || skip "needs x86-64"
	need_no_pmu
	for group in $(pcount --list-groups | awk '{ print $1 }'); do
		suggested=no counted=no
		pcount --explain -g "$group" true 2>&1 | grep -q -e '--instrument counts' && suggested=yes
		pcount --explain --instrument -g "$group" true 2>&1 | grep -q '^pmu=translator' && counted=yes
		expect_equal "$group $suggested" "$group $counted"
	done
}

test_intel_models_have_their_groups() {
	for model in $INTEL_MODELS; do
		case $model in
		alderlake-n) lacks "$model" 'L2 L3 FLOPS_DP FLOPS_SP FLOPS' ;;
		haswell) lacks "$model" 'FLOPS_DP FLOPS_SP FLOPS' ;;
		sierraforest) lacks "$model" L2 ;;
		*) lacks "$model" '' ;;
		esac
	done
}

test_other_models_have_their_groups() {
	lacks zen1 'TMA TMA2'
	lacks zen2 'FLOPS_DP FLOPS_SP TMA TMA2'
	lacks zen3 'FLOPS_DP FLOPS_SP TMA TMA2'
	lacks zen4 'FLOPS_DP FLOPS_SP'
	for model in zen5 zen5-d0 zen6; do
		lacks $model ''
	done
	for model in neoverse-n1 cortex-a76 big-little; do
		lacks $model 'MEM FLOPS_DP FLOPS_SP FLOPS TMA ENERGY TMA2'
	done
	lacks neoverse-n3 'MEM FLOPS_DP FLOPS_SP ENERGY'
	lacks neoverse-v3 'MEM FLOPS_DP FLOPS_SP ENERGY'
	lacks a64fx 'MEM TMA ENERGY TMA2'
	for model in n2 n2-r0p3 v1 v2; do
		lacks neoverse-$model 'MEM FLOPS_DP FLOPS_SP ENERGY TMA2'
	done
	lacks unknown-x86 'L2 MEM L3 FLOPS_DP FLOPS_SP FLOPS TMA ENERGY TMA2'
	lacks no-pmu 'IPC L2 MEM BRANCH CACHE L3 TLB DATA FLOPS_DP FLOPS_SP FLOPS TMA CLOCK ENERGY TMA2'
	expect_equal "$(pcount --list-groups | awk '{ print $2, $1 }' | xargs)" "0 OVERVIEW 1 IPC 2 L2 3 MEM \
4 BRANCH 5 CACHE 6 L3 7 TLB 8 DATA 9 FLOPS_DP 10 FLOPS_SP 11 FLOPS 12 TMA 13 CLOCK 14 ENERGY 15 OS 16 SYSTEM \
17 TMA2"
}

test_group_0_is_the_first_pair_that_can_be_counted() {
	expect_equal "$(configs icelakex 0)" '0xffc7 0x83d0'
	expect_equal "$(configs zen5 overview)" '0xf03 0x729'
	expect_equal "$(configs neoverse-v2 0)" '0x80c1 0x80c0 0x13'
	expect_equal "$(configs neoverse-n1 0)" '0x75 0x74 0x13'
	expect_equal "$(configs unknown-x86 0)" '0x1 0x0'
	expect_equal "$(configs no-pmu 0)" '0x1 0x2'
}

test_no_group_stands_in_for_another() {
	expect_equal "$(configs skylakex FLOPS_DP)" '0x1c7 0x4c7 0x10c7 0x40c7'
	expect_equal "$(configs skylake FLOPS_DP)" '0x1c7 0x4c7 0x10c7'
	make_model zen4 zen4
	refused 'cannot tell double from single.* FLOPS ' pcount --sysroot zen4 --explain -g FLOPS_DP
	make_model none no-pmu
	refused 'FLOPS_DP cannot be measured here: .*no hardware PMU' pcount --sysroot none -g 9 touch ran
	[ ! -e ran ]
	rm -r zen4/sys/bus/event_source/devices/cpu
	refused 'no hardware PMU' pcount --sysroot zen4 --explain -g FLOPS_DP
	refused 'did you mean FLOPS_DP' pcount -g FLOP_DP true
	refused "unknown group '99'" pcount -g 99 true
}

# metrics MODEL GROUP 'EVENT=COUNT...': their values for those counts in 2 s, by awk's arithmetic.
metrics() {
	[ -d "$1" ] || make_model "$1" "$1"
	pcount --sysroot "$1" --list-groups "$2" | sed -n 's/^  metric .* = //p' |
		sed 's/{cpu_[a-z]*\/\([^}]*\)\/}/{\1}/g; s/\/cmask=\([0-9]\)\//_\1/g; s/@/_/g' >formulas
	for pair in $3; do
		sed "s/{[a-z_]*\\.${pair%=*}}/${pair#*=}/g; s/{${pair%=*}}/${pair#*=}/g" formulas >next
		mv next formulas
	done
	awk -v time=2 "function max(a, b) { return a > b ? a : b }
		function d_ratio(a, b) { return b ? a / b : 0 }
		BEGIN { $(sed 's/[^;]*$/print (&);/' formulas) }" | xargs
}

shares() { metrics "$1" TMA "$2"; }

test_flops_and_bandwidths_match_values_worked_out_on_paper() {
	widths='scalar=1 scalar_double=1 scalar_single=1 128b_packed_double=10 128b_packed_single=10
		256b_packed_double=100 256b_packed_single=100 512b_packed_double=1000 512b_packed_single=1000
		4_flops=20 8_flops=200'
	expect_equal "$(metrics icelakex FLOPS_DP "$widths")" '0.0042105 8421 99.9881'
	expect_equal "$(metrics icelakex FLOPS_SP "$widths")" '0.0084205 16841 99.9941'
	expect_equal "$(metrics icelakex FLOPS "$widths")" '0.0088505 17701'
	expect_equal "$(metrics skylake FLOPS_DP "$widths")" '0.0002105 421 99.7625'
	expect_equal "$(metrics skylake FLOPS "$widths")" '0.0004505 901'
	expect_equal "$(metrics neoverse-v1 FLOPS 'fp_fixed_ops_spec=1e6 fp_scale_ops_spec=3e6')" '3.5 7000000'
	expect_equal "$(metrics zen4 MEM 'dram-reads=300 dram-writes=100')" '157.286 52.4288 209.715 0.41943'
	expect_equal "$(metrics neoverse-n1 L2 'l1d_cache_refill=3e6 l1d_cache_wb=1e6')" '96 32 128 0.256'
	expect_equal "$(metrics a64fx L2 'l1d_cache_refill=3e6 l1d_cache_wb=1e6')" '384 128 512 1.024'
	expect_equal "$(metrics a64fx L3 'l2-misses=3e6 l2d_cache_wb=1e6')" '384 128 512 1.024'
	expect_equal "$(metrics sapphirerapids FLOPS "$widths
		$(printf 'fp_arith_inst_retired2.%s ' scalar_half=1 complex_scalar_half=2 128b_packed_half=3 \
		256b_packed_half=4 512b_packed_half=5)" | cut -d' ' -f2)" $((17701 + 1 + 4 + 24 + 64 + 160))
}

test_top_down_formulas_give_shares_worked_out_on_paper() {
	slots='slots=1000 topdown-retiring=400 topdown-bad-spec=100 topdown-fe-bound=200 topdown-be-bound=300'
	atom='cycles=200 topdown_retiring.all_p=300 topdown_fe_bound.all_p=200 topdown_be_bound.all_p=400'
	expect_equal "$(shares alderlake "$slots $atom int_misc.uop_dropping=20")" '40 12 18 30 30 10 20 40'
	expect_equal "$(shares lunarlake "$slots $atom topdown_bad_speculation.all_p=700")" '40 10 20 30 18.75 43.75 12.5 25'
	expect_equal "$(shares graniterapids "$slots int_misc.uop_dropping=20")" '40 12 18 30'
	expect_equal "$(shares icelakex "$slots int_misc.uop_dropping=20 int_misc.clears_count=2")" '40 11 18 31'
	expect_equal "$(shares skylake 'cycles=250 uops_issued.any=460 uops_retired.retire_slots=400
		idq_uops_not_delivered.core=200 int_misc.recovery_cycles=10')" '40 10 20 30'
	zen='de_src_op_disp.all=1200 ex_ret_ops=960 de_no_dispatch_per_slot.no_ops_from_frontend=480
		de_no_dispatch_per_slot.backend_stalls=600 de_no_dispatch_per_slot.smt_contention=120'
	expect_equal "$(shares zen4 "cycles=400 $zen")" '40 10 20 25 5'
	expect_equal "$(shares zen5 "cycles=300 $zen")" '40 10 20 25 5'
	arm='op_spec=500 op_retired=400 stall_slot_backend=300'
	stalls='stall_slot=500 stall_slot_frontend=200'
	expect_equal "$(shares neoverse-v1 "$arm $stalls cycles=125 br_mis_pred=1.25")" '40 14 16 30'
	expect_equal "$(shares neoverse-v2 "$arm $stalls cycles=125 br_mis_pred=1.25")" '40 14 19 27'
	expect_equal "$(shares neoverse-n2-r0p3 "$arm $stalls cycles=200 br_mis_pred=2")" '40 14 19 27'
	expect_equal "$(shares neoverse-n2 "$arm stall_slot=700 stall_slot_frontend=400 cycles=200 br_mis_pred=2")" '40 14 19 27'
}

test_arms_second_level_is_a_share_of_all_slots() {
	counts='op_spec=500 op_retired=400 stall_slot=500 stall_slot_frontend=200 stall_slot_backend=300
		stall_frontend=40 stall_frontend_membound=30 stall_frontend_cpubound=10
		stall_backend=60 stall_backend_membound=40 stall_backend_cpubound=20'
	expect_equal "$(metrics neoverse-n3 TMA2 "$counts cycles=200 stall_frontend_flush=8")" '40 14 16 12 4 30 20 10'
	expect_equal "$(metrics neoverse-v3 TMA2 "$counts cycles=100 stall_frontend_flush=4")" '40 14 16 12 4 30 20 10'
}

test_the_top_level_counts_no_event_of_the_second() {
	expect_equal "$(configs zen4 TMA | wc -w) $(configs zen4 TMA2 | wc -w)" '6 12'
}

test_portable_names_count_the_same_kinds_of_work() {
	for case in 'zen3 l2-misses 0x964 0xff71 0xff72' 'neoverse-v1 PAPI_VEC_INS 0x74 0x8006' \
		'neoverse-v2 PAPI_FP_INS 0x8014 0x8018 0x801c' 'sierraforest topdown-retiring 0x72'; do
		# shellcheck disable=SC2086 # several words
		set -- $case
		make_model "$1" "$1"
		succeeds pcount --sysroot "$1" --explain -e "$2"
		expect_equal "$1 $2 $(sed 's/.* config=\([^ ]*\) .*/\1/' out | xargs)" "$case"
	done
}

test_a_users_tree_is_printed_and_saved() {
	need_kernel_counting
	example pcount-events.5 tree >TREE.txt
	succeeds pcount -g TREE.txt -output raw work pages 1000
	expect_match '^faults_in_user_mode +[0-9.]+ +% +<==$' raw/report.txt
	expect_match '^  minor +[0-9.]+ +% +<==$' raw/report.txt
	expect_match '^Bottleneck: faults_in_user_mode > minor$' raw/report.txt
	succeeds pcount --from raw/run.json -o again
	cmp again raw/report.txt
}

test_a_formula_may_have_spaces_around_its_conditions() {
	printf '%s\n' EVENTSET 'A page-faults' 'B cs' METRICS 'picked A if A > B else B' \
		'both [n] A & B xor 1' 'busy % A / B' >g.txt
	succeeds pcount --list-groups ./g.txt
	expect_equal "$(sed -n 's/^  metric  //p' out | tr -d '{}')" "$(printf '%s\n' \
		'picked = page-faults if page-faults>cs else cs' 'both [n] = page-faults&cs xor 1' \
		'busy_% = page-faults/cs')"
}

test_no_break_spaces_are_spaces() {
	need_perf
	example pcount-events.5 tree | sed "s/ /$(printf '\302\240')/g" >TREE.txt
	succeeds pcount -g TREE.txt work pages 1000
	expect_match '^Bottleneck: faults_in_user_mode > minor$'
}

test_bars_stay_within_their_parents() {
	need_perf
	printf '%s\n' EVENTSET 'A page-faults' TREE 'top [%] 40*A/A' ' a [%] 75*A/A' ' b [%] 25*A/A' \
		'next [%] 60*A/A' ' c [%] 5*A/A' >g.txt
	succeeds pcount -g ./g.txt --html page.html true
	expect_equal "$(grep -o 'class=share><i style="[^"]*' page.html | tr -c '0-9.\n' ' ' | xargs)" \
		'0.0 40.0 0.0 30.0 30.0 10.0 40.0 60.0 40.0 5.0'
}

test_system_has_a_utilisation_on_every_machine() {
	expect_equal "$(metrics no-pmu SYSTEM 'cpu-clock=800 idle-time=200')" 75
	for model in neoverse-n1:idle-time icelakex:nominal-cycles zen2:nominal-cycles; do
		make_model "${model%:*}" "${model%:*}"
		succeeds pcount --sysroot "${model%:*}" --list-groups SYSTEM
		expect_match "^  metric  util .*${model#*:}" out
	done
}

test_system_is_shown_per_core_with_spaces_in_the_list() {
	need_cpu_counting
	succeeds pcount -a -g 'OS, SYSTEM' --for 10ms
	expect_match '^per core'
}

test_a_groups_file_chooses_its_breakdown() {
	need_cpu_counting
	for group in 016 "$TOP/events/groups/16-SYSTEM.txt"; do
		succeeds pcount -a -g "$group" --for 10ms
		expect_match '^per core'
		expect_match '^per socket'
	done
	printf 'BREAKDOWN cpu\nEVENTSET\nA page-faults\n' >own.txt
	succeeds pcount -a -g ./own.txt --for 10ms
	expect_match '^per cpu'
	succeeds pcount -a --per-socket -g ./own.txt --for 10ms
	expect_no_match '^per cpu'
	succeeds pcount -g ./own.txt true
	expect_no_match '^per cpu'
	printf 'BREAKDOWN thread\nEVENTSET\nA page-faults\n' >own.txt
	refused "own.txt:1: BREAKDOWN takes cpu, .* not 'thread'" pcount -a -g ./own.txt --for 10ms
}

test_explain_keeps_a_groups_note_text() {
	printf 'EVENTSET\nA page-faults\nNOTE a\033b\n' >own.txt
	succeeds pcount --explain -g ./own.txt
	expect_match '^note: .*a\\x1bb'
}

kernel_idle_ns() {
	awk -v hz="$(getconf CLK_TCK)" '/^cpu[0-9]/ { n += $5 + $6 } END { printf "%.0f", n * 1e9 / hz }' /proc/stat
}

test_idle_time_is_the_kernels_and_only_for_whole_cpus() {
	need_cpu_counting
	need getconf
	succeeds pcount -e idle-time,cs true
	expect_equal "$(status_of idle-time)" not-supported
	before=$(kernel_idle_ns)
	succeeds pcount -a -e idle-time --for 100ms
	expect_between "$(total idle-time)" 0 $(($(kernel_idle_ns) - before + 10000000 * $(nproc --all)))
}

test_list_groups_explains_one() {
	succeeds pcount --list-groups os
	expect_match '^  event +page-faults' out
	expect_match 'Major faults wait' out
	expect_no_match FLOPS out
	need jq
	expect_equal "$(pcount --list-groups --json | jq -r '.groups[15] | "\(.number) \(.name) \(.events[1])"')" '15 OS page-faults'
}

write_group() {
	mkdir -p "$(dirname "$1")"
	cat >"$1" <<-'END'
		SHORT Faults
		EVENTSET
		PMC0  page-faults
		PMC1  minor-faults
		PMC10 emulation-faults
		METRICS
		Runtime (RDTSC) [s] time
		Long weighted sum [1/s]  1.0E+01*PMC0 - 8*PMC0+PMC10
		Nothing PMC1/PMC10
		LONG
		Words.
	END
}

test_a_users_group_counts_and_computes() {
	need_perf
	write_group mine.txt
	succeeds pcount -g mine.txt work pages 1000
	expect_between "$(total page-faults)" 1000 1500
	expect_equal "$(total Long_weighted_sum | cut -d. -f1)" $(($(total page-faults) * 2))
	expect_equal "$(total Nothing)" -
	expect_between "$(total 'Runtime_(RDTSC)')" 0.0001 60
}

test_a_group_file_saved_on_windows_means_the_same() {
	write_group a/G.txt
	mkdir b
	{
		printf '\357\273\277A title\r\n'
		awk '{ gsub(/  +/, "\t"); sub(/^PMC1/, "pmc1"); sub(/^METRICS/, "Metrics"); printf "%s \r\n\r\n", $0 }' a/G.txt
	} >b/G.txt
	pcount --list-groups a/G.txt | grep -v file >clean
	pcount --list-groups b/G.txt | grep -v file | cmp - clean
}

test_the_search_order() {
	write_group config/pcount/groups/ipc.txt
	write_group config/pcount/groups/MINE.txt
	succeeds pcount --sysroot . --explain -g 1,mine
	expect_match name=minor-faults out
	mkdir first
	printf 'EVENTSET\nA cs\n' >first/Mine.txt
	export PCOUNT_GROUP_PATH=none:first
	succeeds pcount --sysroot . --explain -g mine
	expect_match name=cs out
	expect_no_match faults out
	echo nonsense >first/BAD.txt
	succeeds pcount --list-groups
	expect_match '^BAD +- +no .*BAD.txt: there is no EVENTSET' out
	expect_equal "$(grep -ci '^mine ' out)" 1
}

# mistake PATTERN TEXT
mistake() {
	printf '%b\n' "$2" >g.txt
	refused "g.txt:$1" pcount --sysroot skylakex --explain -g ./g.txt
}

test_mistakes_name_the_file_line_and_cause() {
	make_model skylakex skylakex
	mistake ' there is no EVENTSET' 'SHORT x'
	mistake '1: the EVENTSET has no events' 'EVENTSET\nMETRICS\nx 1'
	mistake '2: expected an alias and an event' 'EVENTSET\ncycles'
	mistake "2: unknown event 'cycels'; did you mean cycles" 'EVENTSET\nA cycels'
	mistake '3: line 2 already has the alias' 'EVENTSET\nA cs\na faults'
	mistake "4: 'B' is not an alias" 'EVENTSET\nA vfp_spec\nMETRICS\nx A/B'
	mistake "4: expected an operator or '\\)'" 'EVENTSET\nA cs\nMETRICS\nx (A+1'
	mistake '4: expected a name and a formula' 'EVENTSET\nA cs\nMETRICS\nA/2'
	mistake "2: .*no term 'match0'" 'EVENTSET\nA:MATCH0=1 r1b7'
	mistake '3: .*sum over all boxes' 'EVENTSET\nA cas_count_read\nB cas_count_read'
	mistake '3: line 2 already has A' 'EVENTSET\nA = 1\nA = 2'
	mistake '5: .*A refers to itself' 'EVENTSET\nA = 1+A\nB cs\nMETRICS\nx A'
	mistake "3: unknown event 'cycels'" 'EVENTSET\nTREE\nx {cycels}'
	mistake "1: no TREE has a metric 'y'" 'THRESHOLD y 5\nEVENTSET\nA cs\nTREE\nx A'
	mistake "1: no group 'TMA9' is built in" 'TOP-LEVEL TMA9'
}

test_likwids_options_and_variables() {
	make_model skylakex skylakex
	cat >g.txt <<-'END'
		EVENTSET
		PMC0:EDGEDETECT:THRESHOLD=0x2 UOPS_ISSUED_ANY
		METRICS
		Starts PMC0:EDGEDETECT:THRESHOLD=0x2*num_sockets
		Busy [s] FIXC1*inverseClock
	END
	expect_equal "$(configs skylakex g.txt)" '0x204010e 0x0'
	succeeds pcount --sysroot skylakex --list-groups g.txt
	expect_match 'Starts = .*\*2$' out
	expect_match 'Busy \[s\] = \{cycles\}\*5e-10$' out
}

test_a_users_group_counts_what_it_can() {
	need_perf
	make_model none no-pmu
	printf 'EVENTSET\nA faults\nB cycles\nC branches optional\nMETRICS\nfirst A/B\nsecond A/C\n' >g.txt
	succeeds pcount --sysroot none -g g.txt true
	expect_equal "$(status_of cycles)" not-supported
	expect_match '^first +- .*not-supported'
	expect_no_match '^(branches|second) '
	expect_match 'leaves out branches'
}

test_the_manuals_example_group() {
	need_perf
	example pcount-events.5 group >FAULTS.txt
	succeeds pcount -g FAULTS.txt work pages 1000
	expect_between "$(total Touched)" 4 200
}

test_groups_keep_their_metrics_apart() {
	printf 'EVENTSET\nA faults\nMETRICS\nsame A\nrate A/time\n' >one.txt
	printf 'EVENTSET\nA faults\nMETRICS\nsame A\nrate 2*A/time\nfaults 3*A\n' >two.txt
	succeeds pcount -g one.txt,two.txt true
	expect_equal "$(awk '$1 ~ /^(two:)?(same|rate|faults)$/ { print $1 }' err | xargs)" 'faults same rate two:rate two:faults'
}

test_metric_adds_its_events() {
	need_perf
	succeeds pcount --metric 'twice=2*page-faults-emulation-faults' work pages 500
	expect_between "$(total page-faults)" 500 1000
	expect_equal "$(total twice | cut -d. -f1)" $(($(total page-faults) * 2))
}

# LIKWID has names of its own for many events; any other complaint is a fault.
test_debians_likwid_groups_parse() {
	[ -d $LIKWID_GROUPS ] || skip "needs Debian's likwid package"
	make_model skylakex skylakex
	for folder in "$LIKWID_GROUPS"/*; do
		case $folder in *nvidia*) continue ;; esac
		PCOUNT_GROUP_PATH=$folder pcount --sysroot skylakex --list-groups
	done >out
	grep 'txt:' out | grep -v "txt:[0-9]*: unknown event '" >faults || true
	expect_no_match . faults
	for case in skylakex:skylakeX cascadelake:CLX icelakex:ICX zen2:zen2 zen3:zen3; do
		make_model "${case%:*}" "${case%:*}"
		succeeds pcount --sysroot "${case%:*}" --explain -g "$LIKWID_GROUPS/${case#*:}/FLOPS_DP.txt"
	done
}

# Without the kernel's name for each kind of box, a group would open and count only a part.
test_likwids_groups_resolve_on_their_own_cpus() {
	[ -d $LIKWID_GROUPS ] || skip "needs Debian's likwid package"
	for case in skylakex:skylakeX icelakex:ICX zen3:zen3; do
		model=${case%:*}
		make_model "$model" "$model"
		[ "$model" = zen3 ] || add_uncore_boxes
		PCOUNT_GROUP_PATH=$LIKWID_GROUPS/${case#*:} succeeds pcount --sysroot "$model" --list-groups
		expect_equal "$(awk '$3 != "yes" && $1 !~ /^TMA/ { print $1, $3 }' out | xargs)" 'ENERGY partly'
	done
}

# boxes GROUP: the PMU and code of each counter.
boxes() {
	succeeds pcount --sysroot icelakex --explain -g "$1"
	sed -n 's/.*pmu=\([^ ]*\).* config=\([^ ]*\) .*/\1=\2/p' out | sort -u | xargs
}

test_likwids_counters_name_one_box_each() {
	make_model icelakex icelakex
	printf 'EVENTSET\nMBOX0C0 CAS_COUNT_RD\nMBOX1C0 CAS_COUNT_RD\nMBOX2C1 CAS_COUNT_WR
		METRICS\nlines MBOX0C0+MBOX1C0+MBOX2C1\n' >g.txt
	expect_equal "$(boxes g.txt)" 'uncore_imc_0=0xf04 uncore_imc_2=0x3004'
	succeeds pcount --sysroot icelakex --list-groups g.txt
	expect_match 'lines = \{CAS_COUNT_RD:MBOX0C0\}\+0\+\{CAS_COUNT_WR:MBOX2C1\}$' out
	expect_equal "$(boxes cas_count_read:MBOX0C0)" 'uncore_imc_0=0xf04 uncore_imc_2=0xf04'
	expect_equal "$(boxes cas_count_read:MBOX1C0,cas_count_read:MBOX2C0)" 'uncore_imc_2=0xf04'
	expect_match "^note: .* in only 1 of this machine's 2 boxes"
	model_imc uncore_imc_10 8-15 cas_count_write=event=0x04,umask=0x30
	expect_equal "$(boxes CAS_COUNT_WR:MBOX2C1)" 'uncore_imc_10=0x3004 uncore_imc_2=0x3004'
}

test_likwids_short_form() {
	expect_equal "$(configs skylakex INSTR_RETIRED_ANY:FIXC0,UOPS_ISSUED_ANY:PMC0:THRESHOLD=2)" '0x1 0x200010e'
	expect_equal "$(configs skylakex OS,L1D_REPLACEMENT:PMC0 | tr ' ' '\n' | grep -c 0x151)" 1
	refused "EVENT:COUNTER.*'CYCLES'" pcount --sysroot skylakex --explain -g L1D_REPLACEMENT:PMC0,CYCLES
	refused "unknown event 'L1D_REPLACMENT'" pcount --sysroot skylakex --explain -g L1D_REPLACMENT:PMC0
}

test_doctor_checks_page_faults_and_names_what_is_missing() {
	need_perf
	run pcount --doctor
	expect_match '^  software events +yes' out
	expect_match '^  page-faults .* agrees$' out
	need_no_pmu
	expect_status 0
	expect_match '^  hardware events +no: .*no hardware PMU' out
	expect_match 'not checked.* FLOPS' out
}

test_doctor_finds_this_machines_counters_right() {
	need_pmu
	run pcount --doctor
	expect_match '^  instructions .* agrees$' out
	expect_no_match DIFFERS out
}

run_tests
