// The dialog in which the owner names an appliance, or says what ran.

const SIGN_MS = 6000;
const SHORTEST_MARK_S = 60;

const dialog = byId("asking");
const form = dialog.querySelector("form");

let signTimer = 0;

function showSaved(words) {
  tell(byId("saved"), words);
  clearTimeout(signTimer);
  signTimer = setTimeout(() => tell(byId("saved"), ""), SIGN_MS);
}

/** Returns why it was refused, or "". */
async function post(path, body, sign) {
  const { refusal } = await send(path, body);
  if (refusal) return refusal;
  if (sign) showSaved(sign);
  await refresh();
  return "";
}

function ask({ title, about, advice, name = "", times, save, reject }) {
  const fault = form.querySelector(".note");
  const known = [...now.parts.filter((part) => part.editable).map((part) => part.name), ...Object.keys(now.kinds)];
  byId("names").replaceChildren(...[...new Set(known.map(spoken))].map((one) => new Option(one)));
  form.querySelector("h2").textContent = title;
  form.querySelector("[value=reject]").hidden = !reject;
  form.appliance.value = name;
  byId("times").hidden = !times;
  for (const [at, input] of [form.from, form.until].entries()) {
    Object.assign(input, { required: Boolean(times), value: times ? sayClock(times[at]) : "" });
  }
  tell(byId("about"), about);
  tell(byId("advice"), advice);
  tell(fault, "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const act = { save, reject }[event.submitter.value];
    tell(fault, act ? await act(form.appliance.value.trim()) : "");
    if (fault.hidden) dialog.close();
  };
  dialog.showModal();
}

function askName(appliance) {
  const [part, shown] = [now.parts.find((part) => part.name === appliance), spoken(appliance)];
  const total = part?.wh && `${sayEnergy(part.wh / 1000)} since it was first metered here.`;
  ask({
    title: shown,
    about: [sentence(part?.description), total].filter(Boolean).join(" "),
    advice: "Save a guess as it is to confirm it. Give it another appliance's name to merge the two.",
    name: shown,
    save: (name) => post("name", { appliance, name: name === shown ? appliance : name }, `Saved as ${name}.`),
    reject: () => post("reject", { appliance }, `${shown} is removed. You can undo that.`),
  });
}

/** The moment nearest to `near` at which the home's clocks show what was typed. */
function typedTime(input, near) {
  const seconds = (clock) => sum(clock.split(":").map((figure, at) => figure * [HOUR_S, 60, 0][at]));
  const shift = seconds(input.value) - seconds(sayClock(near));
  return near + shift - DAY_S * Math.round(shift / DAY_S);
}

function askWhatRan({ from, to }, details = {}) {
  ask({
    title: "What ran then?",
    about: sayClock(from, { weekday: "long", day: "numeric", month: "long" }),
    advice: "Set the times to just that run. Others that look like it get the name too.",
    times: [from, to],
    save(name) {
      const [since_s, until_s] = [typedTime(form.from, from), typedTime(form.until, to)];
      const sign = `Saved: ${name} from ${form.from.value} to ${form.until.value}. It will learn from that.`;
      return post("mark", { name, since_s, until_s }, sign);
    },
    ...details,
  });
}

function askAboutRun({ name, since_s, until_s, wh }) {
  askWhatRan(
    { from: Math.min(since_s, until_s - SHORTEST_MARK_S), to: until_s },
    {
      title: `Was this ${spoken(name)}?`,
      about: `It used ${sayEnergy(wh / 1000)} in ${sayLength(until_s - since_s)}.`,
      advice: "Save it as it is to confirm it, or say what it really was.",
      name: spoken(name),
    },
  );
}
