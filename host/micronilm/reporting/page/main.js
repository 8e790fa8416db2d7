// Starts the panels that the page has, and redraws them when the theme or the width changes.

const timeline = new TimelinePanel("timeline");
timeline.start();
new DayPanel("by-day").start((from, to) => {
  timeline.show(from, to);
  timeline.section.scrollIntoView({ behavior: "smooth", block: "nearest" });
});
if (document.getElementById("by-hour")) new HourPanel("by-hour").start();
if (document.getElementById("truth")) new TruthPanel("truth").start();
drawCards();

function restyle() {
  redrawAll();
  drawCards();
}

let drawnWidth = timeline.chart.clientWidth;
new ResizeObserver(() => {
  if (drawnWidth !== (drawnWidth = timeline.chart.clientWidth)) restyle();
}).observe(timeline.chart);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle);
