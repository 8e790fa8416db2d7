// The packed timeline. Each view averages it afresh, so a year draws as quickly as an hour.

const { origin, step, steps } = data.timeline;

async function unpackTimeline() {
  const text = atob(data.timeline.packed);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint16Array(await new Response(inflated).arrayBuffer());
}

const cells = await unpackTimeline();

/** The timeline's series that add up to a layer, and the one that says when they are known. */
function seriesOf(layer) {
  const series = layer.series ?? layer.columns.map((column) => data.timeline.firstPart - 1 + column);
  return { series, known: layer.known ?? data.timeline.covered };
}

/** The mean watts and the kWh of a layer from one time to another. The watts are null with no readings. */
function measure(layer, from, to) {
  const { series, known } = seriesOf(layer);
  const last = Math.min(steps, Math.ceil((to - origin) / step));
  let seconds = 0;
  let wattSeconds = 0;
  for (let at = Math.max(0, Math.floor((from - origin) / step)); at < last; at++) {
    const insideS = Math.min(to, origin + (at + 1) * step) - Math.max(from, origin + at * step);
    const knownS = (insideS * cells[known * steps + at]) / data.timeline.whole;
    seconds += knownS;
    for (const one of series) wattSeconds += knownS * cells[one * steps + at];
  }
  return { watts: seconds ? wattSeconds / seconds : null, kwh: wattSeconds / 3.6e6 };
}

const BIN_WIDTHS_S = [1, 2, 10, 30, 60, 120, 300, 900, 1800, ...[1, 3, 24, 168, 672].map((hours) => hours * HOUR_S)];

/** At most about `most` bins [from, to] that cover a view. From a day up, they begin at local midnight. */
function binsOver(from, to, most) {
  const widthS = BIN_WIDTHS_S.find((width) => width >= step && (to - from) / width <= most) ?? BIN_WIDTHS_S.at(-1);
  const [toScale, fromScale] = widthS < DAY_S ? [Number, Number] : [wallSeconds, fromWall];
  const bins = [];
  for (let edge = Math.floor(toScale(from) / widthS) * widthS; fromScale(edge) < to; edge += widthS) {
    bins.push([fromScale(edge), fromScale(edge + widthS)]);
  }
  return bins;
}
