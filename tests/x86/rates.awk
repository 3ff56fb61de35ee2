# usage: awk -v cpu=N -f rates.awk EXPLANATION COUNTS
# Holds counts to the rates of model_pmu.c, and prints those that are over 1% off. An estimate may be
# 4% off, since the kernel counts nothing while it switches groups.
# EXPLANATION is the output of pcount --explain. Each line of COUNTS has a run, an event, its
# status and count, the nanoseconds for which the CPU was busy and that elapsed, and the unit.

function hex(text, i, value) {
	for (i = 3; i <= length(text); i++)
		value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
	return value
}

function bits(value, first, count) { return int(value / 2 ^ first) % 2 ^ count }

# In 4096ths.
function coded_rate(event, umask, bit, rate) {
	for (bit = 0; bit <= 8; bit++)
		if (bits(umask ? umask : 256, bit, 1))
			rate += 1 + (7 * event + 13 * bit) % 61
	return rate
}

function core_rate(config, event, umask, threshold, shares) {
	event = bits(config, 0, 8) + 256 * bits(config, 32, 4)
	umask = bits(config, 8, 8)
	threshold = 5 * bits(config, 24, 8) + 3 * bits(config, 18, 1) + 2 * bits(config, 23, 1)
	split("102 26 51 76 25 20 30 51", shares)
	if (threshold)
		return (1 + (coded_rate(event, umask) + threshold) % 509) / 4096
	if ((!event && umask == 4) || (event == hex("0xa4") && umask == 1 && slots && !is_atom))
		return slots * cycles
	if (!event && umask >= 128)
		return slots * cycles * shares[umask - 127] / 255
	if (event == hex("0x3c"))
		return umask ? 1 : cycles
	return coded_rate(event, umask) / 4096
}

# The driver chooses a generic event's code, so the kernel is asked for its rate.
function generic_rate(type, config, command, rate) {
	if (bits(hex(config), 0, 32) < 2 && type == 0)
		return bits(hex(config), 0, 1) ? 1 : cycles
	command = "rate-of " type " " config
	command | getline rate
	close(command)
	return rate
}

# An Intel core counts instructions, and the presets weigh each by the elements of its vector.
function weight(name, config, umask) {
	umask = bits(config, 8, 8)
	if (name !~ /^PAPI_.._OPS/ || bits(config, 0, 8) != hex("0xc7"))
		return 1
	return umask < 4 ? 1 : umask == 4 ? 2 : umask < 32 ? 4 : 8
}

function add_term(name, pmu, type, config, code) {
	code = hex(config)
	if (pmu ~ /^cpu/ && pmu != "cpu" && (pmu == "cpu_atom") != is_atom)
		busy_rate[name] += 0
	else if (pmu ~ /^cpu/)
		busy_rate[name] += type == 0 || type == 3 ? generic_rate(type, config) : weight(name, code) * core_rate(code)
	else if (pmu ~ /^amd_/)
		wall_rate[name] += coded_rate(bits(code, 0, 8), bits(code, 8, 8)) / 4096
	else if (pmu == "power")
		wall_rate[name] = 1e-9 * (name ~ /pkg/ ? 50 : name ~ /cores/ ? 30 : memory_watts)
	else if (name == "cpu-clock")
		wall_rate[name] = 1
	else if (pmu == "msr")
		busy_rate[name] = 1
	else if (pmu == "software")
		is_software[name]
}

BEGIN {
	while ((getline line <"/proc/cmdline") > 0)
		if (sub(/.*model_pmu=/, "", line))
			split(line, model, ",")
	slots = model[4]
	is_atom = model[5] && cpu >= model[5]
	cycles = is_atom ? 2 : 1.5
	# For these servers the driver has a fixed unit, a quarter of the one that the CPU names.
	memory_watts = ENVIRON["MODEL"] ~ /(well|lake)x$/ ? 5 : 20
}

FILENAME == ARGV[1] {
	for (i = 1; i <= NF; i++)
		term[substr($i, 1, index($i, "=") - 1)] = substr($i, index($i, "=") + 1)
	if (!seen[term["name"], term["pmu"], term["config"]]++)
		add_term(term["name"], term["pmu"], term["type"], term["config"])
	next
}

!($2 in is_software) {
	truth = (busy_rate[$2] * $5 + wall_rate[$2] * $6) * ($7 == "MiB" ? 64 / 2 ^ 20 : 1)
	# A whole CPU's TSC runs while it is idle too.
	if ($1 ~ /SYSTEM/ && $2 == "msr/tsc/")
		truth = $6
	status = truth ? "^(exact|estimated)$" : "^(incomplete|not-counted|not-supported)$"
	# An event that names a type of core is truly 0 on the other.
	if (!truth && $2 ~ /^cpu_(core|atom)\// && !$4)
		status = "."
	margin = $3 == "estimated" ? 0.04 : 0.01
	if ($3 !~ status || (truth && ($4 < (1 - margin) * truth || $4 > (1 + margin) * truth)))
		print $1, $2, "is", $4, $3 ", and the model gives", truth
	checked++
}

END { if (!checked) print "no count was checked" }
