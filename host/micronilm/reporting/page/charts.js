// What all charts share: the theme, the stack of parts, and a legend that doubles as the read-out.
// Names never reach Plotly, which would read markup in them.

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const onTouchScreen = matchMedia("(pointer: coarse)").matches;
const redraws = [];
const redrawAll = () => redraws.forEach((redraw) => redraw());

const USED = data.parts.filter((part) => part.kwh);

/** The parts as the charts stack them. Appliances without a colour of their own form one layer. */
const LAYERS = [...new Set(USED.map((part) => part.colour))].map((colour) => {
  const parts = USED.filter((part) => part.colour === colour);
  const label = parts.length > 1 ? `${parts.length} smaller ones` : parts[0].label;
  return { label, colour, columns: parts.map((part) => part.column) };
});
const MAINS = { label: "Whole home", colour: "ink", columns: [0], isLine: true };
let pickedLayer = null;

function pick(layer) {
  pickedLayer = layer;
  redrawAll();
}

/** From the ground up: the steady load is the floor. */
function shownLayers() {
  const height = (layer) => (layer.colour === "always_on" ? 0 : 1);
  return pickedLayer ? [pickedLayer] : LAYERS.toSorted((a, b) => height(a) - height(b));
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function plot(chart, traces, { xaxis, yaxis, ...layout }, config = {}) {
  const axis = { fixedrange: true, zeroline: false, gridcolor: theme("rule"), tickangle: 0, ticklabelstandoff: 6 };
  const spike = { showspikes: true, spikemode: "across", spikethickness: 1, spikecolor: theme("quiet") };
  Plotly.react(
    chart,
    traces.map((trace) => ({ hoverinfo: "none", ...trace })),
    {
      width: chart.clientWidth,
      height: chart.clientHeight,
      margin: { l: 48, r: 18, t: 12, b: 30 },
      font: { family: getComputedStyle(chart).fontFamily, size: 12, color: theme("quiet") },
      paper_bgcolor: theme("panel"),
      plot_bgcolor: theme("panel"),
      showlegend: false,
      hovermode: "x",
      dragmode: false,
      xaxis: { ...axis, ...spike, showgrid: false, ...xaxis },
      yaxis: { ...axis, rangemode: "tozero", nticks: 6, automargin: true, ...yaxis },
      ...layout,
    },
    { displayModeBar: false, showTips: false, doubleClick: false, showAxisDragHandles: false, ...config },
  );
}

const POWER_AXIS = { ticksuffix: "W", tickformat: "~s", autorangeoptions: { include: 10 } };
const ticksThatFit = (chart) => Math.floor(chart.clientWidth / 75);

/** A section with a caption, a chart and a legend. `describe(x)` gives the read-out at x, or overall for null. */
class Panel {
  constructor(id) {
    this.section = document.getElementById(id);
    this.chart = this.section.querySelector(".chart");
  }

  start() {
    redraws.push(() => this.redraw());
    this.redraw();
    this.chart.on(onTouchScreen ? "plotly_click" : "plotly_hover", (event) => this.readOut(event.points[0].x));
    this.chart.on("plotly_unhover", () => this.readOut(null));
  }

  redraw() {
    this.draw();
    this.readOut(null);
  }

  readOut(x) {
    const { caption, say } = this.describe(x);
    this.section.querySelector(".caption").textContent = caption;
    for (const [layer, button] of this.legend) {
      button.lastChild.textContent = say(layer);
      button.ariaPressed = layer === pickedLayer;
    }
  }

  setLegend(layers) {
    this.legend = new Map(layers.map((layer) => [layer, legendButton(layer)]));
    this.section.querySelector(".legend").replaceChildren(...this.legend.values());
  }

  addButton(text, onclick, ariaLabel = null) {
    return this.section.querySelector(".controls").appendChild(element("button", { onclick, ariaLabel }, text));
  }
}

function legendButton(layer) {
  const onclick = () => pick(layer === pickedLayer || layer === MAINS ? null : layer);
  return element(
    "button",
    { onclick, disabled: layer !== MAINS && !LAYERS.includes(layer), title: layer.label },
    element("i", { className: layer.isLine ? "swatch line" : "swatch", style: `--colour: var(--${layer.colour})` }),
    element("bdi", {}, layer.label),
    element("span", {}),
  );
}
