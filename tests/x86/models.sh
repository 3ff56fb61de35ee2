#!/bin/sh
# The plain commands and every group, on every model.
. "$(dirname "$0")/../lib.sh"
. "$TOP/tests/modelled.sh"

ROUNDS=15000000

# The groups that the guest's model cannot have. No Intel model has memory controllers, and
# Linux 6.12 has no energy events for Sierra Forest and Granite Rapids.
lacking_groups() {
	case $MODEL in
	haswell) echo MEM FLOPS_DP FLOPS_SP FLOPS ;;
	alderlake-n) echo L2 MEM L3 FLOPS_DP FLOPS_SP FLOPS ;;
	sierraforest) echo L2 MEM ENERGY ;;
	graniterapids | icelakex-vm | sapphirerapids-vm) echo MEM ENERGY ;;
	zen1) echo TMA TMA2 ;;
	zen[23]) echo FLOPS_DP FLOPS_SP TMA TMA2 ;;
	zen3-vm) echo MEM FLOPS_DP FLOPS_SP TMA ENERGY TMA2 ;;
	zen4) echo FLOPS_DP FLOPS_SP ;;
	zen[56]) ;;
	*) echo MEM ;;
	esac
}

# expect_modelled CPU: the counts in the file `counts`, from that CPU; see rates.awk.
expect_modelled() {
	pcount --explain -c "$1" -e "$(cut -d' ' -f2 counts | sort -u | paste -sd,)" >explanation 2>notes
	taskset -c "$1" awk -v cpu="$1" -f "$TOP/tests/x86/rates.awk" explanation counts >wrong
	[ ! -s wrong ] || fail "$(cat wrong)"
}

# count_groups CPU: the groups that the model must have, there. It makes the file `counts`.
count_groups() {
	succeeds pcount --list-groups
	expect_equal "$(awk '$3 != "yes" { print $1 }' out | xargs)" "$(lacking_groups)"
	awk '$3 == "yes" { print $1 }' out | while read -r group; do
		[ "$group" = SYSTEM ] && where=-c$1 || where=-etask-clock
		taskset -c "$1" pcount --json -o "$group.json" -g "$group" "$where" work loop $ROUNDS
	done
	# Under -c the CPU was busy for its instructions, and otherwise for the task-clock.
	jq -r '(.events | map({(.name): .value}) | add) as $count | (1e9 * .elapsed_s) as $elapsed |
		input_filename as $run | .events[] | [$run, .name, .status, .value // 0,
		$count["task-clock"] // $count.instructions, $elapsed, .unit] | join(" ")' ./*.json >counts
}

# guest: all skylake,linux=6.1 icelakex,linux=6.1 alderlake,linux=6.1 zen3,linux=6.1
test_cycles_and_instructions() {
	succeeds pcount -e cycles,instructions work loop $ROUNDS
	if [ "$MODEL" = zen3-dead ]; then
		expect_equal "$(status_of cycles) $(status_of instructions)" 'not-supported not-supported'
		expect_no_match '^IPC +[0-9]'
		expect_match '^note: .*hypervisor'
		return
	fi
	expect_between "$(total instructions)" $((2 * ROUNDS)) $((2 * ROUNDS + STARTUP))
	expect_count cycles exact "1.5 * $(total instructions)" 0.1
	expect_near "$(total IPC)" 2/3 0.1
}

test_the_first_look() {
	succeeds pcount -g 0 -Stats 2 work loop $ROUNDS
	if [ "$MODEL" = zen3-dead ]; then
		expect_between "$(total task-clock)" $((2 * ROUNDS)) $((2 * ROUNDS + STARTUP))
		return
	fi
	cycles=$(field total 3)
	expect_between "$cycles" $((3 * ROUNDS)) $((3 * ROUNDS + 3 * STARTUP / 2))
	awk -v busy=$((2 * cycles / 3)) '$1 == "Event" { first = NR + 2 }
		first && (NR == first || NR == first + 1) { print 0, $1, (NF > 3 ? $4 : "exact"), $2, busy }' \
		err >counts
	expect_modelled 0
	expect_near "$(awk '/Events per cycle/ { print $4 }' err)" "$(field total 4) / $cycles"
	expect_match 'Ratio, event 0/1'
}

# guest: haswell broadwellx skylake skylakex cascadelakex icelakex icelakex-vm tigerlake
# guest: sapphirerapids graniterapids sierraforest alderlake-n alderlake meteorlake lunarlake
# guest: zen1 zen2 zen3 zen3-vm zen4 zen5 zen6 arrowlake sapphirerapids-vm
# guest: skylake,linux=6.1 icelakex,linux=6.1 alderlake,linux=6.1 zen3,linux=6.1
test_every_group_has_the_modelled_counts() {
	need jq
	count_groups 0
	expect_modelled 0
	expect_equal "$(jq -r '.metrics[] | select(.value == null) | .name' ./*.json | grep -v :cpu_atom)" ''
}

# guest: alderlake meteorlake lunarlake alderlake,linux=6.1
test_every_group_on_an_efficiency_core() {
	need jq
	count_groups 1
	expect_modelled 1
}

# Here events open and run, and most or all of them stay at zero.
# guest: icelakex-basic zen3-dead
test_no_group_passes_off_a_dead_counter_as_zero() {
	need jq
	for group in $(seq 0 17); do
		[ "$group" = 16 ] && where=-a || where=--
		run pcount --json -o "$group.json" -g "$group" "$where" work loop $ROUNDS
		[ "$status" = 0 ] || expect_match 'cannot be measured'
	done
	expect_equal "$(jq -r '.events[] | select(.value == 0 and .status == "exact") | .name' ./*.json |
		grep -Ev 'faults|switches|migrations|idle-time')" ''
	expect_equal "$(jq -r '.events[0].status' 0.json 15.json 16.json | xargs)" 'exact exact exact'
}

run_tests
