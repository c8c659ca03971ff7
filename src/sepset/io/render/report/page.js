"use strict";
// The user's text enters the page through textContent alone.
const byId = (id) => document.getElementById(id);
const { nodes, edges, separations, hasAmbiguousTriple } = JSON.parse(byId("data").textContent);
const COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555", "#999", "#ccc"];

function appendElement(parent, tag, text = "", attributes = {}) {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

function drawPlot(parent, summary) {
  const [left, right, top, bottom] = [56, 346, 10, 160];
  const svg = appendElement(parent, "svg", "", { viewBox: "0 0 356 200", class: "plot", role: "img" });
  const step = (right - left) / summary.group_labels.length;
  const x = (group) => left + step * (group + 0.5);
  const values = summary.quartiles ? summary.quartiles.flat() : [0, 1];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const y = (value) => bottom - ((value - low) / (high - low || 1)) * (bottom - top);
  const truncateText = (text, length) => (text.length > length ? text.slice(0, Math.max(length - 1, 1)) + "…" : text);

  for (const value of [low, (low + high) / 2, high]) {
    appendElement(svg, "line", "", { x1: left, x2: right, y1: y(value), y2: y(value), stroke: "#dde2e7" });
    appendElement(svg, "text", String(+value.toFixed(Math.min(Math.max(2 - Math.floor(Math.log10(high - low || 1)), 0), 20))), { x: left - 4, y: y(value) + 3, "text-anchor": "end" });
  }
  summary.group_labels.forEach((label, group) => {
    const needsTwoLines = summary.group_labels.some((each) => each.length > step / 5.5);
    const text = appendElement(svg, "text", truncateText(label, Math.floor(step / 2.8)), { x: x(group), y: bottom + 12 + 10 * (needsTwoLines && group % 2), "text-anchor": "middle", "font-size": 9 });
    appendElement(text, "title", `${label}: ${summary.group_sizes[group]} rows`);
    const drawBar = (from, to, fill, width) =>
      appendElement(svg, "rect", "", { x: x(group) - width / 2, width, y: y(to), height: Math.max(y(from) - y(to), 1), fill });
    if (summary.quartiles) {
      const [first, median, third] = summary.quartiles[group];
      drawBar(first, third, "#b9d9ec", Math.min(step / 2, 22));
      appendElement(svg, "circle", "", { cx: x(group), cy: y(median), r: 3, fill: COLORS[0] });
    } else {
      summary.level_fractions[group].reduce((below, fraction, level) => (fraction && drawBar(below, below + fraction, COLORS[level], step * 0.7), below + fraction), 0);
    }
  });
  appendElement(svg, "text", truncateText(summary.x, 55), { x: (left + right) / 2, y: 196, "text-anchor": "middle" });
  appendElement(svg, "text", truncateText(summary.y, 30), { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" });

  const key = appendElement(parent, "p", "", { class: "key" });
  (summary.levels || []).forEach((level, index) => {
    const entry = appendElement(key, "span");
    appendElement(entry, "b", "■ ", { style: `color: ${COLORS[index]}` });
    entry.append(level);
  });
  const statistic = summary.quartiles ? "The median and interquartile range" : "The fractions";
  appendElement(parent, "p", `${statistic} of ${summary.y}, in groups by ${summary.x}, without conditioning.`, { class: "quiet" });
}

let scrollToEdge = () => {};
const rows = [...document.querySelectorAll("#edges tbody tr")];

function selectEdge(index) {
  const { endpoints, lines, summary } = edges[index];
  document.querySelectorAll(".chosen").forEach((element) => element.classList.remove("chosen"));
  [rows[index], byId(`edge${index}`), ...endpoints.map((endpoint) => byId(`node${endpoint}`))].forEach((element) => element?.classList.add("chosen"));
  const panel = byId("evidence");
  panel.replaceChildren();
  lines.forEach((line, index) => appendElement(panel, index ? "p" : "h2", line));
  if (summary) drawPlot(panel, summary);
}

rows.forEach((row, index) => {
  row.onclick = () => { selectEdge(index); scrollToEdge(index); byId("evidence").scrollIntoView({ block: "nearest" }); };
  row.onkeydown = (event) => event.key === "Enter" && row.click();
});
byId("filter")?.addEventListener("input", (event) => {
  const query = event.target.value.toLowerCase();
  rows.forEach((row) => (row.hidden = !row.cells[0].textContent.toLowerCase().includes(query)));
});

function makeInteractive(svg) {
  const view = svg.viewBox.baseVal;
  const initialView = { x: view.x, y: view.y, width: view.width, height: view.height };
  const toSvgPoint = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  const zoomView = (factor, center = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) =>
    Object.assign(view, {
      x: center.x - (center.x - view.x) / factor, width: view.width / factor,
      y: center.y - (center.y - view.y) / factor, height: view.height / factor,
    });
  const fitView = () => { Object.assign(view, initialView); zoomView(Math.min(0.92, 1.7 / svg.getScreenCTM().a)); };
  fitView();
  scrollToEdge = (index) => {
    if (svg.getScreenCTM().a > 0.7 && view.width >= initialView.width) return; // all of it is legible
    const box = byId(`edge${index}`).getBoundingClientRect();
    const center = toSvgPoint({ clientX: box.x + box.width / 2, clientY: box.y + box.height / 2 });
    zoomView(0.9 / svg.getScreenCTM().a);
    Object.assign(view, { x: center.x - view.width / 2, y: center.y - view.height / 2 });
  };
  byId("zoom-in").onclick = () => zoomView(1.5);
  byId("zoom-out").onclick = () => zoomView(1 / 1.5);
  byId("zoom-fit").onclick = fitView;
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomView(Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150), toSvgPoint(event));
  }, { passive: false });

  let dragOrigin = null;
  svg.onpointerdown = (event) => (dragOrigin = toSvgPoint(event));
  svg.onpointerup = svg.onpointerleave = () => (dragOrigin = null);
  svg.onpointermove = (event) => {
    if (!dragOrigin) return;
    const point = toSvgPoint(event);
    view.x += dragOrigin.x - point.x;
    view.y += dragOrigin.y - point.y;
  };
  edges.forEach((_, index) => {
    const edge = byId(`edge${index}`);
    const line = edge.querySelector("path");
    if (line) edge.appendChild(line.cloneNode()).classList.add("target");
    edge.onclick = () => selectEdge(index);
  });
}
const graphImage = document.querySelector("#canvas svg");
if (graphImage) makeInteractive(graphImage);

function formatSeparationAnswer() {
  const [x, y] = [byId("x").selectedIndex, byId("y").selectedIndex].sort((a, b) => a - b);
  boxes.forEach((box, node) => (box.disabled = node === x || node === y));
  const others = nodes.map((_, node) => node).filter((node) => !boxes[node].disabled);
  const given = others.filter((node) => boxes[node].checked);
  if (x === y) return "Choose two different columns.";
  if (separations === null) {
    const quoteForShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;
    const flags = given.map((node) => ` --given ${quoteForShell(nodes[node])}`).join("");
    return `For this graph, ask the saved result: sepset dsep result.json ${quoteForShell(nodes[x])} ${quoteForShell(nodes[y])}${flags}`;
  }
  const pair = x * nodes.length - (x * (x + 1)) / 2 + y - x - 1;
  const bit = (pair << others.length) + given.reduce((mask, node) => mask | (1 << others.indexOf(node)), 0);
  return (atob(separations).charCodeAt(bit >> 3) >> (bit & 7)) & 1
    ? "Yes: they are d-separated. Every path between them is blocked."
    : hasAmbiguousTriple
      ? "Not implied: a path between them may be open, depending on the undirected edges."
      : "No: they are d-connected. Some path between them is open.";
}
const boxes = nodes.map((name) => {
  appendElement(byId("x"), "option", name);
  appendElement(byId("y"), "option", name);
  const label = appendElement(byId("given"), "label");
  const box = appendElement(label, "input", "", { type: "checkbox" });
  label.append(` ${name}`);
  return box;
});
byId("y").selectedIndex = Math.min(1, nodes.length - 1);
const updateAnswer = () => (byId("answer").textContent = formatSeparationAnswer());
for (const id of ["x", "y", "given"]) byId(id).onchange = updateAnswer;
updateAnswer();
