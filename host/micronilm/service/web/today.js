// The top of the live page: the day's energy, the flows, the alerts and the runs. `now` is the service's last answer.

const FLOWS = { solar: "Solar", imported: "From the grid", exported: "Sent to the grid", battery: "From the battery" };
const COST_FRESH_S = 900;
const MOSTLY_READ = 0.9;
const UNBOOKED_S = 1800;
const IDLE_W = 20;
const SHOWN_RUNS = 8;
const MOST_RUNS_APART = 10; // an appliance with more, such as a fridge, is folded into one row

let showsAllRuns = false;
let colours = new Map(); // by their labels, those that the parts have in the report

const PLAIN_NAMES = new Map([["always_on", "Always on"], ["other", "Everything else"]]);

/** As `label` in wording.py, so that the report has the same words. */
function spoken(name) {
  if (!/^[a-z][a-z0-9_]{2,}$/.test(name)) return name;
  return PLAIN_NAMES.get(name) ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

function colourOf(name) {
  return `var(--${colours.get(spoken(name)) ?? (PLAIN_NAMES.has(name) ? name : "small")})`;
}

function painted(element, name) {
  element.style.setProperty("--colour", colourOf(name));
  return element;
}

const todayWh = (part) => now.today.parts_wh[part.id ?? part.name] ?? 0;

/** The appliances by their use today, and then the rest. */
function rankedParts() {
  const rank = (part) => (part.editable ? todayWh(part) : -1);
  return [...now.parts].sort((one, other) => rank(other) - rank(one));
}

function sayClock(time, fields = {}) {
  const style = { ...fields, hour: "2-digit", minute: "2-digit", timeZone: now.timezone ?? undefined };
  return new Date(time * 1000).toLocaleString("en-GB", style);
}

function sayLength(seconds) {
  const minutes = Math.max(1, Math.round(seconds / 60));
  const [hours, rest] = [Math.floor(minutes / 60), minutes % 60];
  return [hours && `${hours}\xa0h`, rest && `${rest}\xa0min`].filter(Boolean).join(" ");
}

/** Draws again only what has changed, so that no element is replaced under a finger or read out twice. */
function redraw(element, facts, children) {
  const drawn = JSON.stringify([facts, ...colours]);
  if (element.drawn !== drawn) element.replaceChildren(...children());
  element.drawn = drawn;
}

function showToday() {
  const { wh, cost, cost_until_s, since_s, read_s, flows_wh } = now.today;
  byId("energy").textContent = read_s ? sayEnergy(wh / 1000) : "No readings yet";
  tell(byId("cost"), cost ?? "");
  const isPartial = read_s && read_s < MOSTLY_READ * (now.clock_s - since_s) - UNBOOKED_S;
  const notes = [
    isPartial && `From ${sayLength(read_s)} of readings.`,
    cost && now.clock_s - cost_until_s > COST_FRESH_S && `The cost is until ${sayClock(cost_until_s)}.`,
  ];
  tell(byId("cover"), notes.filter(Boolean).join(" "));
  const has = (flow) => flows_wh[flow] > 0 || flow in now.flows || flow === "imported";
  const flows = Object.keys(FLOWS).filter(has).map((flow) => [FLOWS[flow], sayEnergy(flows_wh[flow] / 1000)]);
  byId("flows").hidden = flows.length < 2;
  redraw(byId("flows"), flows, () =>
    flows.map(([title, figure]) => {
      const tile = copyOf("flow");
      [tile.firstElementChild.textContent, tile.lastElementChild.textContent] = [title, figure];
      return tile;
    }),
  );
}

function showShares() {
  const shares = rankedParts().map((part) => [part.name, Math.round((1000 * todayWh(part)) / now.today.wh)]);
  const shown = shares.filter(([, share]) => share > 0);
  redraw(byId("shares"), shown, () =>
    shown.map(([name, share]) => {
      const band = Object.assign(document.createElement("i"), { title: spoken(name) });
      band.style.flexGrow = share;
      return painted(band, name);
    }),
  );
}

function sayFlowing({ grid = 0, solar = 0, battery = 0 }) {
  const flows = [
    [solar, "from the sun"],
    [battery, "from the battery"],
    [grid, "from the grid"],
    [-battery, "into the battery"],
    [-grid, "to the grid"],
  ];
  return flows.flatMap(([watts, where]) => (watts > IDLE_W ? `${sayPower(watts)} ${where}` : [])).join(" · ");
}

function showAlerts() {
  const words = now.alerts.map((alert) => alert.words);
  byId("alerts").hidden = !words.length;
  redraw(byId("alerts"), words, () => words.map((textContent) => Object.assign(copyOf("alert"), { textContent })));
}

function runRow(run) {
  const row = painted(copyOf("run"), run.name);
  const button = row.firstElementChild;
  const [time, title, size] = button.children;
  time.textContent = sayClock(run.since_s);
  title.firstElementChild.textContent = spoken(run.name);
  tell(title.lastElementChild, run.is_marked ? "you said" : "");
  size.textContent = run.until_s ? `${sayLength(run.until_s - run.since_s)}\n${sayEnergy(run.wh / 1000)}` : "running";
  button.onclick = () => (run.until_s ? askAboutRun(run) : askName(run.name));
  return row;
}

function cycleRow(runs) {
  const { id, name } = runs[0];
  const row = painted(copyOf("cycle"), name);
  const [title, size] = row.firstElementChild.children;
  Object.assign(row, { id: `cycles-${id}`, open: byId(`cycles-${id}`)?.open ?? false });
  title.textContent = spoken(name);
  size.textContent = `${runs.length} runs`;
  row.lastElementChild.append(...runs.map(runRow));
  return row;
}

function showRuns() {
  const runs = now.runs.map((run) => (run.until_s ? run : { ...run, wh: 0 }));
  const own = (id) => runs.filter((run) => run.id === id);
  const apart = runs.filter((run) => own(run.id).length <= MOST_RUNS_APART);
  const cycles = [...new Set(runs.filter((run) => !apart.includes(run)).map((run) => run.id))].sort().map(own);
  const shown = showsAllRuns ? apart : apart.slice(0, SHOWN_RUNS);
  redraw(byId("runs"), shown, () => shown.map(runRow));
  redraw(byId("cycles"), cycles, () => cycles.map(cycleRow));
  tell(byId("more-runs"), shown.length < apart.length ? `Show ${apart.length - shown.length} earlier` : "");
  tell(byId("runs-hint"), runs.length ? "Tap a run to say what it was." : "None has been seen yet today.");
}

byId("more-runs").onclick = () => {
  showsAllRuns = true;
  showRuns();
};
