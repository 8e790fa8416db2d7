// Starts the panels that the page has, and redraws them when the theme or the width changes.

const timeline = new TimelinePanel("timeline");
timeline.start();
for (const panel of [new DayPanel("by-day"), ...flowPanels()]) panel.start(timeline);
const hours = document.getElementById("by-hour") && new HourPanel("by-hour");
if (hours) followPlace(() => hours.redraw());
if (document.getElementById("truth")) new TruthPanel("truth").start();
if (document.getElementById("compare")) startComparing(document.getElementById("compare"));
linkLists(timeline);

new ResizeObserver(() => {
  if (panels.some(({ chart }) => chart.plot.width !== chart.clientWidth)) redrawAll();
}).observe(timeline.chart);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawAll);
document.body.classList.add("drawn");
