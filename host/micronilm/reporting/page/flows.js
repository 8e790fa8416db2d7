// Where the panels' power went, and where the home's came from.

const flow = (name, label, colour) =>
  data.flows.includes(name) && { label, colour, columns: [data.hours.length + data.flows.indexOf(name)] };

const MADE = flow("made", data.solarIsEstimated ? "Solar, estimated" : "Solar", "sun-line");
if (MADE) MADE.isLine = true;

/** Days, weeks or months of a stack of its own, whichever appliance is picked. */
class FlowPanel extends DayPanel {
  constructor(id, total, stack) {
    super(id);
    Object.assign(this, { total, stack: stack.filter(Boolean) });
    this.setLegend([...new Set([total, ...this.stack])], false);
  }

  layers() {
    const parts = this.stack.filter((layer) => layer !== this.total);
    return { stack: this.stack, line: null, total: this.total, parts };
  }
}

function flowPanels() {
  const exported = flow(MADE ? "sun_exported" : "exported", "Exported", "exported");
  const sun = [flow("sun_used", "Used at once", "sun"), flow("sun_stored", "Stored", "battery"), exported];
  const mix = [
    flow("from_grid", "From the grid", "grid"),
    flow("from_battery", "From the battery", "battery"),
    flow("from_sun", "From the sun", "sun"),
  ];
  return [
    ["sun", MADE || exported, sun],
    ["mix", MAINS, mix],
  ]
    .filter(([id]) => document.getElementById(id))
    .map((panel) => new FlowPanel(...panel));
}
