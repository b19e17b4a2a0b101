// What the report and the app share: charts, tables that fit, and the menu on a phone.
"use strict";

const chartConfig = JSON.parse(document.getElementById("chart-config").textContent);
chartConfig.legend.disable = true; // the page has its own, which wraps

async function draw(plot, width) {
  const spec = JSON.parse(plot.nextElementSibling.textContent);
  const sized = { ...spec, width, height: Number(plot.dataset.height), padding: 2, background: "transparent" };
  plot.drawn?.finalize();
  plot.drawn = await vegaEmbed(plot, sized, {
    mode: "vega-lite",
    config: chartConfig,
    renderer: "svg",
    ast: true, // the security policy forbids eval
    actions: false,
    defaultStyle: false,
    tooltip: { disableDefaultStyle: true },
  });
  if (document.body.classList.contains("app") && spec.layer[0].data.values[0]?.opens) {
    plot.classList.add("opens");
    plot.drawn.view.addEventListener("click", (_, item) => {
      if (item?.datum?.opens) location.assign(`/customers?${item.datum.opens}`);
    });
  }
}

// Charts are drawn one at a time, as they come near the screen, and again when their width changes.
let drawing = Promise.resolve();
const near = new Set();

function drawInTurn(plot) {
  drawing = drawing
    .then(async () => {
      const width = Number(plot.dataset.width ?? plot.clientWidth);
      if (!width || width === plot.drawnAt) return;
      plot.drawnAt = width;
      await draw(plot, width);
    })
    .catch(console.error);
}

const approach = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      near[isIntersecting ? "add" : "delete"](target);
      if (isIntersecting) drawInTurn(target);
    }
  },
  { rootMargin: "150% 0px" },
);
addEventListener("resize", () => near.forEach(drawInTurn));

for (const plot of document.querySelectorAll(".plot")) {
  plot.style.minHeight = `${plot.dataset.height}px`;
  if (plot.dataset.width) drawInTurn(plot);
  else approach.observe(plot);
}

// A table is stacked exactly when its columns do not fit.
function fit(box) {
  box.classList.remove("stacked");
  box.classList.toggle("stacked", box.scrollWidth > box.clientWidth);
}

const widths = new WeakMap();
const resizing = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.clientWidth && widths.get(target) !== target.clientWidth) requestAnimationFrame(() => fit(target));
    widths.set(target, target.clientWidth);
  }
});
for (const box of document.querySelectorAll(".table")) {
  fit(box);
  resizing.observe(box);
}

const menu = document.querySelector(".menu");
menu.hidden = false;
menu.addEventListener("click", () => (menu.ariaExpanded = String(menu.ariaExpanded !== "true")));
document.querySelector("nav").addEventListener("click", () => (menu.ariaExpanded = "false"));
document.documentElement.classList.add("scripted");
