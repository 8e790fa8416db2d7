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

/** Cards stand in the order of `data.parts`. Each waits its turn, so that 32 of them do not freeze a phone. */
function drawCards() {
  document.querySelectorAll(".card").forEach((card, at) => {
    if (data.parts[at].run) setTimeout(() => drawRun(card.querySelector(".chart"), data.parts[at]));
  });
}
