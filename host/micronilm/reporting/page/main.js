// Starts the panels that the page has, and redraws them when the theme or the width changes.

const timeline = new TimelinePanel("timeline");
timeline.start();
new DayPanel("by-day").start((from, to) => timeline.visit(from, to));
if (document.getElementById("by-hour")) new HourPanel("by-hour").start();
if (document.getElementById("truth")) new TruthPanel("truth").start();
drawCards();
linkCards(timeline);

function restyle() {
  redrawAll();
  drawCards();
}

let drawnWidth = timeline.chart.clientWidth;
new ResizeObserver(() => {
  if (drawnWidth !== timeline.chart.clientWidth) restyle();
  drawnWidth = timeline.chart.clientWidth;
}).observe(timeline.chart);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle);
