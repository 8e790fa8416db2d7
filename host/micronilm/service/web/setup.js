// The set-up page: shows what will be used, with its live values, and asks for one tap.

// Each role's title, its sign in the home's use, and what a tick beside it says.
const ROLES = {
  grid: ["From the grid", 1, "It is negative while we import"],
  export: ["Sent to the grid", -1],
  solar: ["Solar", 1],
  battery: ["From the battery", 1, "It is positive while it charges"],
  charge: ["Into the battery", -1],
};
const WATTS_IN = { mW: 0.001, W: 1, kW: 1e3, MW: 1e6, VA: 1, kVA: 1e3 };
const LAG_W = 200; // an inverter reports later than the meter

const formIn = (id) => byId(id).querySelector("form");
const [access, broker, approval] = ["access", "broker", "approval"].map(formIn);
const status = JSON.parse((await request("setup/status")).text);
const topics = new Map();

let proposal = null;
let states = {};
let isApproved = false;

const sensorCalled = (id) => proposal.sensors.find((sensor) => sensor.id === id);
const chosenIn = (role) => [...(byId(`role-${role}`)?.querySelectorAll("select") ?? [])].map((menu) => menu.value);
const chosenRoles = () => Object.fromEntries(Object.keys(ROLES).map((role) => [role, chosenIn(role).filter(Boolean)]));
const isInverted = (role) => Boolean(byId(`role-${role}`)?.querySelector("input:checked"));
const chosenTopic = () => [...topics.values()].find(({ row }) => row.firstElementChild.checked)?.heard;

function sayState(id) {
  if (!(id in states)) return "";
  const value = Number.parseFloat(states[id]);
  const figure = value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 2 : 0 });
  return Number.isNaN(value) ? "no reading" : `${figure}\xa0${sensorCalled(id).unit}`;
}

/** Runs a form's errand with its button held down, and shows a refusal in it. */
function onSubmit(form, errand) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [button, note] = [form.querySelector(".push"), form.querySelector(".note")];
    button.disabled = true;
    tell(note, "");
    tell(note, await errand());
    button.disabled = false;
  };
}

function addSensor(role, id = "") {
  const row = copyOf("sensor");
  const menu = row.firstElementChild;
  menu.append(new Option("None", ""), ...proposal.sensors.map((one) => new Option(`${one.name} (${one.unit})`, one.id)));
  Object.assign(menu, { value: id, ariaLabel: ROLES[role][0], onchange: watch });
  byId(`role-${role}`).children[1].append(row);
}

function addRole(role, ids) {
  const [title, , inverted] = ROLES[role];
  const block = Object.assign(copyOf("role"), { id: `role-${role}` });
  const tick = block.querySelector("label");
  block.firstElementChild.textContent = title;
  block.querySelector("button").onclick = () => addSensor(role);
  if (role !== "grid") block.querySelector("button").textContent = "Add another";
  tell(tick.lastElementChild, inverted ?? "");
  tick.hidden = !inverted;
  Object.assign(tick.firstElementChild, { checked: proposal.inverted.includes(role), onchange: showValues });
  byId("roles").append(block);
  for (const id of ids) addSensor(role, id);
}

function offerRole(role) {
  const button = Object.assign(document.createElement("button"), { className: "action" });
  button.textContent = `+ ${ROLES[role][0]}`;
  button.onclick = () => {
    button.remove();
    addRole(role, [""]);
  };
  byId("more-roles").append(button);
}

function optionRow(type, name, words) {
  const row = copyOf("option");
  Object.assign(row.firstElementChild, { type, name, onchange: showValues });
  row.children[1].textContent = words;
  return row;
}

function showProposal({ answer, refusal }) {
  byId("access").hidden = !refusal || status.given.includes("home_assistant");
  if (refusal) return refusal;
  proposal = answer;
  access.token.value = "";
  const roles = { grid: [proposal.sensors[0]?.id ?? ""], ...proposal.roles };
  for (const id of ["roles", "more-roles"]) byId(id).replaceChildren();
  for (const role in ROLES) role in roles ? addRole(role, roles[role]) : offerRole(role);
  tell(byId("origin"), sayOrigin());
  const plugs = Object.entries(proposal.plugs).map(([id, name]) => optionRow("checkbox", id, name));
  for (const row of plugs) row.firstElementChild.checked = true;
  byId("plugs").lastElementChild.replaceChildren(...plugs);
  [byId("meters").hidden, byId("plugs").hidden] = [false, !plugs.length];
  showTariff(proposal.tariff);
  watch();
  return "";
}

function sayOrigin() {
  if (!proposal.sensors.length) return "Home Assistant has no sensor of power or energy. Add your meter there first.";
  if (proposal.roles.grid) return status.had_a_meter ? "" : "These are from your Energy dashboard.";
  return "Your Energy dashboard names no meter that can be read live. This is the likeliest: check its reading.";
}

function showTariff({ price = "", price_entity, export_price, export_price_entity, currency = proposal.currency }) {
  const exportPrice = export_price_entity ?? export_price;
  const words = [price_entity && `Prices come from ${price_entity}.`, exportPrice && `Export price: ${exportPrice}.`];
  tell(byId("tariff"), words.filter(Boolean).join(" "));
  byId("price").hidden ||= Boolean(price_entity);
  byId("price").firstElementChild.textContent = `in ${currency}`;
  approval.price.value = price;
}

function showHeard(numbers) {
  if (numbers.length && !topics.size && proposal) {
    const row = optionRow("radio", "topic", "None: use the sensors above");
    row.firstElementChild.checked = true;
    topics.set("", { row: byId("heard").appendChild(row) });
  }
  for (const heard of numbers) {
    const place = `${heard.topic} ${heard.key}`.trim();
    if (!topics.has(place)) {
      const row = byId("heard").appendChild(optionRow("radio", "topic", place));
      row.onchange = () => (byId("unit").value = heard.unit ?? byId("unit").value);
      topics.set(place, { row, heard });
    }
    topics.get(place).row.lastElementChild.textContent = `${heard.value} ${heard.unit ?? ""}`;
  }
}

/** NaN unless all are sensors of power, and have readings. */
function homeWatts() {
  const each = Object.entries(chosenRoles()).flatMap(([role, ids]) =>
    ids.map((id) => {
      const watts = Number.parseFloat(states[id]) * WATTS_IN[sensorCalled(id).unit];
      if (role === "grid" || role === "battery") return isInverted(role) ? -watts : watts;
      return ROLES[role][1] * Math.abs(watts);
    }),
  );
  return each.length ? sum(each) : NaN;
}

function showValues() {
  byId("approval").hidden = !proposal && !chosenTopic();
  byId("roles").classList.toggle("unused", Boolean(chosenTopic()));
  for (const row of document.querySelectorAll(".sensor, #plugs .tick")) {
    const { value, name } = row.firstElementChild;
    row.lastElementChild.textContent = sayState(name || value);
  }
  const [watts, { grid, solar }] = [chosenTopic() ? NaN : homeWatts(), chosenRoles()];
  tell(byId("using"), watts >= 0 ? `So your home is using ${sayPower(watts)} now.` : "");
  let doubt = "";
  if (watts < -LAG_W && solar.length) doubt = "These add up to less than nothing. Check their signs.";
  else if (watts < -LAG_W) doubt = "Power is going out. Add your solar if it has a sensor; if not, it is estimated.";
  else if (grid.some((id) => !WATTS_IN[sensorCalled(id).unit]) && !chosenTopic()) {
    doubt = "A counter shows only large appliances. If your meter has a sensor in W or kW, choose that.";
  }
  tell(byId("doubt"), doubt);
}

async function watch() {
  const entities = [...Object.values(chosenRoles()).flat(), ...Object.keys(proposal?.plugs ?? {})];
  const { answer } = await send("setup/values", { entities });
  states = answer?.states ?? {};
  showHeard(answer?.heard ?? []);
  showValues();
}

async function approve() {
  const heard = chosenTopic();
  const { refusal } = await send("setup/approve", {
    roles: chosenRoles(),
    inverted: heard ? [] : Object.keys(ROLES).filter(isInverted),
    topic: heard && { topic: heard.topic, key: heard.key, unit: byId("unit").value },
    plugs: [...byId("plugs").querySelectorAll(":checked")].map((tick) => tick.name),
    price: approval.price.value,
    forgets_readings: approval.forget.checked,
  });
  if (refusal) return refusal;
  isApproved = true;
  approval.querySelector(".push").textContent = "Starting…";
  for (let reply = null; !reply?.ok || JSON.parse(reply.text).is_starting; await pause(300)) {
    reply = await request("setup/status");
  }
  location.replace(".");
  return "";
}

onSubmit(access, async () => {
  const given = { url: access.url.value, token: access.token.value };
  return showProposal(await send("setup/home-assistant", given, ERRAND_MS));
});
onSubmit(broker, async () => {
  const given = { ...Object.fromEntries(new FormData(broker)), port: broker.port.valueAsNumber };
  const { refusal } = await send("setup/broker", given, ERRAND_MS);
  byId("overheard").hidden &&= Boolean(refusal);
  return refusal;
});
onSubmit(approval, approve);
byId("reconnect").onclick = () => (byId("access").hidden = false);

access.url.value = status.url;
approval.price.value = status.price;
for (const [name, value] of Object.entries(status.broker)) broker[name].value = value;
byId("reconnect").hidden = status.given.includes("home_assistant");
byId("broker-login").hidden = status.given.includes("mqtt");
byId("price").hidden = status.given.includes("report");
byId("forget").hidden = !status.had_a_meter;
tell(byId("file"), status.given.includes("home_assistant") ? "" : `The settings are kept in ${status.file}.`);
tell(byId("problem"), sentence(status.problem));
byId("access").hidden = status.has_token;
if (status.has_token) {
  const refusal = showProposal(await send("setup/proposal", {}, ERRAND_MS));
  tell(byId("problem"), refusal || sentence(status.problem));
}

for (await pause(POLL_MS); !isApproved; await pause(POLL_MS)) {
  if (!document.hidden && (proposal || !byId("overheard").hidden)) await watch().catch(console.error);
}
