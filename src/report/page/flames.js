// Draws the flame graphs of --profile. It follows page.js, whose spell() it uses.
const ROW_PX = 19, LEAST_PX = 0.5, LEAST_LABEL_PX = 22;

function element(tag, properties, ...children) {
	const made = Object.assign(document.createElement(tag), properties);
	made.append(...children);
	return made;
}

function numberLists(text) {
	return text ? text.split(",").map(list => list.split(" ").map(Number)) : [];
}

// The frames come with each caller just before its callees.
function readGraph({title, unit, total, frames, changes}, functions) {
	const root = {name: "all", module: "", value: +total, start: 0, depth: 0, callees: []};
	const changed = new Map(numberLists(changes).map(([index, ...sides]) => [index, sides]));
	const path = [root];
	for (const [depth, index, value] of numberLists(frames)) {
		const caller = path[depth - 1], last = caller.callees.at(-1);
		const start = last ? last.start + last.value : caller.start;
		path[depth] = {...functions[index], value, start, depth, caller, callees: [],
			change: changed.get(index)};
		caller.callees.push(path[depth]);
	}
	return {title, unit, root, isCompared: changes !== undefined};
}

function amount(value, unit) {
	return unit === "ns" ? `${+(value / 1e6).toPrecision(4)} ms` : `${spell(value)} ${unit}`.trim();
}

function percent(value, graph) {
	return `${(100 * value / graph.root.value).toFixed(2)}%`;
}

function describeFrame(frame, graph) {
	const module = frame.module && ` (${frame.module})`;
	const change = frame.change?.map(value => amount(value, graph.unit)).join(" to ");
	return `${frame.name}${module}: ${percent(frame.value, graph)}, ` +
		amount(frame.value, graph.unit) + (change ? `; its own count went from ${change}` : "");
}

function hash(text) {
	return [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 7) / 997;
}

// A module has one hue, and its functions differ in lightness.
function colourOf(frame, graph) {
	if (frame.change) {
		const [before, after] = frame.change;
		const strength = Math.abs(after - before) / Math.max(before, after);
		return `hsl(${after > before ? 4 : 214} 90% ${84 - 22 * strength}%)`;
	}
	if (graph.isCompared || !frame.module)
		return "hsl(0 0% 84%)";
	const hue = frame.module === "[kernel]" ? 195 : 5 + 55 * hash(frame.module);
	return `hsl(${hue} 75% ${68 + 12 * hash(frame.name)}%)`;
}

function matchedValue(frame, matches) {
	return matches(frame) ? frame.value
		: frame.callees.reduce((sum, callee) => sum + matchedValue(callee, matches), 0);
}

function setUpFlames(box) {
	const functions = box.dataset.functions.split("\n").map(line => {
		const [name, module] = line.split("\t");
		return {name, module};
	});
	const graphs = [...box.children].map(data => readGraph(data.dataset, functions));
	const choice = element("select", {ariaLabel: "event"},
		...graphs.map(graph => element("option", {}, graph.title)));
	const search = element("input", {type: "search", placeholder: "Search", ariaLabel: "search"});
	const [found, pointed, canvas] = [element("output", {}), element("p", {className: "key"}),
		element("div", {})];
	let graph = graphs[0], focus = graph.root, width;

	function matches(frame) {
		const text = search.value.toLowerCase();
		return text && frame.caller && `${frame.name} ${frame.module}`.toLowerCase().includes(text);
	}

	function bar(frame) {
		const isCaller = frame.depth < focus.depth, title = describeFrame(frame, graph);
		const made = element("div", {title, className: isCaller ? "caller" : "",
			onclick: () => draw(frame), onpointerenter: () => pointed.textContent = title},
			isCaller || frame.value * width > LEAST_LABEL_PX * focus.value ? frame.name : "");
		made.style.top = `${frame.depth * ROW_PX}px`;
		made.style.left = `${isCaller ? 0 : 100 * (frame.start - focus.start) / focus.value}%`;
		made.style.width = `${isCaller ? 100 : 100 * frame.value / focus.value}%`;
		made.style.background = matches(frame) ? "hsl(295 85% 72%)" : colourOf(frame, graph);
		return made;
	}

	function draw(newFocus) {
		focus = newFocus;
		width = canvas.clientWidth;
		const least = LEAST_PX * focus.value / width, frames = [focus];
		for (const frame of frames)
			frames.push(...frame.callees.filter(callee => callee.value >= least));
		canvas.style.height = `${(frames.at(-1).depth + 1) * ROW_PX}px`;
		for (let frame = focus.caller; frame; frame = frame.caller)
			frames.push(frame);
		canvas.replaceChildren();
		frames.forEach(frame => canvas.append(bar(frame)));
		found.value = search.value && `${percent(matchedValue(graph.root, matches), graph)} match`;
		pointed.textContent = describeFrame(focus, graph);
	}

	choice.onchange = () => {
		graph = graphs[choice.selectedIndex];
		draw(graph.root);
	};
	search.oninput = () => draw(focus);
	box.replaceChildren(element("nav", {}, choice, search, found), pointed,
		element("div", {className: "frames"}, canvas));
	draw(focus);
}

document.querySelectorAll(".flames").forEach(setUpFlames);
