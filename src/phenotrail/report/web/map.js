// The interactive map. Dots are written straight into pixels, as there may be 100,000 of them.
const INK = "#1d2730";
const PALE = "#cfd5db";
const MARKED = "#882255";
const SCALE = 2;
const MARGIN = { left: 46, right: 8, top: 8, bottom: 40 };
const NEVER = 0xffff;
const control = (name) => document.getElementById(`map-${name}`);
const signed = (value) => `${value}`.replace("-", "−");
// Viridis, from light to dark.
const RAMP = ["#dde318", "#95d840", "#56c667", "#29af7f", "#1f968b", "#287d8e", "#33638d", "#404688", "#440154"];
const ramp = (share) => RAMP[Math.round(share * (RAMP.length - 1))];

function linear([low, high], [from, to]) {
  const scale = (value) => from + ((value - low) / (high - low)) * (to - from);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = unit * [1, 2, 5, 10].find((times) => (high - low) / (times * unit) <= 7);
  scale.ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) scale.ticks.push(+(n * step).toPrecision(8));
  return scale;
}

async function unpack(text, Type) {
  const bytes = Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

async function load() {
  const data = JSON.parse(control("points").textContent);
  const types = {
    coordinates: Uint16Array, cluster: Uint8Array, severity: Int8Array,
    onsetGaps: Uint16Array, onsetTimes: Uint16Array,
  };
  for (const [name, Type] of Object.entries(types)) data[name] = await unpack(data.packed[name], Type);
  data.onsetCases = data.onsetGaps;
  for (let i = 1; i < data.onsetCases.length; i++) data.onsetCases[i] += data.onsetCases[i - 1];
  let start = 0;
  data.markers.forEach((marker, place) => {
    Object.assign(marker, { start, end: (start += data.onsetCounts[place]) });
  });
  return data;
}

// For each case, the first time point by which they have any of the markers.
function firstTimes(data, markers) {
  const first = new Uint16Array(data.cases).fill(NEVER);
  for (const { start, end } of markers) {
    for (let i = start; i < end; i++) {
      first[data.onsetCases[i]] = Math.min(first[data.onsetCases[i]], data.onsetTimes[i]);
    }
  }
  return first;
}

// In fifths, or in fewer bands where many cases tie.
function bySeverity({ severity, severitySteps }) {
  const sorted = severity.toSorted();
  const fifths = [1, 2, 3, 4].map((n) => sorted[Math.floor((n * sorted.length) / 5)]);
  const cuts = [...new Set(fifths)].filter((cut) => cut > sorted[0]);
  const times = cuts.map((cut) => (2 ** ((cut - 0.5) / severitySteps)).toFixed(2));
  const bands = times.map((upper, n) => (n ? `${times[n - 1]} to ${upper}` : `Under ${upper}`));
  bands.push(cuts.length ? `Over ${times.at(-1)}` : "About 1");
  const keys = bands.map((band, n) => ({
    label: `${band} × the average`,
    colour: ramp(cuts.length ? n / cuts.length : 0.5),
  }));
  return { keys, keyOf: (person) => cuts.findLastIndex((cut) => severity[person] >= cut) + 1 };
}

// The legend's keys, and which of them a case has at a time point.
function colouring(data) {
  const by = control("colour").value;
  if (by === "cluster") {
    const places = new Map(data.clusters.map(({ number }, place) => [number, place]));
    return { keys: data.clusters, keyOf: (person) => places.get(data.cluster[person]) };
  }
  if (by === "time") {
    const last = Math.max(1, data.times.length - 1);
    const keys = data.times.map((time, t) => ({ label: `Year ${signed(time)}`, colour: ramp(t / last) }));
    return { keys, keyOf: (_, t) => t };
  }
  if (by === "severity") return bySeverity(data);
  const which = control("which");
  const markers = by === "theme"
    ? data.markers.filter(({ type, theme }) => type === "condition" && theme === which.value)
    : data.markers.filter((_, place) => `${place}` === which.value);
  const first = firstTimes(data, markers);
  const name = which.selectedOptions[0]?.text ?? "Nothing chosen";
  const keys = [
    { label: "No record by then", colour: PALE },
    { label: `${name}, recorded by then`, colour: MARKED },
  ];
  return { keys, keyOf: (person, t) => (first[person] <= t ? 1 : 0), isLayered: true };
}

function offerChoices(data) {
  const by = control("colour").value;
  const sought = control("search").value.toLowerCase();
  const themes = data.markers.filter(({ type, theme }) => type === "condition" && theme);
  const options = by === "theme"
    ? [...new Set(themes.map(({ theme }) => theme))].sort().map((theme) => new Option(theme, theme))
    : data.markers
      .map(({ name, code }, place) => new Option(`${name} (${code})`, place))
      .filter(({ text }) => text.toLowerCase().includes(sought));
  control("which").replaceChildren(...options);
  control("which").parentElement.hidden = by !== "theme" && by !== "marker";
  control("search").parentElement.hidden = by !== "marker";
}

// A colour as the number that an opaque pixel of it holds.
function pixel(context, colour) {
  context.fillStyle = colour;
  const bytes = [1, 3, 5].map((at) => parseInt(context.fillStyle.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...bytes, 255).buffer)[0];
}

function drawDots(context, data, scales, times, { keys, keyOf, isLayered }) {
  const { width, height } = context.canvas;
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colours = keys.map(({ colour }) => pixel(context, colour));
  const radius = Math.max(1.5, Math.min(5, (0.25 * width) / Math.sqrt(data.cases * times.length)));
  const disc = [];
  for (let y = -5; y <= 5; y++) {
    for (let x = -5; x <= 5; x++) if (Math.hypot(x, y) <= radius) disc.push(y * width + x);
  }
  const [columns, rows] = scales.map((scale, axis) => {
    const [low, high] = data.bounds[axis];
    const at = (step) => scale(low + ((step - 1) / (data.steps - 1)) * (high - low));
    return Int32Array.from({ length: data.steps + 1 }, (_, step) => Math.round(SCALE * at(step)));
  });
  const counts = keys.map(() => 0);
  const second = data.cases * data.times.length;
  for (const only of isLayered ? keys.keys() : [null]) {
    for (let person = 0; person < data.cases; person++) {
      for (const t of times) {
        const at = t * data.cases + person;
        if (!data.coordinates[at]) continue;
        const key = keyOf(person, t);
        if (only !== null && key !== only) continue;
        counts[key]++;
        const centre = rows[data.coordinates[second + at]] * width + columns[data.coordinates[at]];
        for (const offset of disc) pixels[centre + offset] = colours[key];
      }
    }
  }
  context.putImageData(image, 0, 0);
  return counts;
}

function drawAxes(context, [x, y], width, height) {
  const [left, bottom] = [MARGIN.left, height - MARGIN.bottom];
  Object.assign(context, { font: "11px Arial, sans-serif", fillStyle: INK, strokeStyle: "#7d8791" });
  Object.assign(context, { lineWidth: 1, textBaseline: "middle", textAlign: "right" });
  context.stroke(new Path2D(`M${left} ${MARGIN.top}V${bottom}H${width - MARGIN.right}`));
  for (const tick of y.ticks) context.fillText(signed(tick), left - 6, y(tick));
  context.textAlign = "center";
  for (const tick of x.ticks) context.fillText(signed(tick), x(tick), bottom + 12);
  context.fillText("u1 (no units)", (left + width) / 2, bottom + 30);
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText("u2 (no units)", -bottom / 2, 9);
  context.restore();
}

function drawPaths(context, data, [x, y], now) {
  context.lineJoin = context.lineCap = "round";
  for (const { path, colour, number } of data.clusters) {
    const steps = path.filter(([time]) => time <= now);
    if (!steps.length) continue;
    const line = new Path2D();
    for (const [, u1, u2] of steps) line.lineTo(x(u1), y(u2));
    for (const [strokeStyle, lineWidth] of [["white", 7], [INK, 3]]) {
      Object.assign(context, { strokeStyle, lineWidth }).stroke(line);
    }
    steps.forEach(([, u1, u2], place) => {
      const dot = new Path2D();
      const isLast = place === steps.length - 1;
      dot.arc(x(u1), y(u2), isLast ? 11 : 4, 0, 2 * Math.PI);
      Object.assign(context, { strokeStyle: "white", lineWidth: 6 }).stroke(dot);
      Object.assign(context, { fillStyle: colour, strokeStyle: INK, lineWidth: 2 }).fill(dot);
      context.stroke(dot);
    });
    const [, u1, u2] = steps.at(-1);
    Object.assign(context, { fillStyle: "white", font: "bold 12px Arial, sans-serif" });
    if (data.clusters.length > 1) context.fillText(number, x(u1), y(u2) + 1);
  }
}

function showLegend(keys, counts, noun) {
  control("legend").replaceChildren(...keys.map(({ label, colour }, place) => {
    const [item, swatch, text] = ["li", "span", "span"].map((tag) => document.createElement(tag));
    item.className = "keyed";
    item.dataset.count = counts[place];
    swatch.className = "swatch circle";
    swatch.style.background = colour;
    text.textContent = `${label} (${counts[place].toLocaleString("en")} ${noun})`;
    item.append(swatch, text);
    return item;
  }));
}

function draw(data, canvas) {
  const width = canvas.clientWidth;
  if (!width) return;
  const height = Math.round(Math.max(320, 0.58 * width));
  Object.assign(canvas, { width: SCALE * width, height: SCALE * height });
  const context = canvas.getContext("2d");
  const ranges = [
    [MARGIN.left + 12, width - MARGIN.right - 12],
    [height - MARGIN.bottom - 12, MARGIN.top + 12],
  ];
  const scales = ranges.map((range, axis) => linear(data.bounds[axis], range));
  const showsAll = control("all").checked;
  const times = showsAll ? [...data.times.keys()] : [control("time").valueAsNumber];
  const colours = colouring(data);
  const counts = drawDots(context, data, scales, times, colours);
  context.scale(SCALE, SCALE);
  drawAxes(context, scales, width, height);
  if (control("paths").checked) drawPaths(context, data, scales, data.times[times.at(-1)]);
  showLegend(colours.keys, counts, showsAll ? "dots" : "cases");
  const [from, to] = [times[0], times.at(-1)].map((t) => signed(data.times[t]));
  control("status").value = showsAll ? `Years ${from} to ${to}` : `Year ${to}`;
  control("time").ariaValueText = control("status").value;
}

async function start(explorer) {
  const data = await load();
  const canvas = explorer.querySelector("canvas");
  explorer.addEventListener("input", ({ target }) => {
    if (target === control("time")) control("all").checked = false;
    if (target === control("colour") || target === control("search")) offerChoices(data);
    draw(data, canvas);
  });
  addEventListener("resize", () => draw(data, canvas));
  offerChoices(data);
  draw(data, canvas);
}

const explorer = document.getElementById("explorer");
globalThis.mapDrawn = explorer && start(explorer).catch(reportError);
