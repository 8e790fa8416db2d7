// The zoomable charts: the stack under the mains, and one estimate against its truth.

const CLOSE_S = 3 * HOUR_S;
const LONGEST_MARK_S = 12 * HOUR_S; // a wider view holds many runs, and would teach a false appliance

class ZoomPanel extends Panel {
  leastTop = 10;
  sayHeight = sayPower;
  sayAxis = sayAxisPower;
  timesOf = (bin) => bin;
  anchor = null; // the moment last tapped, which a zoom keeps in view
  bounds = [data.start, data.end];

  start() {
    const length = data.end - data.start;
    const isUseful = (span) => span >= 6 * finestFrom(data.end) && span < length;
    this.earlier = this.addButton("‹", () => this.slide(-1), "Earlier");
    this.later = this.addButton("›", () => this.slide(1), "Later");
    const units = Object.entries(CALENDAR).filter(([, unit]) => isUseful(unit.days * DAY_S));
    const close = [
      "3 hours",
      (time) => [time - CLOSE_S / 2, time + CLOSE_S / 2],
      () => this.to - this.from === CLOSE_S,
    ];
    this.zooms = [
      ...(isUseful(CLOSE_S) ? [close] : []),
      ...units.map(([text, unit]) => [
        text,
        (time) => periodAround(unit, time),
        () => unitOf(this.from, this.to) === unit,
      ]),
      ["All", () => this.bounds, () => `${this.bounds}` === `${[this.from, this.to]}`],
    ].map(([text, around, isShown]) => [this.addButton(text, () => this.show(...around(this.centre()))), isShown]);
    const opening = this.opening(units);
    followPlace(() => this.move(...(recalled(this.section.id, 2) ?? opening)));
  }

  /** The last period that is mostly there. */
  opening(units) {
    const [, unit] = units.find(([, unit]) => unit.days * DAY_S >= 48 * finestFrom(data.end)) ?? [];
    let latest = unit && periodAround(unit, Math.max(this.bounds[0], this.bounds[1] - 0.75 * unit.days * DAY_S));
    while (latest && latest[0] > this.bounds[0] && isNearlyEmpty(...latest.map(wallSeconds))) {
      latest = periodAround(unit, latest[0] - 1);
    }
    return latest ?? this.bounds;
  }

  centre() {
    const [from, to] = [Math.max(this.from, this.bounds[0]), Math.min(this.to, this.bounds[1])];
    return this.anchor !== null && from <= this.anchor && this.anchor < to ? this.anchor : (from + to) / 2;
  }

  /** A day, week or month stays whole, though the readings cover only part of it. */
  move(from, to) {
    const [start, end] = this.bounds;
    if (from < end && to > start && unitOf(from, to)) [this.from, this.to] = [from, to];
    else {
      const span = Math.round(Math.min(Math.max(to - from, 6 * finestFrom(from), 60), end - start));
      this.from = Math.round(clamp((from + to - span) / 2, start, end - span));
      this.to = this.from + span;
    }
    this.redraw();
  }

  show(from, to) {
    this.move(from, to);
    remember(this.section.id, `${this.from}_${this.to}`);
  }

  zoomBy(factor) {
    const half = (factor * (this.to - this.from)) / 2;
    this.show(this.centre() - half, this.centre() + half);
    this.read(this.binAt(this.centre()));
  }

  slide(direction) {
    if ((direction < 0 ? this.earlier : this.later).disabled) return;
    const unit = unitOf(this.from, this.to);
    const shift = direction * (this.to - this.from);
    if (unit) this.show(...periodAround(unit, direction < 0 ? this.from - 1 : this.to));
    else this.show(this.from + shift, this.to + shift);
  }

  lay() {
    const { bins, widthS } = binsOver(this.from, this.to, Math.max(300, this.chart.clientWidth * 0.85));
    this.bins = bins;
    this.earlier.disabled = this.from <= this.bounds[0];
    this.later.disabled = this.to >= this.bounds[1];
    for (const [button, isShown] of this.zooms) button.ariaPressed = isShown();
    return {
      range: [this.from, this.to],
      ticks: clockTicks(this.from, this.to, this.ticksThatFit()),
      caption: [sayInterval(this.from, this.to), this.sayCover(), this.sayGrain(widthS)].filter(Boolean).join(" · "),
    };
  }

  /** The legend's totals are of the readings, so a broken month must not pass for a frugal one. */
  sayCover() {
    const { seconds } = measure(this.layers().total, this.from, this.to);
    const isBroken = seconds < 0.98 * (this.to - this.from);
    return isBroken && this.to - this.from >= 23 * HOUR_S && sayReadings(seconds / HOUR_S);
  }

  sayGrain(widthS) {
    return widthS > data.period && sayMeans(widthS);
  }

  height(layer, bin) {
    return measure(layer, ...bin).watts;
  }

  sayBin(bin) {
    return sayInterval(...bin);
  }

  overall(layer) {
    const kwh = energyOf(layer, this.from, this.to);
    return kwh === null ? "–" : sayEnergy(kwh);
  }
}

class TimelinePanel extends ZoomPanel {
  mark = document.getElementById("mark"); // only on a server's page
  isToCome = ([from]) => this.mark && from >= data.end;

  start() {
    if (MADE) this.setLegend([MAINS, MADE, ...LAYERS]);
    super.start();
    if (!this.mark) return;
    this.mark.onclick = () => tellHost("span", { from: this.from, to: Math.min(this.to, data.end) });
    const isToday = Date.now() / 1000 < this.opening()[1];
    this.addButton(isToday ? "Today" : "Latest", () => this.show(...this.opening()));
  }

  /** A live page is about today, however little of it there is. */
  opening(units) {
    return this.mark ? periodAround(CALENDAR.Day, data.end - 1) : super.opening(units);
  }

  layers() {
    return { ...super.layers(), line: MADE && !picked ? MADE : null };
  }

  /** A run that a card leads to is drawn from its own readings, where the timeline keeps only longer means. */
  lay() {
    const { step } = timelineFrom(this.from);
    const isClose = ({ from, to }) => this.to - this.from <= Math.max(4 * (to - from), 12 * step);
    const isFiner = ({ from, to, watts }) => step > data.period && (to - from) / watts.length < 2 * step;
    this.run = picked?.runs?.find((run) => run.from < this.to && this.from < run.to && isClose(run) && isFiner(run));
    const laid = super.lay();
    if (!this.run) return laid;
    const { from, to, watts } = this.run;
    const slices = [...watts.keys(), watts.length].map((at) => Math.round(from + ((to - from) * at) / watts.length));
    const outside = this.bins.flat().filter((time) => time < from || time > to);
    const edges = [...new Set([...outside, ...slices])].sort((a, b) => a - b);
    this.bins = edges.slice(1).map((end, at) => [edges[at], end]);
    return laid;
  }

  height(layer, bin) {
    return layer === picked && this.run ? wattsBeside(this.run, layer, ...bin) : super.height(layer, bin);
  }

  sayGrain(widthS) {
    return this.run ? "the run in detail" : super.sayGrain(widthS);
  }

  redraw() {
    super.redraw();
    if (!this.mark) return;
    this.mark.disabled = this.to - this.from > LONGEST_MARK_S || this.to - this.from < 60;
    this.mark.textContent = this.mark.disabled ? "Zoom to a run to name it" : "Say what ran";
  }

  /** Bring a stretch of time into view, from elsewhere on the page. */
  visit(from, to) {
    this.anchor = null;
    this.show(from, to);
    this.chart.focus({ preventScroll: true });
    this.section.scrollIntoView();
  }
}

class TruthPanel extends ZoomPanel {
  start() {
    const parts = data.parts.filter((part) => part.truth);
    const menu = this.section.querySelector("select");
    menu.append(...parts.map((part) => new Option(part.label, part.name)));
    menu.selectedIndex = Math.max(
      0,
      parts.findIndex((part) => part.name === place.get("truth-of")),
    );
    menu.onchange = () => {
      this.choose(parts[menu.selectedIndex]);
      remember("truth-of", menu.value);
      this.show(this.from, this.to);
    };
    this.choose(parts[menu.selectedIndex]);
    super.start();
  }

  /** Both count only while the truth is known, so that their totals cover the same time. */
  choose({ colour, column, truth }) {
    this.estimate = { label: "Estimated", colour, columns: [column], known: truth.known };
    this.truth = { label: "Measured", colour: "ink", series: [truth.series], known: truth.known, isLine: true };
    this.bounds = knownSpan(truth.known);
    this.setLegend([this.estimate, this.truth], false);
  }

  layers() {
    return { stack: [this.estimate], line: this.truth, total: this.truth, parts: [this.estimate] };
  }
}

/** Within the run, its own watts. Next to it, what the timeline's step holds without the run. */
function wattsBeside({ from, to, watts }, layer, first, end) {
  const sliceS = (to - from) / watts.length;
  if (from <= first && end <= to) return watts[Math.floor(((first + end) / 2 - from) / sliceS)];
  const { origin, step } = timelineFrom(first);
  const [stepFrom, stepTo] = [Math.floor((first - origin) / step), Math.ceil((end - origin) / step)].map(
    (steps) => origin + steps * step,
  );
  const insideS = watts.map((_, at) =>
    Math.max(0, Math.min(stepTo, from + (at + 1) * sliceS) - Math.max(stepFrom, from + at * sliceS)),
  );
  const whole = measure(layer, stepFrom, stepTo);
  const leftJ = 3.6e6 * whole.kwh - sum(watts.map((own, at) => own * insideS[at]));
  return whole.watts === null ? null : Math.max(0, leftJ) / Math.max(1, whole.seconds - sum(insideS));
}

function tellHost(what, detail) {
  document.dispatchEvent(new CustomEvent(`micronilm:${what}`, { detail }));
}
