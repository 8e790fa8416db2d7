// The packed figures. Each view averages them afresh, so a year draws as quickly as an hour.

async function unpacked(text, Numbers) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Numbers(await new Response(inflated).arrayBuffer());
}

/** The whole recording, and then perhaps its last days in finer steps. */
const TIMELINES = JSON.parse(document.getElementById("timelines").textContent);
for (const timeline of TIMELINES) timeline.cells = await unpacked(timeline.packed, Uint16Array);

const timelineFrom = (time) => TIMELINES.findLast(({ origin }) => origin <= time) ?? TIMELINES[0];
const finestFrom = (time) => Math.max(timelineFrom(time).step, data.period);

/** The mean watts and the kWh of a layer from one time to another. The watts are null with no readings. */
function measure(layer, from, to) {
  const { origin, step, steps, cells } = timelineFrom(from);
  const series = layer.series ?? layer.columns.map((column) => data.series.firstPart - 1 + column);
  const known = layer.known ?? data.series.covered;
  const last = Math.min(steps, Math.ceil((to - origin) / step));
  let seconds = 0;
  let wattSeconds = 0;
  for (let at = Math.max(0, Math.floor((from - origin) / step)); at < last; at++) {
    const insideS = Math.min(to, origin + (at + 1) * step) - Math.max(from, origin + at * step);
    const knownS = (insideS * cells[known * steps + at]) / data.series.whole;
    seconds += knownS;
    for (const one of series) wattSeconds += knownS * cells[one * steps + at];
  }
  return { watts: seconds ? wattSeconds / seconds : null, kwh: wattSeconds / 3.6e6, seconds };
}

/** From the first to the last step in which a series is known. */
function knownSpan(known) {
  const { origin, step, steps, cells } = TIMELINES[0];
  const shares = cells.subarray(known * steps, (known + 1) * steps);
  const [first, last] = [shares.findIndex(Boolean), shares.findLastIndex(Boolean)];
  return [Math.max(data.start, origin + first * step), Math.min(data.end, origin + (last + 1) * step)];
}

const BIN_WIDTHS_S = [1, 2, 10, 30, 60, 120, 300, 900, 1800, ...[1, 3, 6, 24, 168, 672].map((n) => n * HOUR_S)];

/** At most about `most` bins [from, to] that cover a view. From a day up, they begin at local midnight. */
function binsOver(from, to, most) {
  const { origin, step } = timelineFrom(from);
  const widthS = BIN_WIDTHS_S.find((width) => width % step === 0 && (to - from) / width <= most) ?? BIN_WIDTHS_S.at(-1);
  const zero = widthS === step ? origin : 0;
  const byClock = widthS >= DAY_S && widthS > step;
  const [toScale, fromScale] = byClock ? [wallSeconds, fromWall] : [(time) => time - zero, (edge) => edge + zero];
  const bins = [];
  for (let edge = Math.floor(toScale(from) / widthS) * widthS; fromScale(edge) < to; edge += widthS) {
    bins.push([fromScale(edge), fromScale(edge + widthS)]);
  }
  return { bins, widthS };
}

const DAYS = await unpacked(data.days.packed, Float32Array);
const [HOURS, FIRST_KWH, FIRST_COST] = [0, 1, 1 + data.hours.length + data.flows.length];

/** Exact totals over the local days from one wall time up to another. */
function daysBetween(first, end) {
  const [from, to] = [first, end].map((wall) => clamp((wall - data.days.first) / DAY_S, 0, data.days.count));
  const total = (series) => sum(DAYS.subarray(series * data.days.count + from, series * data.days.count + to));
  return {
    hours: total(HOURS),
    kwh: (layer) => sum(layer.columns.map((column) => total(FIRST_KWH + column))),
    cost: (layer) => sum(layer.columns.map((column) => total(FIRST_COST + column))),
  };
}

/** Such days are not opened on: `serve` may have just begun, weeks after the export that it was given. */
const isNearlyEmpty = (first, end) => daysBetween(first, end).hours < 6;

const ALL_DAYS = [data.days.first, data.days.first + data.days.count * DAY_S];

/** The timeline is rounded to watts, so whole days come from the exact totals. Null with no readings. */
function energyOf(layer, from, to) {
  const walls = [from <= data.start ? ALL_DAYS[0] : wallSeconds(from), to >= data.end ? ALL_DAYS[1] : wallSeconds(to)];
  if (!layer.known && walls.every((wall) => wall % DAY_S === 0)) {
    const days = daysBetween(...walls);
    return days.hours ? days.kwh(layer) : null;
  }
  const { watts, kwh } = measure(layer, from, to);
  return watts === null ? null : kwh;
}
