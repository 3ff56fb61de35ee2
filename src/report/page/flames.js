// Draws the flame graphs of --profile. It follows page.js, and uses its spell() and element().
const ROW_PX = 19, LEAST_PX = 0.5, LEAST_LABEL_PX = 22, MOST_MATCHES = 8;

function numberLists(text) {
	return text ? text.split(",").map(list => list.split(" ").map(Number)) : [];
}

function addCallee(caller, func, value) {
	const frame = {func, value, depth: caller.depth + 1, caller, callees: []};
	caller.callees.push(frame);
	return frame;
}

function makeRoot(total) {
	return {func: {name: "all", module: ""}, value: total, start: 0, depth: 0, callees: []};
}

// Lists a tree's frames by depth, and places the callees of each side by side.
function layOut(root) {
	const frames = [root];
	for (const frame of frames) {
		let start = frame.start;
		for (const callee of frame.callees) {
			callee.start = start;
			start += callee.value;
			frames.push(callee);
		}
	}
	return frames;
}

// The frames come with each caller just before its callees.
function readCallees(graph, functions) {
	const path = [makeRoot(graph.total)];
	for (const [depth, index, value, own] of numberLists(graph.data.frames))
		path[depth] = Object.assign(addCallee(path[depth - 1], functions[index], value), {own});
	return layOut(path[0]);
}

// The top row has each function's own count, as in the table, and its callers are below it.
function invert(graph, callees) {
	const root = makeRoot(graph.total), tops = new Map();
	for (const {func, own} of graph.totals.filter(total => total.own > 0))
		tops.set(func, addCallee(root, func, own));
	for (let frame of callees.filter(frame => frame.own > 0)) {
		const own = frame.own;
		while (frame.func.isInlined)
			frame = frame.caller;
		for (let at = tops.get(frame.func); at && (frame = frame.caller).caller; at.value += own)
			at = at.callees.find(({func}) => func === frame.func) ?? addCallee(at, frame.func, 0);
	}
	const frames = [root];
	for (const frame of frames)
		for (const callee of frame.callees.sort((a, b) => b.value - a.value))
			frames.push(callee);
	return layOut(root);
}

function readGraph(data, functions) {
	return {data, total: +data.total,
		totals: numberLists(data.totals).map(([index, value, own]) =>
			({func: functions[index], value, own})),
		changes: new Map(numberLists(data.changes).map(([index, ...sides]) =>
			[functions[index], sides]))};
}

function amount(value, {data: {unit}}) {
	return unit === "ns" ? `${+(value / 1e6).toPrecision(4)} ms` : `${spell(value)} ${unit}`.trim();
}

function percent(value, graph) {
	return `${(100 * value / graph.total).toFixed(1)}%`;
}

function fullName({name, module, isInlined}) {
	return name + (isInlined ? " (inlined)" : module && ` (${module})`);
}

function describeFrame(frame, graph) {
	const change = graph.changes.get(frame.func)?.map(value => amount(value, graph)).join(" to ");
	return `${percent(frame.value, graph)}, ${amount(frame.value, graph)}: ${fullName(frame.func)}` +
		(change ? `; its own count went from ${change}` : "");
}

function hash(text) {
	return [...text].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 7) / 997;
}

// A module has one hue, and its functions differ in lightness.
function colourOf(func, graph) {
	if (graph.changes.has(func)) {
		const [before, after] = graph.changes.get(func);
		const strength = Math.abs(after - before) / Math.max(before, after);
		return `hsl(${after > before ? 4 : 214} 90% ${84 - 22 * strength}%)`;
	}
	if ("changes" in graph.data || !func.module)
		return "hsl(0 0% 84%)";
	const hue = func.module === "[kernel]" ? 195 : 5 + 55 * hash(func.module);
	return `hsl(${hue} 75% ${68 + 12 * hash(func.name)}%)`;
}

function menu(ariaLabel, texts) {
	const options = [...new Set(texts)].map(value => element("option", {value}, value));
	return element("select", {ariaLabel, hidden: options.length < 2}, ...options);
}

function setUpFlames(box) {
	const functions = box.dataset.functions.split("\n").map(line => {
		const [name, module, isInlined] = line.split("\t");
		return {name, module, isInlined};
	});
	const graphs = [...box.children].map(({dataset}) => readGraph({...dataset}, functions));
	const [part, title] = ["part", "title"].map(key =>
		menu(key === "part" ? "part of the run" : "event", graphs.map(graph => graph.data[key])));
	const direction = menu("direction", ["callees", "callers"]);
	const search = element("input", {type: "search", placeholder: "Search", ariaLabel: "search"});
	const found = element("div", {className: "found key", ariaLive: "polite"});
	const pointed = element("output", {className: "key"});
	const canvas = element("div", {tabIndex: 0, role: "application", ariaLabel: "flame graph"});
	const scroller = element("div", {className: "frames"}, canvas);
	let graph, frames, zoomed, chosen, bars;

	function matches(func) {
		const text = search.value.toLowerCase();
		return text && `${func.name} ${func.module}`.toLowerCase().includes(text);
	}

	function bar(frame, width) {
		const isCaller = frame.depth < zoomed.depth;
		const made = element("div", {onclick: () => zoom(frame), title: describeFrame(frame, graph),
			className: `${isCaller ? "caller" : ""} ${frame.func.isInlined ? "inlined" : ""}`,
			// A redraw makes a resting pointer enter a bar, which would hide the keyboard's choice.
			onpointermove: () => pointed.value = made.title},
			isCaller || frame.value * width > LEAST_LABEL_PX * zoomed.value ? frame.func.name : "");
		made.style.top = `${frame.depth * ROW_PX}px`;
		made.style.left = `${isCaller ? 0 : 100 * (frame.start - zoomed.start) / zoomed.value}%`;
		made.style.width = `${isCaller ? 100 : 100 * frame.value / zoomed.value}%`;
		made.style.background = frame.caller && matches(frame.func) ? "hsl(295 85% 72%)"
			: colourOf(frame.func, graph);
		return made;
	}

	function choose(frame) {
		bars.get(chosen)?.classList.remove("chosen");
		bars.get(chosen = frame).classList.add("chosen");
		pointed.value = describeFrame(frame, graph);
		const top = frame.depth * ROW_PX;
		scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop,
			top + ROW_PX - scroller.clientHeight));
	}

	function zoom(frame) {
		const width = canvas.clientWidth, shown = [zoomed = frame];
		for (const {callees} of shown)
			for (const callee of callees)
				if (callee.value * width >= LEAST_PX * zoomed.value)
					shown.push(callee);
		canvas.style.height = `${(shown.at(-1).depth + 1) * ROW_PX}px`;
		for (let caller = zoomed.caller; caller; caller = caller.caller)
			shown.push(caller);
		bars = new Map(shown.map(frame => [frame, bar(frame, width)]));
		canvas.replaceChildren();
		bars.forEach(made => canvas.append(made));
		choose(zoomed);
	}

	// Zooms in on a function's widest frame. The view by callers has it if this one is too coarse.
	function goTo(func) {
		const widest = frames.filter(frame => frame.func === func).sort((a, b) => b.value - a.value)[0];
		if (widest) {
			zoom(widest);
			canvas.focus({preventScroll: true});
			return;
		}
		direction.selectedIndex = 1 - direction.selectedIndex;
		showGraph();
		zoom(frames.find(frame => frame.func === func) ?? frames[0]);
	}

	function showMatches() {
		const all = graph.totals.filter(({func}) => matches(func)).sort((a, b) => b.value - a.value);
		const own = all.reduce((sum, total) => sum + total.own, 0);
		found.replaceChildren(...!search.value ? [] : [
			`${all.length} found, with ${percent(own, graph)} of ${title.value} (${part.value}) as their own`,
			...all.slice(0, MOST_MATCHES).map(({func, value, own}) =>
				element("button", {onclick: () => goTo(func)},
					`${func.isInlined ? "" : `${percent(own, graph)} own, `}` +
					`${percent(value, graph)} with callees: ${fullName(func)}`))]);
	}

	function showGraph() {
		const inPart = graphs.filter(({data}) => data.part === part.value);
		graph = inPart.find(({data}) => data.title === title.value) ?? inPart[0];
		title.value = graph.data.title;
		frames = readCallees(graph, functions);
		if (direction.selectedIndex)
			frames = invert(graph, frames);
		zoom(frames[0]);
		showMatches();
	}

	canvas.onkeydown = event => {
		const row = frames.filter(frame => frame.depth === chosen.depth && bars.has(frame));
		const below = chosen.callees.filter(frame => bars.has(frame));
		const targets = {ArrowLeft: row[row.indexOf(chosen) - 1], ArrowUp: chosen.caller,
			ArrowRight: row[row.indexOf(chosen) + 1], Enter: chosen, Escape: frames[0],
			ArrowDown: below.sort((a, b) => b.value - a.value)[0]};
		if (!(event.key in targets))
			return;
		event.preventDefault();
		(event.key.startsWith("Arrow") ? choose : zoom)(targets[event.key] ?? chosen);
	};
	part.onchange = title.onchange = direction.onchange = showGraph;
	search.oninput = () => {
		zoom(zoomed);
		showMatches();
	};
	search.onkeydown = event => event.key !== "Enter" || found.querySelector("button")?.click();
	box.replaceChildren(element("nav", {}, part, title, direction, search), found, scroller, pointed);
	showGraph();
}

document.querySelectorAll(".flames").forEach(setUpFlames);
