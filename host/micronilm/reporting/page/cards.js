// The typical run on each appliance's card.

const RUN_UNITS = [[3 * HOUR_S, HOUR_S, " h"], [120, 60, " min"], [0, 1, " s"]]; // from this length, unit, suffix

function drawRun(chart, { colour, run }) {
  const [, unitS, ticksuffix] = RUN_UNITS.find(([from]) => run.seconds >= from);
  const length = run.seconds / unitS;
  const y = [...run.watts, 0];
  const x = y.map((_, at) => (at * length) / run.watts.length);
  const trace = { x, y, mode: "lines", line: { shape: "hv", width: 0 }, fill: "tozeroy", fillcolor: theme(colour) };
  const xaxis = { range: [0, 1.04 * length], nticks: 5, ticksuffix };
  const yaxis = { ...POWER_AXIS, range: [0, 1.2 * Math.max(...y)], nticks: 4 };
  plot(chart, [trace], { xaxis, yaxis }, { staticPlot: true });
}

/** The cards that show a run. All cards stand in the order of `USED`. */
const CARDS = [...document.querySelectorAll(".card")]
  .map((card, at) => [card, USED[at]])
  .filter(([, part]) => part.run);

/** Each waits its turn, so that 32 of them do not freeze a phone. */
function drawCards() {
  for (const [card, part] of CARDS) setTimeout(() => drawRun(card.querySelector(".chart"), part));
}

function linkCards(timeline) {
  for (const [card, { label, colour, column, run }] of CARDS) {
    card.querySelector("button").onclick = () => {
      pick(LAYERS.find((layer) => `${layer.columns}` === `${column}`) ?? { label, colour, columns: [column] });
      timeline.visit(run.start - run.seconds, run.start + 2 * run.seconds);
    };
  }
}
