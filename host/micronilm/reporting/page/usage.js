// Stacked bars: energy by day, week or month, and mean power by hour of the day.

const addUp = (layer, lists, at) => sum(layer.columns.map((column) => lists[column][at]));

class BarPanel extends Panel {
  start() {
    this.setLegend([MAINS, ...LAYERS]);
    super.start();
  }

  drawBars(x, heightsOf, axes, opacity = 1) {
    const bars = (layer) => ({ type: "bar", x, y: heightsOf(layer), marker: { color: theme(layer.colour), opacity } });
    plot(this.chart, shownLayers().map(bars), { barmode: "stack", bargap: 0.18, ...axes });
  }
}

const weekOf = (wall) => Math.floor((wall / DAY_S + 3) / 7); // day 0 was a Thursday
const GROUPINGS = [
  { text: "Days", one: "day", days: 1, keyOf: (wall) => wall, say: sayDay },
  { text: "Weeks", one: "week", days: 7, keyOf: weekOf, say: sayDay },
  { text: "Months", one: "month", days: 30.4, keyOf: sayMonth, say: sayMonth },
];

class DayPanel extends BarPanel {
  start(onOpen) {
    const days = data.days.hours.length;
    const offered = GROUPINGS.filter((by) => by.days === 1 || days > 2 * by.days);
    const choose = (by) => {
      this.group(by);
      this.redraw();
    };
    const choices = offered.length > 1 ? offered : [];
    this.buttons = new Map(choices.map((by) => [by, this.addButton(by.text, () => choose(by))]));
    this.group(offered.find((by) => days / by.days <= 62) ?? offered.at(-1));
    super.start();
    // On a touch screen a tap is how one reads a bar.
    if (onTouchScreen) return;
    this.chart.on("plotly_click", (event) => onOpen(...this.spanOf(this.groups[event.points[0].x])));
  }

  group(by) {
    this.by = by;
    this.groups = [];
    for (const day of data.days.hours.keys()) {
      if (!day || by.keyOf(this.wallOf(day)) !== by.keyOf(this.wallOf(day - 1))) this.groups.push([]);
      this.groups.at(-1).push(day);
    }
  }

  wallOf(day) {
    return data.days.first + day * DAY_S;
  }

  spanOf(days) {
    return [days[0], days.at(-1) + 1].map((day) => fromWall(this.wallOf(day)));
  }

  kwh(layer, days) {
    return sum(days.map((day) => addUp(layer, data.days.kwh, day)));
  }

  isPartial(days) {
    return sum(days.map((day) => data.days.hours[day])) < 0.9 * 24 * this.by.days;
  }

  draw() {
    const x = [...this.groups.keys()];
    const tickvals = x.filter((at) => at % Math.ceil(x.length / ticksThatFit(this.chart)) === 0);
    const ticktext = tickvals.map((at) => this.by.say(this.wallOf(this.groups[at][0])));
    this.drawBars(
      x,
      (layer) => this.groups.map((days) => this.kwh(layer, days)),
      { xaxis: { tickvals, ticktext }, yaxis: { ticksuffix: " kWh" } },
      this.groups.map((days) => (this.isPartial(days) ? 0.45 : 1)),
    );
    for (const [by, button] of this.buttons) button.ariaPressed = by === this.by;
  }

  describe(x) {
    if (x !== null) {
      const days = this.groups[x];
      const caption = sayInterval(...this.spanOf(days)) + (this.isPartial(days) ? " (incomplete)" : "");
      return { caption, say: (layer) => sayEnergy(this.kwh(layer, days)) };
    }
    const count = sum(data.days.hours) / 24 / this.by.days;
    const pale = this.groups.some((days) => this.isPartial(days)) ? ". Pale bars are incomplete." : "";
    return {
      caption: (count >= 1 ? `An average ${this.by.one}` : "In all") + pale,
      say: (layer) => sayEnergy(this.kwh(layer, this.groups.flat()) / Math.max(count, 1)),
    };
  }
}

class HourPanel extends BarPanel {
  draw() {
    const hours = [...Array(24).keys()];
    const tickvals = [0, 6, 12, 18].map((hour) => hour - 0.5);
    const xaxis = { range: [-0.5, 23.5], tickvals, ticktext: ["midnight", "06:00", "noon", "18:00"] };
    this.drawBars(hours, (layer) => hours.map((hour) => addUp(layer, data.hours, hour)), { xaxis, yaxis: POWER_AXIS });
  }

  describe(x) {
    const watts = data.hours[0].map((_, hour) => addUp(pickedLayer ?? MAINS, data.hours, hour));
    const hour = x ?? watts.indexOf(Math.max(...watts));
    const when = `${sayMinute(hour * HOUR_S)} to ${sayMinute((hour + 1) * HOUR_S)}`;
    return {
      caption: x === null ? `The busiest hour is ${when}` : `On average from ${when}`,
      say: (layer) => sayPower(addUp(layer, data.hours, hour)),
    };
  }
}
