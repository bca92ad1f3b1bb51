// Draws each figure's panels, those on the screen first.
const { config, panels } = JSON.parse(document.getElementById("drawings").textContent);
const MOST_SVG_MARKS = 4000;
const waiting = new Map();
const onScreen = new Set();

async function draw(holder, spec) {
  const marks = spec.layer.reduce((sum, layer) => sum + layer.data.values.length, 0);
  const fitted = spec.usermeta?.keepsWidth
    ? spec
    : { ...spec, width: holder.clientWidth, autosize: { type: "fit-x", contains: "padding" } };
  await vegaEmbed(holder.appendChild(document.createElement("div")), fitted, {
    config,
    mode: "vega-lite",
    renderer: marks > MOST_SVG_MARKS ? "canvas" : "svg",
    actions: false,
    defaultStyle: false,
    ast: true, // the page's policy forbids eval
  });
  holder.style.minHeight = "";
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) onScreen[isIntersecting ? "add" : "delete"](target);
}, { rootMargin: "300px" });
for (const figure of document.querySelectorAll("[data-figure]")) {
  panels[figure.dataset.figure].forEach((spec, place) => {
    waiting.set(figure.children[place], spec);
    observer.observe(figure.children[place]);
  });
}

// A folded table is printed open.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details.folded:not([open])")];
  for (const details of opened) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of opened) details.open = false;
});

await globalThis.mapDrawn;
while (waiting.size) {
  await new Promise((resume) => setTimeout(resume)); // lets clicks and scrolling through
  const holder = [...onScreen].find((each) => waiting.has(each)) ?? waiting.keys().next().value;
  await draw(holder, waiting.get(holder)).catch(reportError);
  waiting.delete(holder);
}
document.body.dataset.drawn = "";
