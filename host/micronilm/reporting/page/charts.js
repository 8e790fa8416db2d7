// What all charts share: the theme, the stack of parts, the legend, and the tip that reads one bin.

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const panels = [];
const redrawAll = () => panels.forEach((panel) => panel.redraw());

const MOST_IN_TIP = 5;
const MAINS = { label: data.lacksSolar ? "From the grid" : "Whole home", colour: "ink", columns: [0], isLine: true };
const PARTS = data.parts.filter((part) => part.kwh).map((part) => ({ ...part, columns: [part.column] }));

/** The parts as the charts stack them. Appliances without a colour of their own form one layer. */
const LAYERS = [...new Set(PARTS.map((part) => part.colour))].map((colour) => {
  const parts = PARTS.filter((part) => part.colour === colour);
  const columns = parts.map((part) => part.column);
  return parts.length > 1 ? { name: "", label: `${parts.length} smaller ones`, colour, columns, parts } : parts[0];
});

let picked = null;
followPlace(() => (picked = [...LAYERS, ...PARTS].find((layer) => layer.name === place.get("only")) ?? null));

function pick(layer) {
  picked = layer;
  remember("only", layer?.name ?? null);
  redrawAll();
}

/** From the ground up: the steady load is the floor, and what is unexplained lies on top. */
function shownLayers() {
  const height = (layer) => ({ always_on: 0, other: 2 })[layer.colour] ?? 1;
  return picked ? [picked] : LAYERS.toSorted((a, b) => height(a) - height(b));
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function named(layer) {
  const style = `--colour: var(--${layer.colour})`;
  return [element("i", { className: layer.isLine ? "swatch line" : "swatch", style }), element("bdi", {}, layer.label)];
}

const lineStyle = ({ colour }) => ({ stroke: theme(colour === "ink" ? "line" : colour), width: 1.25 });

const sayAxisPower = (watts) => (watts < 1000 ? `${watts} W` : `${watts / 1000} kW`);

/**
 * A section with a chart of bins. A subclass gives:
 *   lay(): sets `bins` ([from, to] on the x axis) and returns { range, ticks, caption, gap, isPale }
 *   height(layer, bin), null where there are no readings; sayHeight(height); sayAxis(height)
 *   sayBin(bin); overall(layer), the text for the legend; and timesOf(bin), if a bin is a stretch of time.
 */
class Panel {
  cursor = null; // the index of the bin that is being read

  constructor(id) {
    this.section = document.getElementById(id);
    this.chart = this.section.querySelector(".chart");
    this.tip = this.section.querySelector(".tip");
    this.only = this.section.querySelector(".only");
    this.only.onclick = () => {
      pick(null);
      this.chart.focus({ preventScroll: true });
    };
    this.marker = element("div", { className: "marker", hidden: true });
    this.setLegend([MAINS, ...LAYERS]);
    listenTo(this);
    panels.push(this);
  }

  /** What is drawn, and then what the tip names: the total, and each part by itself. */
  layers() {
    return { stack: shownLayers(), line: null, total: picked ?? MAINS, parts: picked ? (picked.parts ?? []) : PARTS };
  }

  redraw() {
    const laid = this.lay();
    this.range = laid.range;
    this.draw(laid);
    this.section.querySelector(".caption").textContent = laid.caption;
    this.only.hidden = !picked || !this.canPick;
    if (picked) this.only.replaceChildren("Only ", element("bdi", {}, picked.label));
    for (const [layer, button] of this.legend) {
      button.lastChild.textContent = this.overall(layer);
      button.ariaPressed = layer === picked;
    }
    this.read(null);
  }

  draw({ range, ticks, gap = 0, isPale = () => false }) {
    const { stack, line, total } = this.layers();
    // Two points a bin draw it as a level step. A third, of nothing, parts it from the next.
    const inset = ([from, to]) => (gap ? (gap * (to - from)) / 2 : 0);
    const x = this.bins.flatMap((bin) => [bin[0] + inset(bin), bin[1] - inset(bin) - 0.002, bin[1] - 0.001]);
    const points = (heights) => heights.flatMap((height) => [height, height, gap ? null : height]);
    const heightsOf = (layer) => this.bins.map((bin) => this.height(layer, bin));
    let tops = this.bins.map(() => 0);
    const stacked = stack.map(
      (layer) => (tops = heightsOf(layer).map((own, at) => (own === null ? null : tops[at] + own))),
    );
    const totals = heightsOf(total);
    const bare = { points: { show: false }, width: 0 };
    const series = stack.map((layer) => ({ ...bare, fill: theme(layer.colour) })).reverse();
    const axis = {
      stroke: theme("quiet"),
      font: `12px ${getComputedStyle(this.chart).fontFamily}`,
      ticks: { show: false },
    };
    const tint = (colour, isTinted) => (plot) => this.tint(plot, colour, this.bins.filter(isTinted));
    this.chart.plot?.destroy();
    this.chart.plot = new uPlot(
      {
        width: this.chart.clientWidth,
        height: this.chart.clientHeight,
        padding: [10, 20, 0, 0],
        legend: { show: false },
        cursor: { show: false },
        scales: { x: { time: false, range }, y: { range: (_, __, most) => [0, 1.04 * Math.max(most, this.leastTop)] } },
        axes: [
          {
            ...axis,
            size: 26,
            grid: { show: false },
            splits: () => ticks.map(([at]) => at),
            values: () => ticks.map(([, text]) => text),
          },
          {
            ...axis,
            size: 56,
            space: 42,
            grid: { stroke: theme("rule"), width: 1 },
            values: (_, heights) => heights.map(this.sayAxis),
          },
        ],
        series: [{}, ...series, ...(line ? [{ ...bare, ...lineStyle(line) }] : [])],
        hooks: {
          drawClear: [tint(theme("gap"), (bin, at) => totals[at] === null && !this.isToCome?.(bin))],
          draw: [tint(theme("veil"), (bin, at) => totals[at] !== null && isPale(bin))],
        },
      },
      [x, ...stacked.reverse().map(points), ...(line ? [points(heightsOf(line))] : [])],
      this.chart,
    );
    this.chart.plot.over.append(this.marker);
  }

  tint({ ctx, bbox }, colour, bins) {
    ctx.fillStyle = colour;
    for (const bin of bins) {
      const [left, right] = bin.map((x) => Math.round(bbox.left + bbox.width * this.shareOf(x)));
      ctx.fillRect(left, bbox.top, right - left, bbox.height);
    }
  }

  /** How far across the plot an x lies, from 0 to 1. */
  shareOf(x) {
    return clamp((x - this.range[0]) / (this.range[1] - this.range[0]), 0, 1);
  }

  highlight(span) {
    this.marker.hidden = !span;
    if (!span) return;
    const [left, right] = span.map((x) => 100 * this.shareOf(x));
    Object.assign(this.marker.style, { left: `${left}%`, width: `${right - left}%` });
  }

  binAt(x) {
    return Math.max(
      0,
      this.bins.findLastIndex(([from]) => from <= x),
    );
  }

  read(cursor) {
    this.cursor = cursor;
    const bin = cursor === null ? null : this.bins[cursor];
    this.highlight(bin);
    if (!bin) return this.tip.replaceChildren();
    const { total, line, parts } = this.layers();
    const wholes = [...new Set([total, line ?? total])];
    const heights = new Map([...wholes, ...parts].map((layer) => [layer, this.height(layer, bin)]));
    const matters = (part) => part.known || heights.get(part) > 0.01 * heights.get(total);
    const largest = parts.filter(matters).sort((a, b) => heights.get(b) - heights.get(a));
    const row = (layer) => element("p", {}, ...named(layer), element("span", {}, this.sayHeight(heights.get(layer))));
    const isGap = heights.get(total) === null;
    const rows = isGap ? [this.sayGap(bin)] : [...wholes, ...largest.slice(0, MOST_IN_TIP)].map(row);
    this.tip.replaceChildren(element("b", {}, this.sayBin(bin)), ...rows);
    this.tip.classList.toggle("left", this.shareOf((bin[0] + bin[1]) / 2) > 0.45);
  }

  sayGap(bin) {
    const [from, to] = this.timesOf?.(bin) ?? [];
    return data.frozen.some(([start, end]) => start < to && from < end) ? "The logger was frozen" : "No readings";
  }

  setLegend(layers, canPick = true) {
    this.canPick = canPick;
    this.legend = new Map(layers.map((layer) => [layer, legendButton(layer, canPick)]));
    this.section.querySelector(".legend").replaceChildren(...this.legend.values());
  }

  addButton(text, onclick, ariaLabel = null) {
    return this.section.querySelector(".controls").appendChild(element("button", { onclick, ariaLabel }, text));
  }

  ticksThatFit() {
    return Math.floor(this.chart.clientWidth / 75);
  }
}

function legendButton(layer, canPick) {
  const onclick = () => pick(layer === picked || layer === MAINS ? null : layer);
  const disabled = !canPick || (layer !== MAINS && !LAYERS.includes(layer));
  return element("button", { onclick, disabled }, ...named(layer), element("span", {}));
}
