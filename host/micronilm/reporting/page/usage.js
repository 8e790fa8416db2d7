// Stacked bars: energy a day over days, weeks or months, and mean power by hour of the day.

const BAR_GAP = 0.18;
const MOST_BARS = 62;

/** Its x is wall time. Weeks and months show a day's mean, so that a short or broken one does not look frugal. */
class DayPanel extends Panel {
  leastTop = 0.01;
  sayAxis = (kwh) => `${Number(kwh.toPrecision(6))} kWh`;
  sayHeight = sayEnergy;
  timesOf = (bin) => bin.map(fromWall);

  start(timeline) {
    this.open = (bin) => {
      leavePlace();
      timeline.visit(...this.timesOf(bin));
    };
    const offered = Object.keys(CALENDAR).filter((by) => by === "Day" || data.days.count > 2 * CALENDAR[by].days);
    const key = this.section.id === "by-day" ? "by" : `${this.section.id}-by`;
    const choose = (by) => {
      this.by = by;
      remember(key, by);
      this.redraw();
    };
    this.buttons = (offered.length > 1 ? offered : []).map((by) => [by, this.addButton(`${by}s`, () => choose(by))]);
    const fitting = offered.find((by) => data.days.count / CALENDAR[by].days <= MOST_BARS) ?? offered.at(-1);
    followPlace(() => {
      this.by = offered.find((by) => by === place.get(key)) ?? fitting;
      this.redraw();
    });
  }

  lay() {
    const { around } = CALENDAR[this.by];
    this.bins = [around(ALL_DAYS[0])];
    while (this.bins.at(-1)[1] < ALL_DAYS[1]) this.bins.push(around(this.bins.at(-1)[1]));
    for (const [by, button] of this.buttons) button.ariaPressed = by === this.by;
    const every = Math.ceil(this.bins.length / this.ticksThatFit());
    const say = this.by === "Month" ? sayMonth : sayDay;
    const isPale = (bin) => this.isPartial(bin);
    return {
      range: [this.bins[0][0], this.bins.at(-1)[1]],
      ticks: this.bins.filter((_, at) => at % every === 0).map((bin) => [sum(bin) / 2, say(bin[0])]),
      caption: `Energy a day${this.bins.some(isPale) ? ". Pale bars have gaps" : ""}`,
      gap: this.bins.length < 120 ? BAR_GAP : 0,
      isPale,
    };
  }

  isPartial([first, end]) {
    const { hours } = daysBetween(first, end);
    return hours > 0 && hours * HOUR_S < 0.9 * (end - first);
  }

  height(layer, [first, end]) {
    const { hours, kwh } = daysBetween(first, end);
    return hours ? kwh(layer) / (end - first > DAY_S ? Math.max(1, hours / 24) : 1) : null;
  }

  sayBin(bin) {
    const { hours } = daysBetween(...bin);
    const when =
      this.by === "Month" ? sayMonth(bin[0]) : this.by === "Week" ? `Week of ${sayDate(bin[0])}` : sayDate(bin[0]);
    const rate = this.by === "Day" ? "" : ", a day";
    return when + rate + (this.isPartial(bin) ? ` (${sayReadings(hours)})` : "");
  }

  overall(layer) {
    return sayEnergy(this.height(layer, ALL_DAYS));
  }
}

function sayReadings(hours) {
  const [count, unit] = hours < 47.5 ? [Math.round(hours), "hour"] : [Math.round(hours / 24), "day"];
  return hours ? `${count} ${unit}${count === 1 ? "" : "s"} of readings` : "no readings";
}

/** Its x is the hour of the day. */
class HourPanel extends Panel {
  leastTop = 10;
  sayAxis = sayAxisPower;
  sayHeight = sayPower;
  bins = data.hours[0].map((_, hour) => [hour, hour + 1]);

  lay() {
    const watts = this.bins.map((bin) => this.height(picked ?? MAINS, bin));
    const busiest = this.bins[watts.indexOf(Math.max(...watts))];
    const ticks = ["midnight", "06:00", "noon", "18:00"].map((text, quarter) => [6 * quarter, text]);
    return { range: [0, 24], ticks, gap: BAR_GAP, caption: `Mean power, highest from ${this.sayBin(busiest)}` };
  }

  height(layer, [hour]) {
    return data.hours[0][hour] === null ? null : sum(layer.columns.map((column) => data.hours[column][hour]));
  }

  sayBin(bin) {
    return bin.map((hour) => sayMinute(hour * HOUR_S)).join(" to ");
  }

  overall(layer) {
    const { hours, kwh } = daysBetween(...ALL_DAYS);
    return sayPower((1000 * kwh(layer)) / hours);
  }
}
