// Shows what is on now, and passes on what the owner says. It follows format.js and asking.js.

const PARTS_FRESH_S = 60;

const spoken = (name) => name.replaceAll("_", " ");
const frame = byId("report");
const dialog = byId("asking");
const form = dialog.querySelector("form");
const rows = new Map();
const menus = new Map();

let now = null;
let answeredMs = 0;
let shownReport = null;
let shownLayout = null;

function sayAge(seconds) {
  const units = Object.entries({ day: DAY_S, hour: HOUR_S, minute: 60 });
  const [unit, unitS] = units.find(([, unitS]) => seconds >= 2 * unitS) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(-Math.round(seconds / unitS), unit);
}

/** Returns why it was refused, or "". */
async function post(path, body = {}) {
  const { refusal } = await send(path, body);
  if (!refusal) await refresh();
  return refusal;
}

/** A reading goes on ageing while the service is silent. */
function showAge(isAnswering) {
  const ageS = now?.age_s == null ? null : now.age_s + (isAnswering ? 0 : (Date.now() - answeredMs) / 1000);
  const isLate = !isAnswering || now.is_late;
  document.body.classList.toggle("stale", isLate);
  byId("basis").hidden = isLate || now.mains === null;
  byId("basis").textContent = now?.is_estimated ? "estimated, with the sun" : "measured";
  byId("basis").classList.toggle("measured", !now?.is_estimated);
  tell(byId("age"), ageS === null ? "" : `Last reading ${sayAge(ageS)}`);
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
  byId("node").textContent = now.node;
  byId("mains").textContent = now.mains === null ? "No reading" : sayPower(now.mains);
  byId("demo").hidden = !now.is_demo;
  byId("set-up").hidden = !now.can_set_up;
  byId("send").hidden = !now.can_send;
  tell(byId("problem"), now.problem);
  tell(byId("status"), now.status);
  tell(byId("sent"), now.sent);
  showParts();
  showPutAway(earlier?.put_away);
  showKinds();
  // One that only has newer readings waits to be asked for, so that it does not change under the reader.
  if (now.report && (!shownReport || now.report_revision !== earlier.report_revision)) await showReport();
  byId("refresh").hidden = now.report === shownReport;
}

/** Rows keep their places, so that none moves from under a finger. */
function showParts() {
  const isListed = (part) => part.wh !== null || part.is_named;
  const [listed, unmetered] = [now.parts.filter(isListed), now.parts.filter((part) => !isListed(part))];
  const layout = JSON.stringify([listed, unmetered].map((parts) => parts.map((part) => part.name)));
  if (layout !== shownLayout) {
    shownLayout = layout;
    rows.clear();
    for (const { name } of now.parts) rows.set(name, copyOf("part"));
    byId("parts").replaceChildren(...listed.map(({ name }) => rows.get(name)));
    byId("unmetered").replaceChildren(...unmetered.map(({ name }) => rows.get(name)));
    byId("seen").hidden = !unmetered.length;
    byId("seen").querySelector("summary").textContent = `Other loads that were seen (${unmetered.length})`;
  }
  const isOld = now.parts_age_s > PARTS_FRESH_S;
  byId("parts").classList.toggle("stale", isOld);
  tell(byId("when"), isOld ? `As of ${sayAge(now.parts_age_s)}` : "Right now");
  for (const part of now.parts) {
    const button = rows.get(part.name).firstElementChild;
    const [title, watts, bar, total] = button.children;
    const [name, guess] = title.children;
    name.textContent = spoken(part.name);
    tell(guess, part.confidence ? `${part.confidence}% guess` : "");
    watts.textContent = sayState(part);
    total.textContent = part.wh === null ? inPlaceOfTotal(part) : sayEnergy(part.wh / 1000);
    bar.style.width = `${now.mains ? Math.min(100, (100 * part.watts) / now.mains) : 0}%`;
    button.classList.toggle("running", part.running);
    button.classList.toggle("idle", !part.watts);
    button.disabled = !part.editable;
    button.onclick = () => askName(part.name);
  }
}

function sayState(part) {
  if (part.watts === null) return part.wh === null ? "" : "unknown";
  return part.watts ? sayPower(part.watts) : "off";
}

function inPlaceOfTotal(part) {
  if (!part.is_named) return part.description;
  return now.must_learn ? "not learned yet" : "not found by itself";
}

function showPutAway(earlier) {
  if (JSON.stringify(earlier) === JSON.stringify(now.put_away)) return;
  const section = byId("put-away");
  const lines = now.put_away.map(({ id, name, part_of }) => {
    const line = copyOf("undo");
    const [words, button] = line.children;
    words.textContent = spoken(part_of ? `${name} is part of ${part_of}` : `${name} was removed`);
    button.onclick = async () => tell(section.querySelector(".note"), await post("undo", { id }));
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
      menu.onchange = async () => tell(byId("refused"), await post("declare", { kind, has: JSON.parse(menu.value) }));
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

function ask({ title, about, advice, name = "", save, reject }) {
  const fault = form.querySelector(".note");
  const known = now.parts.filter((part) => part.editable).map((part) => part.name);
  byId("names").replaceChildren(...[...new Set([...known, ...Object.keys(now.kinds)])].map((one) => new Option(one)));
  form.querySelector("h2").textContent = title;
  form.querySelector("[value=reject]").hidden = !reject;
  form.appliance.value = name;
  tell(byId("about"), about);
  tell(byId("advice"), advice);
  tell(fault, "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const act = { save, reject }[event.submitter.value];
    tell(fault, act ? await act(form.appliance.value) : "");
    if (fault.hidden) dialog.close();
  };
  dialog.showModal();
}

function askName(appliance) {
  ask({
    title: spoken(appliance),
    about: now.parts.find((part) => part.name === appliance)?.description ?? "",
    advice: "Save a guess as it is to confirm it. Give it another appliance's name to merge the two.",
    name: appliance,
    save: (name) => post("name", { appliance, name }),
    reject: () => post("reject", { appliance }),
  });
}

function askWhatRan({ from, to }) {
  const style = { weekday: "short", day: "numeric", month: "short", hour: "numeric", minute: "2-digit" };
  const timeZone = now.timezone ?? undefined;
  ask({
    title: "What ran then?",
    about: new Intl.DateTimeFormat(undefined, { ...style, timeZone }).formatRange(from * 1000, to * 1000),
    advice: "Runs that look like this one get the name too.",
    save: (name) => post("mark", { name, since_s: from, until_s: to }),
  });
}

frame.onload = () => {
  const page = frame.contentDocument;
  if (!page) return (shownReport = null); // it failed after all, and the next answer brings it again
  page.addEventListener("micronilm:appliance", ({ detail }) => askName(detail.name));
  page.addEventListener("micronilm:span", ({ detail }) => askWhatRan(detail));
  for (const link of page.querySelectorAll("a[href^=http]")) link.target = "_blank";
  const fit = () => (frame.style.height = `${Math.ceil(page.body.getBoundingClientRect().height)}px`);
  new frame.contentWindow.ResizeObserver(fit).observe(page.body);
};

byId("refresh").onclick = showReport;
byId("send").onclick = () => post("send");

for (;;) {
  if (!document.hidden || !now) await refresh().catch(console.error);
  await pause(POLL_MS);
}
