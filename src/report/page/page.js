"use strict";

// The values under the pointer show at the same moment in every timeline.
const brief = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 4});

const timelines = [...document.querySelectorAll("[data-steps]")].map(data => {
	const plot = data.closest(".plot");
	const [cursor, tip] = ["cursor", "tip"].map(className => plot.appendChild(
		Object.assign(document.createElement("div"), {className, hidden: true})));
	const steps = data.dataset.steps.split(",").map(step => step.split(" ").map(Number));
	return {plot, cursor, tip, steps};
});

// The axes say k and G, not K and B.
function spell(value) {
	return brief.format(value).replace("K", "k").replace("B", "G");
}

function describe(steps, fraction) {
	const moment = fraction * steps.at(-1)[0];
	const index = steps.findIndex(([end]) => end >= moment);
	const [end, mean, least, greatest] = steps[index];
	const span = [index ? steps[index - 1][0] : 0, end].map(time => +time.toPrecision(5));
	const lines = [`${span.join(" to ")} s`, mean === undefined ? "no value" : spell(mean)];
	if (greatest - least > 0.01 * Math.abs(mean))
		lines.push(`min ${spell(least)}, max ${spell(greatest)}`);
	return lines.join("\n");
}

function show(fraction) {
	for (const {cursor, tip, steps} of timelines) {
		cursor.hidden = tip.hidden = !(fraction >= 0 && fraction <= 1);
		if (tip.hidden)
			continue;
		cursor.style.left = tip.style.left = `${100 * fraction}%`;
		tip.style.translate = fraction > 0.5 ? "calc(-100% - 8px)" : "8px";
		tip.textContent = describe(steps, fraction);
	}
}

for (const {plot} of timelines) {
	plot.onpointermove = plot.onpointerdown = event => {
		const box = plot.getBoundingClientRect();
		show((event.clientX - box.left) / box.width);
	};
	plot.onmouseleave = () => show(NaN);
}
