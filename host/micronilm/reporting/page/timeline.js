// The zoomable charts: the stack under the mains, and one estimate against its truth.

const SPANS_S = { "3 hours": 3 * HOUR_S, Day: DAY_S, Week: 7 * DAY_S, Month: 30 * DAY_S };
const FINEST_S = Math.max(step, data.period);

/** One shape that tints the bins without readings, so that a gap does not look like a quiet day. */
function shading(bins) {
  const path = bins.map(([from, to]) => `M${from},0L${to},0L${to},1L${from},1Z`).join("");
  const style = { fillcolor: theme("gap"), line: { width: 0 }, layer: "below" };
  return path ? [{ type: "path", path, yref: "paper", ...style }] : [];
}

class ZoomPanel extends Panel {
  start() {
    this.earlier = this.addButton("‹", () => this.slide(-1), "Earlier");
    this.later = this.addButton("›", () => this.slide(1), "Later");
    const useful = Object.entries(SPANS_S).filter(([, span]) => span >= 6 * FINEST_S && span < data.end - data.start);
    this.spans = [...useful, ["All", data.end - data.start]].map(([text, span]) => ({
      span,
      button: this.addButton(text, () => this.zoomTo(span)),
    }));
    const opening = this.spans.find(({ span }) => span >= Math.max(DAY_S, 48 * FINEST_S)) ?? this.spans.at(-1);
    this.setView(data.end - opening.span, data.end);
    super.start();
    this.chart.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) this.show(change["xaxis.range[0]"], change["xaxis.range[1]"]);
    });
  }

  setView(from, to) {
    const span = Math.round(Math.min(Math.max(to - from, 6 * FINEST_S, 60), data.end - data.start));
    this.from = Math.round(clamp((from + to - span) / 2, data.start, data.end - span));
    this.to = this.from + span;
  }

  show(from, to) {
    this.setView(from, to);
    this.redraw();
  }

  zoomTo(span) {
    const middle = (this.from + this.to) / 2;
    if (span === DAY_S) {
      const midnight = Math.floor(wallSeconds(middle) / DAY_S) * DAY_S;
      this.show(fromWall(midnight), fromWall(midnight + DAY_S));
    } else this.show(middle - span / 2, middle + span / 2);
  }

  /** Whole days slide by the wall clock, so that they stay whole across a clock change. */
  slide(direction) {
    const [first, end] = [this.from, this.to].map(wallSeconds);
    const wholeDays = (end - first) % DAY_S === 0 && end > first;
    const shift = direction * (wholeDays ? end - first : this.to - this.from);
    if (wholeDays) this.show(fromWall(first + shift), fromWall(end + shift));
    else this.show(this.from + shift, this.to + shift);
  }

  draw() {
    const { stack, line } = this.layers();
    this.bins = binsOver(this.from, this.to, Math.max(300, this.chart.clientWidth * 0.85));
    // Two points a bin draw it as a level step, and let a line break cleanly at a gap.
    const x = this.bins.flatMap(([from, to]) => [from, to - 0.001]);
    const watts = (layer) => this.bins.flatMap((bin) => Array(2).fill(measure(layer, ...bin).watts));
    const area = { x, mode: "none", stackgroup: "parts" };
    const traces = stack.map((layer) => ({ ...area, y: watts(layer), fillcolor: theme(layer.colour) }));
    if (line) traces.push({ x, y: watts(line), mode: "lines", line: { color: theme("ink"), width: 0.7 } });
    const ticks = clockTicks(this.from, this.to, ticksThatFit(this.chart));
    plot(this.chart, traces, {
      dragmode: onTouchScreen ? false : "zoom", // a finger has to scroll the page
      xaxis: { range: [this.from, this.to], fixedrange: onTouchScreen, ...ticks },
      yaxis: POWER_AXIS,
      shapes: shading(this.bins.filter((bin) => measure(line ?? stack[0], ...bin).watts === null)),
    });
    this.earlier.disabled = this.from <= data.start;
    this.later.disabled = this.to >= data.end;
    for (const { span, button } of this.spans) button.ariaPressed = Math.abs((this.to - this.from) / span - 1) < 0.05;
  }

  describe(x) {
    const bin = x === null ? null : this.bins.findLast(([from]) => from <= x);
    const say = (layer) => {
      const { watts, kwh } = measure(layer, ...(bin ?? [this.from, this.to]));
      return watts === null ? "–" : bin ? sayPower(watts) : sayEnergy(kwh);
    };
    return { caption: sayInterval(...(bin ?? [this.from, this.to])), say };
  }
}

class TimelinePanel extends ZoomPanel {
  start() {
    this.setLegend([MAINS, ...LAYERS]);
    super.start();
  }

  layers() {
    return { stack: shownLayers(), line: pickedLayer ? null : MAINS };
  }

  describe(x) {
    const { caption, say } = super.describe(x);
    return { caption: pickedLayer ? `${caption} · only ${pickedLayer.label}` : caption, say };
  }

  /** Bring a stretch of time into view, from elsewhere on the page. */
  visit(from, to) {
    this.show(from, to);
    this.section.scrollIntoView({ behavior: "smooth" });
  }
}

class TruthPanel extends ZoomPanel {
  start() {
    const parts = data.parts.filter((part) => part.truth);
    const menu = this.section.querySelector("select");
    menu.append(...parts.map((part) => new Option(part.label)));
    menu.onchange = () => {
      this.choose(parts[menu.selectedIndex]);
      this.redraw();
    };
    this.choose(parts[0]);
    super.start();
  }

  choose({ colour, column, truth }) {
    this.estimate = { label: "Estimated", colour, columns: [column] };
    this.truth = { label: "Measured", colour: "ink", series: [truth.series], known: truth.known, isLine: true };
    this.setLegend([this.estimate, this.truth]);
  }

  layers() {
    return { stack: [this.estimate], line: this.truth };
  }
}
