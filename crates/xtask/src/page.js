// Uses the page of `gpubin size --html` as a person would, and writes down what it then shows.
const $ = (selector) => document.querySelector(selector);
const texts = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
const seen = { loadMs: Math.round(performance.now()), slowestMs: 0 };

/** @param {() => void} action */
function timed(action) {
  const start = performance.now();
  action();
  document.body.getBoundingClientRect();
  seen.slowestMs = Math.max(seen.slowestMs, Math.round(performance.now() - start));
}

/** @param {string} words */
function search(words) {
  timed(() => Object.assign($("#search"), { value: words }).dispatchEvent(new Event("input")));
}

search("<\/SCRIPT>");
seen.found = texts("#rows .row > :first-child");
seen.hasInjected = $("#injected") !== null;
search("");
timed(() => $("#head :nth-child(1)").click());
timed(() => $("#head :nth-child(6)").click());
seen.registers = texts("#rows .row > :nth-child(6)").map(Number);
seen.counts = [$("#count").textContent];
timed(() => $("#map button").click());
seen.counts.push($("#count").textContent);
seen.trail = texts("#trail button");
timed(() => $("#trail button").click());
seen.counts.push($("#count").textContent);
document.body.replaceChildren(`SEEN ${encodeURIComponent(JSON.stringify(seen))} `);
