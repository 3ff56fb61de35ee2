# usage: awk -v period=SECONDS -v cycles=COLUMN -f recompute.awk intervals.csv report.txt
# Works out the -Stats 2 figures of the first two events from the raw data, and compares them with
# the report's, to the digits that it prints. Prints each difference, then how many agreed.
function summarise(name, top, bottom,    i, n, x, sum, squares) {
	for (i = 1; i <= rows; i++) {
		if (bottom && value[i, bottom] <= 0)
			continue
		x[++n] = value[i, top] / (bottom ? value[i, bottom] : 1)
		sum += x[n]
		if (n == 1 || x[n] < want[name, "minimum"]) want[name, "minimum"] = x[n]
		if (n == 1 || x[n] > want[name, "maximum"]) want[name, "maximum"] = x[n]
	}
	for (i = 1; i <= n; i++)
		squares += (x[i] - sum / n) ^ 2
	want[name, "n"] = n + 0
	want[name, "total"] = sum
	if (n) want[name, "mean"] = sum / n
	if (n > 1) want[name, "std.dev."] = sqrt(squares / (n - 1))
}

function check(printed, name, row,    parts, digits, unit, off) {
	split(printed, parts, "e")
	digits = index(parts[1], ".") ? length(parts[1]) - index(parts[1], ".") : 0
	unit = 10 ^ (parts[2] - digits)
	off = printed - want[name, row]
	if (printed == "-" ? want[name, row] == "" : off * off <= (0.51 * unit + 1e-13 * printed) ^ 2)
		agreed++
	else
		print name, row, "is", printed, "and not", want[name, row]
}

FNR == NR {
	columns = split($0, cell, ",")
	if (NR == 1)
		next
	rows++
	for (i = 2; i <= columns; i++)
		value[rows, i] = cell[i] + 0
	next
}

FNR == 1 {
	if (rows > 1 && value[rows, 2] < period / 2) {
		for (i = 3; i <= columns; i++)
			value[rows - 1, i] += value[rows, i]
		rows--
	}
	summarise("cycles", cycles)
	summarise("counts0", 3)
	summarise("counts1", 4)
	summarise("per-cycle0", 3, cycles)
	summarise("per-cycle1", 4, cycles)
	summarise("ratio0", 3, 4)
	summarise("ratio1", 4, 3)
	want["per-cycle0", "total"] = want["counts0", "total"] / want["cycles", "total"]
	want["per-cycle1", "total"] = want["counts1", "total"] / want["cycles", "total"]
}

/^  Events .* intervals / { block = "counts" }
/^  Events per / { block = "per-cycle"; $1 = "total" }
/^  Ratio, / { block = "ratio" }

$1 ~ /^(total|minimum|maximum|mean|std\.dev\.)$/ {
	check($(NF - 1), block 0, $1)
	check($NF, block 1, $1)
	if (block == "counts")
		check($(NF - 2), "cycles", $1)
	if ($1 == (block == "counts" ? "total" : "minimum"))
		check($2, block 0, "n")
	if ($1 == "minimum" && block == "ratio")
		check($3, "ratio1", "n")
}

END { print agreed + 0, "agreed" }
