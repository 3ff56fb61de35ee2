// Works a page in Chromium by real mouse and key events, over a pipe.
//
//   node browser.js PAGE WIDTH STEP...
//
// A step is `click SELECTOR`, `type TEXT`, `key NAME`, `print EXPRESSION` or `shot FILE`. In an
// expression, $ and $$ find elements. An exception in the page ends the run with status 1.
"use strict";
const {spawn} = require("child_process"), fs = require("fs"), path = require("path");

const [page, width, ...steps] = process.argv.slice(2);
const browser = spawn("chromium", ["--headless", "--remote-debugging-pipe", "--disable-gpu",
	"--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync",
	"--disable-component-update", "--user-data-dir=chromium",
	...process.getuid() ? [] : ["--no-sandbox"], "about:blank"],
	{stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], env: {...process.env, HOME: process.cwd()}});
const waiting = new Map();
let received = "", lastId = 0, sessionId;

function fail(reason) {
	console.error(reason);
	process.exitCode = 1;
	browser.kill();
}

browser.stdio[4].setEncoding("utf8").on("data", text => {
	const messages = (received + text).split("\0");
	received = messages.pop();
	for (const message of messages.map(text => JSON.parse(text))) {
		if (message.error || message.method === "Runtime.exceptionThrown")
			fail(JSON.stringify(message));
		waiting.get(message.id ?? message.method)?.(message.result);
	}
});

const answer = key => new Promise(resolve => waiting.set(key, resolve));

function send(method, params = {}) {
	browser.stdio[3].write(JSON.stringify({id: ++lastId, method, params, sessionId}) + "\0");
	return answer(lastId);
}

async function evaluate(expression) {
	const {result, exceptionDetails} = await send("Runtime.evaluate",
		{expression, returnByValue: true, includeCommandLineAPI: true});
	if (exceptionDetails)
		throw new Error(`${expression}: ${result.description}`);
	return result.value;
}

const actions = {
	async click(selector) {
		const [x, y] = await evaluate(`(target => {
			target.scrollIntoView({block: "center"});
			const box = target.getBoundingClientRect();
			return [box.x + box.width / 2, box.y + box.height / 2];
		})($(${JSON.stringify(selector)}))`);
		for (const type of ["mousePressed", "mouseReleased"])
			await send("Input.dispatchMouseEvent", {type, x, y, button: "left", clickCount: 1});
	},
	type: text => send("Input.insertText", {text}),
	async key(key) {
		const windowsVirtualKeyCode = {Tab: 9, Enter: 13, Escape: 27, ArrowLeft: 37, ArrowUp: 38,
			ArrowRight: 39, ArrowDown: 40}[key];
		for (const type of ["rawKeyDown", "keyUp"])
			await send("Input.dispatchKeyEvent", {type, key, code: key, windowsVirtualKeyCode});
	},
	print: async expression => console.log(await evaluate(expression)),
	async shot(file) {
		const height = Math.min(await evaluate("document.documentElement.scrollHeight"), 4000);
		const {data} = await send("Page.captureScreenshot",
			{captureBeyondViewport: true, clip: {x: 0, y: 0, width: +width, height, scale: 1}});
		fs.writeFileSync(file, data, "base64");
	},
};

async function main() {
	const {targetId} = await send("Target.createTarget", {url: "about:blank"});
	({sessionId} = await send("Target.attachToTarget", {targetId, flatten: true}));
	await send("Runtime.enable");
	await send("Page.enable");
	await send("Emulation.setDeviceMetricsOverride",
		{width: +width, height: 800, deviceScaleFactor: 1, mobile: false});
	await Promise.all([answer("Page.loadEventFired"),
		send("Page.navigate", {url: `file://${path.resolve(page)}`})]);
	for (const step of steps)
		await actions[step.split(" ")[0]](step.slice(step.indexOf(" ") + 1));
	sessionId = undefined;
	process.exitCode = 0;
	send("Browser.close");
}

// The status stays 1 if the browser ends before the last step.
process.exitCode = 1;
main().catch(fail);
