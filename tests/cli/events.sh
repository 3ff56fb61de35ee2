#!/bin/sh
# Event names on model machines, by what --explain would open. The codes are the vendors'.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/machines/models.sh"

# opens 'PMU:CONFIG ...' MODEL OPTION...
opens() {
	expected=$1
	shift
	succeeds on "$@" --explain
	# pcount adds cycles to keep the time on a type of core that counts nothing else.
	case $* in *-e*cycles*) ;; *) grep -v 'name=cycles$' out >asked && mv asked out ;; esac
	expect_equal "$(sed -n 's/.*pmu=\([^ ]*\) .* config=\([^ ]*\) .*/\1:\2/p' out | xargs)" "$expected"
}

test_terms_take_their_bits_from_sysfs() {
	opens cpu:0x28401c7 skylake -e cpu/event=0xc7,umask=1,cmask=2,inv,edge/
	opens cpu:0x80003c skylake -e cpu/inv,config=0x3c/
	opens cpu:0x1000000c0 zen4 -e cpu/event=0x1c0/
	opens cpu:0x100000120 zen4 -e 'CPU/Event=0x120, umask=0x01, period=1000/'
	opens cpu:0x1b7 skylake -e cpu/event=0xb7,umask=1,offcore_rsp=0x10001,name=reads/u
	expect_match 'config1=0x10001 .*name=reads$' out
	refused "0x1c0 is too wide for 'event'" on skylake --explain -e cpu/event=0x1c0/
	refused "no term 'any'; it has cmask" on icelakex --explain -e cpu/event=0x3c,any=1/
}

test_terms_change_a_named_event() {
	opens cpu:0x180003c skylake -e cycles/cmask=1,inv/
	opens cpu:0x10001c7 skylake -e cpu/fp_arith_inst_retired.scalar_double,cmask=1/
	opens cpu:0x1cd skylake -e cpu/mem-loads,ldlat=30/
	expect_match config1=0x1e out
	echo 'event=0x10,umask=?' >skylake/sys/bus/event_source/devices/cpu/events/blank
	opens cpu:0x210 skylake -e cpu/blank,umask=2/
	refused "needs a value for the term 'umask'" on skylake --explain -e cpu/blank/
}

test_precise_modifiers_set_precise_ip() {
	succeeds on skylake --explain -e cycles:pp,branches,cs:p
	expect_equal "$(grep precise out | sed 's/.* precise=//')" '2 name=cycles:pp'
	succeeds on skylake --explain -e cycles:P
	expect_no_match precise out
	model_files skylake/sys/bus/event_source/devices/cpu/caps max_precise=3
	succeeds on skylake --explain -e cycles:P
	expect_match ' precise=3 ' out
	refused 'p may be given at most three times' on skylake --explain -e cycles:pppp
}

test_load_latency_events_are_not_counted() {
	for event in mem-loads cpu/mem-loads,ldlat=30/pp cpu/event=0xcd,umask=1,ldlat=4/; do
		succeeds on skylake -e "$event" true
		expect_match "^$event .*not-supported"
		expect_match 'only when PEBS samples it'
	done
}

test_boxes_are_summed_and_free_running_ones_are_not_boxes() {
	for event in uncore_imc/cas_count_read/ imc/event=4,umask=3/ cas_count_read dram-reads; do
		opens 'uncore_imc_0:0x304 uncore_imc_2:0x304' skylakex -e $event
	done
	opens uncore_imc_2:0x304 skylakex -e uncore_imc_2/cas_count_read/
	refused 'did you mean uncore_imc/cas_count_read/' on skylakex --explain -e uncore_imc/cas_count_reed/
}

test_each_type_of_core_gets_its_own_encoding() {
	succeeds on alderlake --explain -e cycles
	atom=$(cat alderlake/sys/bus/event_source/devices/cpu_atom/type)
	opens "cpu_core:0x400000000 cpu_atom:$(printf 0x%x00000000 "$atom")" alderlake -e cycles
	opens 'cpu_core:0xe12 cpu_atom:0xe08' alderlake -e DTLB_LOAD_MISSES_WALK_COMPLETED
	opens cpu_atom:0x7ec4 alderlake -e cpu_atom/br_inst_retired.cond/
	opens 'armv8_cortex_a55:0x11 armv8_cortex_a76:0x11' big-little -e cycles
	opens 'uncore_imc_free_running_0:0x20ff uncore_imc_free_running_1:0x20ff' alderlake -e dram-reads
}

test_slots_has_the_modes_of_its_top_down_events() {
	succeeds on icelakex --explain -e topdown-retiring:u,topdown-fe-bound:k
	expect_equal "$(sed 's/ .* modes=/:/; s/ name=/:/' out | xargs)" \
		'group=0:u:slots group=0:u:topdown-retiring:u group=1:k:slots group=1:k:topdown-fe-bound:k'
}

test_arm_counts_retired_branches() {
	opens 'armv8_pmuv3_0:0x21 armv8_pmuv3_0:0x22' neoverse-n1 -e branches,branch-misses
	opens 'cpu:0x4 cpu:0x5' skylake -e branches,branch-misses
}

test_amds_missing_uncore_names_its_module() {
	make_model zen4 zen4
	make_model zen2 zen2
	rm -r zen?/sys/bus/event_source/devices/amd_*
	refused 'no PMU named amd_umc; .*Linux 6.7.*modprobe amd-uncore' on zen4 --explain -g MEM
	refused 'no PMU named amd_df; .*modprobe amd-uncore' on zen2 --explain -g MEM
	succeeds on zen4 --explain -e amd_umc_0/event=1/
	expect_match 'modprobe amd-uncore'
}

test_slots_leads_by_encoding_not_by_name() {
	opens 'cpu:0x400 cpu:0x8100' icelakex -e r8100
	opens cpu:0xc2 alderlake-n -e topdown-retiring
}

test_each_memory_controller_is_opened_once_for_each_socket() {
	succeeds on sapphirerapids --explain -g MEM
	boxes=$(find sapphirerapids -name 'uncore_imc_[0-9]*' -prune | wc -l)
	expect_equal "$(grep 'config=0xcf05 .* cpus=0,2 name=dram-reads$' out | cut -d' ' -f2 | sort -u | wc -l)" "$boxes"
	expect_equal "$(wc -l <out)" $((2 * boxes))
}

test_a_description_of_an_arm_machine_may_lack_the_events_files() {
	make_model v2 neoverse-v2
	find v2 -path '*/events/*' ! -name cpu_cycles -exec rm {} +
	opens 'armv8_pmuv3_0:0x75 armv8_pmuv3_0:0x13' v2 -e vfp_spec,mem_access
	opens 'armv8_pmuv3_0:0x80c1 armv8_pmuv3_0:0x80c0' v2 -g FLOPS
	opens armv8_pmuv3_0:0x23 v2 -e r23
}

test_a_mistake_after_a_colon_is_not_blamed_on_tracefs() {
	refused 'write it as L1D.REPLACEMENT$' on skylake --explain -e L1D:REPLACEMENT
	refused 'modifiers after one colon' on skylake --explain -e cycles:u:k
	refused "'x' is not made of the modifiers" on skylake --explain -e PAPI_TOT_INS:x
}

test_an_unknown_model_has_generic_raw_and_sysfs_events() {
	opens 'cpu:0x0 cpu:0x1c7 msr:0x1' unknown-x86 -e cycles,r1c7,aperf,l1d.replacement
	expect_match '^note: l1d.replacement: '
}

test_without_a_pmu_known_names_are_absent_and_wrong_ones_errors() {
	opens 'software:0x1 software:0x3 software:0x4 software:0x2' no-pmu
	opens software:0x3 no-pmu -e cs,cycles,r3c,cpu/event=1/,PAPI_DP_OPS,power/energy-pkg/
	expect_match 'no hardware PMU'
	expect_no_match sudo
	refused 'did you mean instructions' on no-pmu --explain -e instrutions
	refused "unknown event 'pwoer/energy-pkg/'" on no-pmu --explain -e pwoer/energy-pkg/
}

test_software_events_read_nothing_from_sysfs() {
	need strace
	need_plain_build
	strace -o calls true || skip "needs ptrace"
	succeeds strace -o calls pcount --explain -e task-clock,cs,mem:0x1000
	expect_no_match event_source calls
}

test_tracepoints() {
	opens software:0x3 no-pmu -e 'cs,sched:*'
	expect_match 'mount -t tracefs'
	events=no-pmu/sys/kernel/debug/tracing/events
	model_files $events enable=0
	model_files $events/syscalls enable=0
	model_files $events/syscalls/sys_enter_read id=17
	model_files $events/syscalls/sys_enter_write id=18
	model_files $events/syscalls/sys_exit_read id=19
	opens 'tracepoint:0x11 tracepoint:0x12' no-pmu -e 'syscalls:sys_enter_*:u'
	expect_match 'name=syscalls:sys_enter_write:u$' out
	opens 'tracepoint:0x11 tracepoint:0x12 tracepoint:0x13' no-pmu -e '*:*'
	opens tracepoint:0x13 no-pmu -e SYSCALLS:sys_exit_READ
	refused 'did you mean syscalls:sys_enter_write' on no-pmu --explain -e syscalls:sys_enter_wrote
	refused 'unknown event' on no-pmu --explain -e 'block:*'
}

test_detail_levels_add_cache_events() {
	for level in d:5 dd:11 ddd:13; do
		succeeds on skylake --explain -e cycles "-${level%:*}"
		expect_equal "$(grep -c config= out)" "${level#*:}"
	done
}

test_papi_presets_follow_the_model() {
	opens 'cpu:0x1c7 cpu:0x4c7 cpu:0x10c7' skylake -e PAPI_DP_OPS
	opens 'cpu:0x1c7 cpu:0x4c7 cpu:0x10c7 cpu:0x40c7' skylakex -e papi_dp_ops
	opens 'cpu:0x8f03 cpu:0xaf03' zen5 -e PAPI_DP_OPS
	opens cpu:0x1 zen4 -e PAPI_TOT_INS,PAPI_DP_OPS,PAPI_FMA_INS
}

# The kernel's own names and what is built on them may be missing; nothing else may.
test_every_event_of_a_models_tables_resolves_there() {
	awk '$2 == "-" { print $1 " " }' "$TOP"/events/tables/* >lacking
	for model in $INTEL_MODELS $AMD_MODELS $ARM_MODELS; do
		succeeds on "$model" --list '*'
		awk '$2 == "model" && $3 != "available" && $1 !~ /^(smi|slots|tsc|.perf)$|energy|ENERGY|^topdown|^dram-/' out |
			grep -Ev '^([A-Z2]+\.|UNCORE_|TEMP_|DRAM_CHANNEL)' | grep -vFf lacking >missing || true
		expect_no_match . missing
	done
}

test_list_finds_parts_of_names_and_sources() {
	succeeds on skylake --list L1D_REPL
	expect_match '^l1d.replacement ' out
	succeeds on skylake --list sysfs
	expect_equal "$(awk '{ print $2 }' out | uniq)" sysfs
}

test_list_begins_each_line_with_a_name_that_resolves() {
	succeeds on sapphirerapids --list
	for name in cycles page-faults l1d.replacement PAPI_DP_OPS uncore_imc/cas_count_read/ msr/tsc/; do
		expect_equal "$(field $name 3 out)" available
	done
	succeeds on sapphirerapids --explain -e "$(awk '{ print $1 }' out | xargs | tr ' ' ,)"
	succeeds on no-pmu --list FAULTS
	expect_no_match cycles out
	expect_match '^page-faults ' out
	succeeds on no-pmu --list '*cycles'
	expect_equal "$(field cycles 3 out)" not-supported
}

write_intel_list() {
	cat >list.json <<-'END'
		{"Header": {}, "Events": [
		{"EventName": "MY.STALLS", "EventCode": "0xA3", "UMask": "0x04", "CounterMask": "4", "Invert": "1",
		 "MSRIndex": "0x00", "BriefDescription": "Stalls \u001b[31m"},
		{"EventName": "MY.OFFCORE", "EventCode": "0xB7, 0xBB", "UMask": "0x01", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001"},
		{"EventName": "MY.BROKEN", "EventCode": "zero"},
		{"EventName": "MY.BOX", "EventCode": "0x02", "UMask": "0x08", "Unit": "iMC"},
		{"EventName": "TOPDOWN.SLOTS", "EventCode": "0x00", "UMask": "0x04"},
		{"EventName": "L1D.REPLACEMENT", "EventCode": "0x99"}]}
	END
}

test_event_file_from_intel() {
	write_intel_list
	opens 'cpu:0x48004a3 cpu:0x1b7 cpu:0x151' skylakex --event-file list.json -e my_stalls,MY.OFFCORE,l1d.replacement
	expect_match config1=0x10001 out
	opens 'uncore_imc_0:0x802 uncore_imc_2:0x802' skylakex --event-file list.json -e my.box
	opens cpu_core:0x48004a3 alderlake --event-file list.json -e my.stalls
	refused "list.json:5: EventCode: 'zero'" on skylakex --explain --event-file list.json -e my.broken
	refused 'lists Intel events' on zen4 --explain --event-file list.json -e my.stalls
	succeeds on zen4 --explain --event-file list.json -e cycles
	expect_match '^note: .*lists Intel events'
	succeeds on skylakex --event-file list.json --list my.stalls
	expect_match '^MY.STALLS +vendor +available +Stalls \\x1b' out
}

test_event_file_from_the_kernel_and_from_arm() {
	echo '[{"MetricName": "m"}, {"EventName": "wide", "EventCode": "0x1a0", "UMask": "0x1e"},
		{"EventName": "cas", "EventCode": "0x0a", "RdWrMask": "0x2", "Unit": "UMCPMC"}]' >amd.json
	opens 'cpu:0x100001ea0 amd_umc_0:0x20a amd_umc_1:0x20a amd_umc_2:0x20a amd_umc_3:0x20a' zen4 --event-file amd.json -e wide,cas
	echo '[{"EventName": "wide", "EventCode": "0xa0"}]' >mine.json
	refused 'several types of core' on alderlake --explain --event-file mine.json -e wide
	echo '{"cpuid": "0x41d0b", "events": [{"name": "MINE", "code": 121}]}' >data.json
	opens armv8_cortex_a76:0x79 big-little --event-file data.json -e mine
	opens armv8_pmuv3_0:0x79 neoverse-n1 --event-file data.json -e mine
	expect_match 'for another core'
	echo '{"product_configuration": {"part_num": "0xd4f"}, "events": {"MINE": {"code": "0x80C1"}}}' >telemetry.json
	opens armv8_pmuv3_0:0x80c1 neoverse-v2 --event-file telemetry.json -e mine
}

test_bad_event_files() {
	refused 'none.json: No such file' pcount --explain --event-file none.json
	printf '[\n{"EventName": }]' >bad.json
	refused 'bad.json:2:' pcount --explain --event-file bad.json
	echo '{"Metrics": []}' >metrics.json
	refused "Intel's own format of metrics .* metrics/perf" pcount --explain --event-file metrics.json
	echo '{}' >empty.json
	refused 'no events found' pcount --explain --event-file empty.json
	refused 'limit|NUL' pcount --explain --event-file /dev/zero
}

test_encodings_agree_with_libpfm4() {
	need python3
	python3 -c 'import ctypes; ctypes.CDLL("libpfm.so.4")' 2>/dev/null || skip "needs libpfm4"
	BUILD=$BUILD "$TOP/tests/check-encodings" --libpfm
}

test_encodings_agree_with_the_vendors_lists() {
	[ -d "${VENDOR_EVENTS:-}" ] || skip "needs VENDOR_EVENTS to name a folder of vendors' lists"
	need python3
	BUILD=$BUILD "$TOP/tests/check-encodings" "$VENDOR_EVENTS"
}

run_tests
