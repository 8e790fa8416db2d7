// Shows what is on now, and puts the live page together. It follows format.js, asking.js, today.js and saying.js.

const PARTS_FRESH_S = 60;

const frame = byId("report");
const rows = new Map();
const menus = new Map();

let now = null;
let answeredMs = 0;
let shownReport = null;
let pressedMs = -Infinity;

function sayAge(seconds) {
  const units = Object.entries({ day: DAY_S, hour: HOUR_S, minute: 60 });
  const [unit, unitS] = units.find(([, unitS]) => seconds >= 2 * unitS) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(-Math.round(seconds / unitS), unit);
}

/** A reading goes on ageing while the service is silent. */
function showAge(isAnswering) {
  const ageS = now?.age_s == null ? null : now.age_s + (isAnswering ? 0 : (Date.now() - answeredMs) / 1000);
  const isLate = !isAnswering || now.is_late;
  document.body.classList.toggle("stale", isLate);
  byId("basis").hidden = isLate || now.mains === null;
  byId("basis").textContent = now?.is_estimated ? "estimated, with the sun" : "measured";
  byId("basis").classList.toggle("measured", !now?.is_estimated);
  tell(byId("age"), ageS === null || (!isLate && ageS < PARTS_FRESH_S) ? "" : `Last reading ${sayAge(ageS)}`);
}

async function refresh() {
  const answer = await request("now");
  if (answer?.status === 409) return location.assign("setup");
  if (!answer?.ok) {
    showAge(false);
    return tell(byId("problem"), SILENT);
  }
  const earlier = now;
  [now, answeredMs] = [JSON.parse(answer.text), Date.now()];
  showAge(true);
  document.title = `${spoken(now.node)} · micronilm`;
  tell(byId("flowing"), now.mains === null ? "" : sayFlowing(now.flows));
  byId("mains").textContent = now.mains === null ? "No reading" : sayPower(now.mains);
  byId("demo").hidden = !now.is_demo;
  byId("beginning").hidden = Boolean(now.report) || !now.status.endsWith("…");
  byId("set-up").hidden = !now.can_set_up;
  byId("send").hidden = !now.can_send;
  tell(byId("problem"), sentence(now.problem));
  tell(byId("status"), now.status);
  tell(byId("sent"), now.sent);
  showToday();
  showShares();
  showAlerts();
  if (performance.now() - pressedMs > POLL_MS / 2) {
    showParts(); // rows change places, which they must not do under a finger
    showRuns();
  }
  showDashboard(now.dashboard);
  showPutAway(earlier?.put_away);
  showKinds();
  // One that only has newer readings waits to be asked for, so that it does not change under the reader.
  if (now.report && (!shownReport || now.report_revision !== earlier.report_revision)) await showReport();
  byId("refresh").hidden = now.report === shownReport;
}

function listOf(part) {
  if (part.wh === null && !part.is_named) return "unmetered";
  return !part.editable || part.running || part.watts ? "parts" : "idle";
}

function showParts() {
  const ranked = rankedParts();
  for (const { name } of ranked) if (!rows.has(name)) rows.set(name, copyOf("part"));
  for (const list of ["parts", "idle", "unmetered"]) {
    const names = ranked.filter((part) => listOf(part) === list).map((part) => part.name);
    redraw(byId(list), names, () => names.map((name) => rows.get(name)));
  }
  const unmetered = byId("unmetered").children.length;
  [byId("resting").hidden, byId("seen").hidden] = [!byId("idle").children.length, !unmetered];
  byId("resting").firstElementChild.textContent = now.parts_age_s === null ? "Appliances" : "Not running";
  byId("seen").querySelector("summary").textContent = `Other loads that were seen (${unmetered})`;
  const isOld = now.parts_age_s > PARTS_FRESH_S;
  byId("parts").classList.toggle("stale", isOld);
  tell(byId("when"), isOld ? `As of ${sayAge(now.parts_age_s)}` : "Right now");
  for (const part of now.parts) {
    const button = painted(rows.get(part.name), part.name).firstElementChild;
    const [title, watts, bar, total] = button.children;
    const [name, guess] = title.children;
    name.textContent = spoken(part.name);
    tell(guess, part.confidence ? `${part.confidence}% guess` : "");
    watts.textContent = sayState(part);
    total.textContent = part.wh === null ? inPlaceOfTotal(part) : sayEnergy(todayWh(part) / 1000);
    bar.style.width = `${now.mains ? Math.min(100, (100 * part.watts) / now.mains) : 0}%`;
    button.classList.toggle("running", part.running);
    button.classList.toggle("idle", !part.watts);
    button.disabled = !part.editable;
    button.onclick = () => askName(part.name);
  }
}

function sayState(part) {
  if (part.watts === null) return part.wh === null ? "" : "unknown";
  if (part.watts || !part.editable) return sayPower(part.watts);
  return part.running ? "paused" : "off";
}

function inPlaceOfTotal(part) {
  if (!part.is_named) return part.description;
  return now.must_learn ? "not learned yet" : "not found by itself";
}

function sayDashboard({ is_shown, is_busy, listed, left_out }) {
  if (!is_shown) return "See each appliance there, hour by hour, back to the start of your history. Your own devices stay as they are.";
  if (!listed && !left_out.length) return "They will appear there as soon as they are recognised and written…";
  if (is_busy) return "Bringing Home Assistant up to date…";
  const leftOut = left_out.length ? ` Left out, as your own devices may count them: ${left_out.join(", ")}.` : "";
  return `${listed} added, under its individual devices.${leftOut}`;
}

function showDashboard(dashboard) {
  const section = byId("dashboard");
  section.hidden = !dashboard;
  if (!dashboard) return;
  tell(section.querySelector(".small"), dashboard.problem ? "" : sayDashboard(dashboard));
  tell(section.querySelector(".note"), sentence(dashboard.problem));
  [byId("add").hidden, byId("remove").hidden] = [dashboard.is_shown, !dashboard.has_any];
}

function showPutAway(earlier) {
  if (JSON.stringify(earlier) === JSON.stringify(now.put_away)) return;
  const section = byId("put-away");
  const lines = now.put_away.map(({ id, name, part_of }) => {
    const line = copyOf("undo");
    const [words, button] = line.children;
    words.textContent = `${spoken(name)} ${part_of ? `is part of ${spoken(part_of)}` : "was removed"}`;
    button.onclick = async () => tell(section.querySelector(".note"), await post("undo", { id }, `${spoken(name)} is back.`));
    return line;
  });
  section.querySelector("div").replaceChildren(...lines);
  section.hidden = !lines.length;
  if (earlier && lines.length > earlier.length) section.firstElementChild.open = true;
}

function showKinds() {
  for (const [kind, has] of Object.entries(now.kinds)) {
    if (!menus.has(kind)) {
      const row = byId("kinds").appendChild(copyOf("kind"));
      const menu = row.querySelector("select");
      row.firstElementChild.textContent = spoken(kind);
      menu.onchange = async () => tell(byId("refused"), await post("declare", { kind, has: JSON.parse(menu.value) }, "Saved."));
      menus.set(kind, menu);
    }
    if (menus.get(kind) !== document.activeElement) menus.get(kind).value = String(has);
  }
}

/** It is asked for first, since a frame whose load fails would lose the report that it has. */
async function showReport() {
  const wanted = now.report;
  if (!(await request("report", { method: "HEAD" }))?.ok) return tell(byId("problem"), SILENT);
  frame.contentWindow.location.replace(new URL(`report?made=${wanted}`, location));
  [shownReport, frame.hidden, byId("refresh").hidden] = [wanted, false, true];
}

frame.onload = () => {
  const page = frame.contentDocument;
  if (!page) return (shownReport = null); // it failed after all, and the next answer brings it again
  const { parts = [] } = JSON.parse(page.getElementById("data")?.textContent ?? "{}");
  colours = new Map(parts.map(({ label, colour }) => [label.replace(/\?$/, ""), colour]));
  page.addEventListener("micronilm:appliance", ({ detail }) => askName(detail.name));
  page.addEventListener("micronilm:span", ({ detail }) => askWhatRan(detail));
  for (const link of page.querySelectorAll("a[href^=http]")) link.target = "_blank";
  const fit = () => (frame.style.height = `${Math.ceil(page.body.getBoundingClientRect().height)}px`);
  new frame.contentWindow.ResizeObserver(fit).observe(page.body);
};

byId("refresh").onclick = showReport;
byId("send").onclick = () => post("send");
for (const [button, shown] of [["add", true], ["remove", false]]) {
  byId(button).onclick = async () => {
    const refusal = await post("dashboard", { shown }, shown ? "Adding them to Home Assistant." : "Removing them.");
    if (refusal) showSaved(refusal);
  };
}
document.querySelector(".columns").onpointerdown = () => (pressedMs = performance.now());

for (;;) {
  if (!document.hidden || !now) await refresh().catch(console.error);
  await pause(POLL_MS);
}
