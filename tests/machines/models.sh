#!/bin/sh
# Sourced. make_model DIR NAME writes a --sysroot with CPUs 0-3 and the PMUs of that machine.
# Servers have two sockets (CPUs 0-1 and 2-3); mixed cores are split the same way.

INTEL_MODELS='skylake skylakex cascadelake icelake icelakex sapphirerapids emeraldrapids
	graniterapids alderlake raptorlake alderlake-n haswell broadwellx bartlettlake meteorlake
	lunarlake arrowlake pantherlake sierraforest'
AMD_MODELS='zen1 zen2 zen3 zen4 zen5 zen5-d0 zen6'
ARM_MODELS='neoverse-n1 neoverse-n2 neoverse-n2-r0p3 neoverse-v1 neoverse-v2 neoverse-n3
	neoverse-v3 cortex-a76 a64fx'
# shellcheck disable=SC2034 # for the tests
MODELS="$INTEL_MODELS $AMD_MODELS $ARM_MODELS unknown-x86 big-little no-pmu"

# model_files FOLDER NAME=TEXT...
model_files() {
	model_folder=$1
	shift
	[ -d "$model_folder" ] || mkdir -p "$model_folder"
	for model_file; do
		echo "${model_file#*=}" >"$model_folder/${model_file%%=*}"
	done
}

# model_pmu NAME TYPE [FILE=TEXT...]: the next three calls describe it. Type `next` is dynamic.
model_pmu() {
	model_pmu=$model_root/sys/bus/event_source/devices/$1
	model_type=$2
	[ "$2" != next ] || model_type=$((model_next_type += 1))
	shift 2
	model_files "$model_pmu" "type=$model_type" "$@"
}
model_formats() { model_files "$model_pmu/format" "$@"; }
model_events() { model_files "$model_pmu/events" "$@"; }

# model_scaled_events SCALE UNIT NAME=TERMS...
model_scaled_events() {
	model_scale=$1 model_unit=$2
	shift 2
	for model_event; do
		model_events "$model_event" "${model_event%%=*}.scale=$model_scale" \
			"${model_event%%=*}.unit=$model_unit"
	done
}

# model_cpus SOCKETS
model_cpus() {
	model_cpu_folder=$model_root/sys/devices/system/cpu
	model_sockets=0
	[ "$1" -eq 1 ] || model_sockets=0,2
	model_files "$model_cpu_folder" online=0-3 possible=0-3 present=0-3
	for model_cpu in 0 1 2 3; do
		model_siblings=0-3
		[ "$1" -eq 1 ] || model_siblings=$((model_cpu / 2 * 2))-$((model_cpu / 2 * 2 + 1))
		model_files "$model_cpu_folder/cpu$model_cpu/topology" "core_id=$model_cpu" \
			"physical_package_id=$((model_cpu * $1 / 4))" \
			"thread_siblings_list=$model_cpu" "core_cpus_list=$model_cpu" \
			"core_siblings_list=$model_siblings" "package_cpus_list=$model_siblings"
	done
}

# model_x86 VENDOR FAMILY MODEL STEPPING SOCKETS
model_x86() {
	model_cpus "$5"
	for model_cpu in 0 1 2 3; do
		printf 'processor\t: %d\nvendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\n' \
			"$model_cpu" "$1" "$2" "$(($3))"
		printf 'model name\t: Model %s @ 2.00GHz\nstepping\t: %d\ncpu MHz\t\t: 2000.000\n\n' \
			"$model_name" "$4"
	done >"$model_root/proc/cpuinfo"
	model_pmu msr next
	model_formats event=config:0-63
	model_events tsc=event=0x00
	[ "$model_name" = no-pmu ] || model_events aperf=event=0x01 mperf=event=0x02
}

# model_power DOMAIN=TERMS...
model_power() {
	model_pmu power next "cpumask=$model_sockets"
	model_formats event=config:0-7
	model_scaled_events 2.3283064365386962890625e-10 Joules energy-pkg=event=0x02 "$@"
}

# model_intel_core NAME TYPE [FILE=TEXT...]
model_intel_core() {
	model_pmu "$@" rdpmc=1
	model_formats event=config:0-7 umask=config:8-15 edge=config:18 pc=config:19 inv=config:23 \
		cmask=config:24-31 offcore_rsp=config1:0-63 ldlat=config1:0-15
	model_events cpu-cycles=event=0x3c instructions=event=0xc0 branch-instructions=event=0xc4 \
		branch-misses=event=0xc5 cache-references=event=0x2e,umask=0x4f \
		cache-misses=event=0x2e,umask=0x41 bus-cycles=event=0x3c,umask=0x01 \
		ref-cycles=event=0x00,umask=0x03
}

model_skylake_core() {
	model_intel_core cpu 4
	model_formats any=config:21 frontend=config1:0-23
	model_events mem-loads=event=0xcd,umask=0x1,ldlat=3 mem-stores=event=0xd0,umask=0x82 \
		topdown-total-slots=event=0x3c,umask=0x0 topdown-total-slots.scale=4 \
		topdown-recovery-bubbles=event=0xd,umask=0x1,cmask=1 topdown-recovery-bubbles.scale=4 \
		topdown-slots-issued=event=0xe,umask=0x1 topdown-slots-retired=event=0xc2,umask=0x2 \
		topdown-fetch-bubbles=event=0x9c,umask=0x1
}

model_icelake_core() {
	model_intel_core "$@"
	model_formats frontend=config1:0-23
	model_events slots=event=0x00,umask=0x4 topdown-retiring=event=0x00,umask=0x80 \
		topdown-bad-spec=event=0x00,umask=0x81 topdown-fe-bound=event=0x00,umask=0x82 \
		topdown-be-bound=event=0x00,umask=0x83
}

model_golden_cove_core() {
	model_icelake_core "$@"
	model_events topdown-heavy-ops=event=0x00,umask=0x84 topdown-br-mispredict=event=0x00,umask=0x85 \
		topdown-fetch-lat=event=0x00,umask=0x86 topdown-mem-bound=event=0x00,umask=0x87
}

model_gracemont_core() {
	model_intel_core "$@"
	model_events topdown-retiring=event=0xc2,umask=0x0 topdown-bad-spec=event=0x73,umask=0x0 \
		topdown-fe-bound=event=0x71,umask=0x0 topdown-be-bound=event=0x74,umask=0x0
}

model_haswell() {
	model_intel "$@"
	model_intel_core cpu 4
	model_formats any=config:21
}

# model_imc NAME UMASK_BITS ALIAS=TERMS...
model_imc() {
	model_pmu "$1" next "cpumask=$model_sockets"
	model_formats event=config:0-7 "umask=config:$2" edge=config:18 inv=config:23 thresh=config:24-31
	shift 2
	model_scaled_events 6.103515625e-5 MiB "$@"
}

# model_server_uncore UMASK_BITS ALIAS=TERMS...: two boxes, with a gap, and one that is not a box.
model_server_uncore() {
	model_imc uncore_imc_0 "$@"
	model_imc uncore_imc_2 "$@"
	model_imc uncore_imc_free_running_0 8-15 read=event=0xff,umask=0x20
	model_power energy-ram=event=0x03
}

model_client_uncore() {
	model_imc "$@"
	model_power energy-cores=event=0x01 energy-gpu=event=0x04
}

# model_intel MODEL STEPPING SOCKETS
model_intel() { model_x86 GenuineIntel 6 "$@"; }

model_skylake_server() {
	model_intel 0x55 "$1" 2
	model_skylake_core
	model_server_uncore 8-15 cas_count_read=event=0x04,umask=0x03 cas_count_write=event=0x04,umask=0x0c
}

model_rapids() {
	model_intel "$1" 1 2
	shift
	model_golden_cove_core cpu 4
	model_server_uncore 8-15,32-55 "$@"
}

model_hybrid() {
	model_intel "$1" 2 1
	model_golden_cove_core cpu_core 4 cpus=0-1
	model_gracemont_core cpu_atom next cpus=2-3
	model_alderlake_uncore
}

# model_core_ultra MODEL [LOW_POWER_CPU]: from Lunar Lake on, whose umasks have 16 bits.
model_core_ultra() {
	model_intel "$1" 1 1
	model_golden_cove_core cpu_core 4 cpus=0-1
	model_formats umask=config:8-15,40-47
	model_gracemont_core cpu_atom next "cpus=2-$((${2:-4} - 1))"
	model_formats umask=config:8-15,40-47
	[ $# -eq 1 ] || model_intel_core cpu_lowpower next "cpus=$2"
	model_alderlake_uncore
}

# model_boxes NAME UMASK_BITS NUMBER...: other kinds of uncore box, for LIKWID's groups.
model_boxes() {
	model_kind=$1 model_bits=$2
	shift 2
	for model_box; do
		model_pmu "$model_kind$model_box" next "cpumask=$model_sockets"
		model_formats event=config:0-7 "umask=config:$model_bits" filter_state=config1:17-26
	done
}

# add_uncore_boxes: gives the Intel server that was made last the rest of its uncore.
add_uncore_boxes() {
	for model_name in cha upi m2m hbm; do
		model_boxes uncore_$model_name 8-15,32-63 _0 _1
	done
	model_boxes uncore_ubox 8-15 ''
	model_imc uncore_imc_free_running_0 8-15 write=event=0xff,umask=0x21
}

model_alderlake_uncore() {
	for model_box in 0 1; do
		model_client_uncore uncore_imc_free_running_$model_box 8-15 \
			data_read=event=0xff,umask=0x20 data_write=event=0xff,umask=0x30
	done
}

# model_zen FAMILY MODEL DF_EVENT_BITS DF_UMASK_BITS
model_zen() {
	model_x86 AuthenticAMD "$1" "$2" 0 2
	model_power
	model_pmu amd_df next cpumask=0,2
	model_formats "event=config:$3" "umask=config:$4"
	model_pmu amd_l3 next cpumask=0,2
	model_formats event=config:0-7 umask=config:8-15
	if [ "$1" -eq 23 ]; then
		model_formats slicemask=config:48-51 threadmask=config:56-63
	else
		model_formats coreid=config:42-44 enallslices=config:46 enallcores=config:47 \
			sliceid=config:48-50 threadmask=config:56-57
	fi
	model_pmu cpu 4 rdpmc=1
	model_formats event=config:0-7,32-35 umask=config:8-15 edge=config:18 inv=config:23 cmask=config:24-31
	model_events cpu-cycles=event=0x76 instructions=event=0xc0 branch-instructions=event=0xc2 \
		branch-misses=event=0xc3 cache-references=event=0x60,umask=0xff \
		cache-misses=event=0x64,umask=0x09 stalled-cycles-frontend=event=0xa9
}

model_zen_with_umc() {
	model_zen "$1" "$2" 0-7,32-37 8-15,24-27
	model_events ref-cycles=event=0x120,umask=0x01
	for model_box in 0 1 2 3; do
		model_pmu amd_umc_$model_box next cpumask=$((model_box / 2 * 2))
		model_formats event=config:0-7 rdwrmask=config:8-9
	done
}

# model_arm_core PMU FIRST_CPU LAST_CPU PART REVISION [IMPLEMENTER]
model_arm_core() {
	model_cpu=$2
	while [ "$model_cpu" -le "$3" ]; do
		model_files "$model_cpu_folder/cpu$model_cpu/regs/identification" \
			"midr_el1=0x00000000${6:-41}0f$4$5"
		printf 'processor\t: %d\nCPU implementer\t: 0x%s\nCPU architecture: 8\n' "$model_cpu" "${6:-41}"
		printf 'CPU variant\t: 0x0\nCPU part\t: 0x%s\nCPU revision\t: %d\n\n' "$4" "$5"
		model_cpu=$((model_cpu + 1))
	done >>"$model_root/proc/cpuinfo"
	model_pmu "$1" next "cpus=$2-$3"
	model_formats event=config:0-15 long=config1:0 rdpmc=config1:1
	model_arm_events l1i_cache_refill=01 l1i_tlb_refill=02 l1d_cache_refill=03 l1d_cache=04 \
		l1d_tlb_refill=05 inst_retired=08 exc_taken=09 br_mis_pred=10 cpu_cycles=11 br_pred=12 \
		mem_access=13 l1i_cache=14 l1d_cache_wb=15 l2d_cache=16 l2d_cache_refill=17 \
		l2d_cache_wb=18 bus_access=19 inst_spec=1b bus_cycles=1d br_retired=21 \
		br_mis_pred_retired=22 stall_frontend=23 stall_backend=24 l1d_tlb=25 l1i_tlb=26 \
		l3d_cache_refill=2a l3d_cache=2b l2d_tlb_refill=2d l2d_tlb=2f dtlb_walk=34 itlb_walk=35 \
		ll_cache_rd=36 ll_cache_miss_rd=37
}

model_arm_events() {
	for model_event; do
		model_events "${model_event%=*}=event=0x00${model_event#*=}"
	done
}

# model_neoverse PMU PART REVISION
model_neoverse() {
	model_cpus 1
	model_arm_core "$1" 0 3 "$2" "$3"
	[ "$2" = d0c ] || model_arm_events op_retired=3a op_spec=3b stall=3c stall_slot_backend=3d \
		stall_slot_frontend=3e stall_slot=3f
}

make_model() {
	model_root=$1 model_name=$2 model_next_type=$((5 + ${#2} % 7))
	mkdir -p "$1/proc"
	: >"$1/proc/cpuinfo"
	model_pmu software 1
	model_pmu tracepoint 2
	model_pmu breakpoint 5
	case $2 in
	skylake)
		model_intel 0x5e 3 1
		model_skylake_core
		model_client_uncore uncore_imc 8-15 data_reads=event=0x01 data_writes=event=0x02
		;;
	skylakex) model_skylake_server 4 ;;
	cascadelake) model_skylake_server 7 ;;
	icelake)
		model_intel 0x7e 5 1
		model_icelake_core cpu 4
		model_client_uncore uncore_imc 8-15 data_reads=event=0x01 data_writes=event=0x02
		;;
	icelakex)
		model_intel 0x6a 6 2
		model_icelake_core cpu 4
		model_server_uncore 8-15 cas_count_read=event=0x04,umask=0x0f cas_count_write=event=0x04,umask=0x30
		;;
	sapphirerapids) model_rapids 0x8f cas_count_read=event=0x05,umask=0xcf cas_count_write=event=0x05,umask=0xf0 ;;
	emeraldrapids) model_rapids 0xcf cas_count_read=event=0x05,umask=0xcf cas_count_write=event=0x05,umask=0xf0 ;;
	graniterapids)
		model_rapids 0xad cas_count_read_sch0=event=0x05,umask=0xcf cas_count_read_sch1=event=0x06,umask=0xcf \
			cas_count_write_sch0=event=0x05,umask=0xf0 cas_count_write_sch1=event=0x06,umask=0xf0
		;;
	alderlake) model_hybrid 0x97 ;;
	raptorlake) model_hybrid 0xba ;;
	alderlake-n)
		model_intel 0xbe 0 1
		model_gracemont_core cpu 4
		model_alderlake_uncore
		;;
	haswell)
		model_haswell 0x3c 3 1
		model_client_uncore uncore_imc 8-15 data_reads=event=0x01 data_writes=event=0x02
		;;
	broadwellx)
		model_haswell 0x4f 1 2
		model_server_uncore 8-15 cas_count_read=event=0x04,umask=0x03 cas_count_write=event=0x04,umask=0x0c
		;;
	bartlettlake)
		model_intel 0xd7 0 1
		model_golden_cove_core cpu 4
		model_alderlake_uncore
		;;
	meteorlake) model_hybrid 0xaa ;;
	lunarlake) model_core_ultra 0xbd ;;
	arrowlake) model_core_ultra 0xc5 3 ;;
	pantherlake) model_core_ultra 0xcc ;;
	sierraforest)
		model_intel 0xaf 3 2
		model_gracemont_core cpu 4
		model_server_uncore 8-15 cas_count_read_sch0=event=0x05,umask=0xcf cas_count_read_sch1=event=0x06,umask=0xcf \
			cas_count_write_sch0=event=0x05,umask=0xf0 cas_count_write_sch1=event=0x06,umask=0xf0
		;;
	zen1) model_zen 23 0x01 0-7,32-35,59-60 8-15 ;;
	zen2) model_zen 23 0x31 0-7,32-35,59-60 8-15 ;;
	zen3) model_zen 25 0x01 0-7,32-35,59-60 8-15 ;;
	zen4) model_zen_with_umc 25 0x11 ;;
	zen5) model_zen_with_umc 26 0x02 ;;
	zen5-d0) model_zen_with_umc 26 0xd0 ;;
	zen6) model_zen_with_umc 26 0x50 ;;
	neoverse-n1) model_neoverse armv8_pmuv3_0 d0c 1 ;;
	neoverse-n2) model_neoverse armv9_neoverse_n2 d49 0 ;;
	neoverse-n2-r0p3) model_neoverse armv8_pmuv3_0 d49 3 ;;
	neoverse-v1) model_neoverse armv8_neoverse_v1 d40 1 ;;
	neoverse-v2) model_neoverse armv8_pmuv3_0 d4f 0 ;;
	neoverse-n3) model_neoverse armv8_pmuv3_0 d8e 0 ;;
	neoverse-v3) model_neoverse armv8_pmuv3_0 d84 0 ;;
	cortex-a76)
		model_cpus 1
		model_arm_core armv8_cortex_a76 0 3 d0b 0
		;;
	a64fx)
		model_cpus 1
		model_arm_core armv8_pmuv3_0 0 3 001 0 46
		;;
	unknown-x86)
		model_x86 GenuineIntel 31 0xfe 0 1
		model_intel_core cpu 4
		;;
	big-little)
		model_cpus 1
		model_arm_core armv8_cortex_a55 0 1 d05 0
		model_arm_core armv8_cortex_a76 2 3 d0b 0
		;;
	no-pmu) model_intel 0x8f 8 1 ;;
	*)
		echo "make_model: no model $2" >&2
		return 1
		;;
	esac
}

# on MODEL OPTION...: runs pcount on that model, which it makes if need be.
on() {
	[ -d "$1" ] || make_model "$1" "$1"
	sysroot=$1
	shift
	pcount --sysroot "$sysroot" "$@"
}
