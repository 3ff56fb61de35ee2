"use strict";

const brief = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 4});

// The axes say k and G, not K and B.
function spell(value) {
	return brief.format(value).replace("K", "k").replace("B", "G");
}

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children);
	return made;
}

// Lets the arrow keys step through a plot's items, and calls visit() with the index of each.
function stepByKeys(plot, count, visit) {
	let at = -1;
	plot.tabIndex = 0;
	plot.onkeydown = event => {
		const next = {ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: count - 1}[event.key];
		if (next === undefined)
			return;
		event.preventDefault();
		visit(at = Math.max(0, Math.min(next, count - 1)));
	};
}

// The values under the pointer show at the same moment in every timeline.
const timelines = [...document.querySelectorAll("[data-steps]")].map(data => {
	const plot = data.closest(".plot");
	const [cursor, tip] = ["cursor", "tip"].map(className =>
		plot.appendChild(element("div", {className, hidden: true})));
	const steps = data.dataset.steps.split(",").map(step => step.split(" ").map(Number));
	return {plot, cursor, tip, steps};
});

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

for (const {plot, steps} of timelines) {
	plot.onpointermove = plot.onpointerdown = event => {
		const box = plot.getBoundingClientRect();
		show((event.clientX - box.left) / box.width);
	};
	plot.onmouseleave = plot.onblur = () => show(NaN);
	stepByKeys(plot, steps.length, index =>
		show(((steps[index - 1]?.[0] ?? 0) + steps[index][0]) / 2 / steps.at(-1)[0]));
}

// A bar, dot or process that is pointed at, tapped or stepped to is described below its plot.
for (const plot of document.querySelectorAll(".plot")) {
	const items = [...plot.querySelectorAll(".bar, .dot, :scope > span")];
	if (!items.length)
		continue;
	const output = plot.parentNode.appendChild(element("output", {className: "key"}));
	const choose = item => {
		plot.querySelector(".chosen")?.classList.remove("chosen");
		item.classList.add("chosen");
		output.value = item.title ?? item.textContent;
	};
	for (const item of items)
		item.onpointerenter = item.onclick = () => choose(item);
	stepByKeys(plot, items.length, index => choose(items[index]));
}

// A tap on a rounded number or a short path swaps it for the whole.
for (const cell of document.querySelectorAll("td[title]"))
	cell.onclick = () => [cell.textContent, cell.title] = [cell.title, cell.textContent];
