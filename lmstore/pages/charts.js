// Draws each <div class="chart"> from the Vega-Lite specification inside it.
"use strict";

const darkMode = matchMedia("(prefers-color-scheme: dark)");

async function drawChart(holder) {
  const { spec, themes } = JSON.parse(holder.querySelector("script").textContent);
  const mode = darkMode.matches ? "dark" : "light";
  const config = structuredClone(themes[mode]);
  // Long labels must leave room for the plot on a phone.
  config.axis.labelLimit = Math.min(config.axis.labelLimit, holder.clientWidth / 2.5);
  const fitting = spec.usermeta.legendWidths.filter((width) => width <= holder.clientWidth - 50);
  config.legend.columns = Math.max(1, fitting.length);
  config.legend.labelLimit = holder.clientWidth - 110;
  holder.drawn?.finalize();
  // With `ast`, expressions are interpreted, so the page needs no right to evaluate strings.
  holder.drawn = await vegaEmbed(holder.querySelector(".plot"), spec, {
    config, ast: true, actions: false, renderer: "svg", tooltip: { theme: mode },
  });
  holder.drawn.view.addEventListener("click", (event, item) => {
    if (!item?.datum) return;
    holder.dispatchEvent(new CustomEvent("point", { detail: item.datum, bubbles: true }));
  });
}

function drawCharts(root) {
  return Promise.all([...root.querySelectorAll(".chart")].map(drawChart));
}

darkMode.addEventListener("change", () => drawCharts(document));
drawCharts(document);
