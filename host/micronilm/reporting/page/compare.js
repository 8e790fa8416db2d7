// Two periods side by side. Both are given as rates a day, so their lengths and their gaps do not matter.

const COMPARED_ROWS = 8;

/** [text, the first and last day of both periods], of those that the readings up to the day `last` can give. */
function comparisons(last) {
  const days = (last - ALL_DAYS[0]) / DAY_S + 1;
  const lately = (length, apart) =>
    length && length + apart <= days && [apart + length - 1, apart, length - 1, 0].map((back) => last - back * DAY_S);
  const [earlier, month] = [-1, 0].map((months) => monthStart(new Date(last * 1000), months));
  const months = [Math.max(earlier, ALL_DAYS[0]), month - DAY_S, month, last];
  const half = Math.floor(days / 2);
  return [
    ["Last 30 days", lately(30, 30)],
    ["Last 7 days", lately(7, 7)],
    ["This month and last", !isNearlyEmpty(earlier, month) && months],
    ["A year ago", lately(30, 364)],
    ["Two halves", lately(half, half) || [last, last, last, last]],
  ].filter(([, walls], at, all) => walls && all.findIndex(([, other]) => `${other}` === `${walls}`) === at);
}

function startComparing(section) {
  const inputs = [...section.querySelectorAll("input")];
  const menu = section.querySelector(".controls");
  const body = section.querySelector("tbody");
  const isoDate = (wall) => new Date(wall * 1000).toISOString().slice(0, 10);
  // The evening is missing from a last day that ends early, and it would look like a saving.
  const endsEarly = data.days.count > 2 && daysBetween(ALL_DAYS[1] - DAY_S, ALL_DAYS[1]).hours < 22;
  let last = ALL_DAYS[1] - DAY_S * (endsEarly ? 2 : 1);
  while (last > ALL_DAYS[0] + DAY_S && isNearlyEmpty(last, last + DAY_S)) last -= DAY_S;
  const offers = comparisons(last).map(([text, walls]) => [
    element("button", { onclick: () => choose(walls) }, text),
    walls,
  ]);
  menu.append(...offers.map(([button]) => button));
  const refold = foldable(body, COMPARED_ROWS);

  function show(walls) {
    for (const [button, offered] of offers) button.ariaPressed = `${offered}` === `${walls}`;
    const between = (ends) => daysBetween(Math.min(...ends), Math.max(...ends) + DAY_S);
    const periods = [walls.slice(0, 2), walls.slice(2)].map(between);
    section.querySelectorAll("legend span").forEach((note, at) => (note.textContent = sayReadings(periods[at].hours)));
    body.replaceChildren(...(periods.every(({ hours }) => hours) ? comparedRows(periods) : []));
    const [before, after] = periods.map(({ hours, kwh }) => `${sayEnergy(kwh(MAINS))} in ${sayReadings(hours)}`);
    section.querySelector(".totals").textContent = `In all: ${before} before, and ${after} after.`;
    refold();
  }

  function fill(walls) {
    inputs.forEach((input, at) => (input.value = isoDate(walls[at])));
    show(walls);
  }

  function choose(walls) {
    remember("compare", walls.join("_"));
    fill(walls);
  }

  for (const input of inputs) {
    [input.min, input.max] = [ALL_DAYS[0], ALL_DAYS[1] - DAY_S].map(isoDate);
    input.onchange = () => {
      const walls = inputs.map((one) => one.valueAsNumber / 1000);
      if (walls.some(Number.isNaN)) return;
      remember("compare", walls.join("_"));
      show(walls);
    };
  }
  for (const button of document.querySelectorAll("[data-since]")) {
    const day = Date.parse(button.dataset.since) / 1000; // it holds some of both, so it is in neither
    button.onclick = () => {
      leavePlace();
      choose([Math.max(ALL_DAYS[0], day - 28 * DAY_S), day - DAY_S, Math.min(last, day + DAY_S), last]);
      menu.firstChild.focus({ preventScroll: true });
      section.scrollIntoView();
    };
  }
  followPlace(() => {
    const walls = recalled("compare", 4);
    fill(walls?.every((wall) => wall % DAY_S === 0) ? walls : offers[0][1]);
  });
}

/** The whole home, and then the largest change first. */
function comparedRows(periods) {
  const rates = (figure, layer) => periods.map((period) => (period[figure](layer) * 24) / period.hours);
  const change = (layer, figure = "kwh") => rates(figure, layer).reduce((before, after) => after - before);
  const parts = PARTS.filter((part) => sum(rates("kwh", part))).sort(
    (a, b) => Math.abs(change(b)) - Math.abs(change(a)),
  );
  const largest = Math.max(...[MAINS, ...parts].map((layer) => Math.abs(change(layer)))) || 1;
  return [MAINS, ...parts].map((layer) => {
    const trend = change(layer) < 0 ? "less" : "more";
    const bar = element("i", { className: trend, style: `width: ${(50 * Math.abs(change(layer))) / largest}%` });
    const cell = (text, className = "") => element("td", { className }, text);
    return element(
      "tr",
      { className: layer === MAINS ? "whole" : "" },
      element("th", {}, ...named(layer)),
      cell(bar, "bar"),
      ...rates("kwh", layer).map((kwh) => cell(sayEnergy(kwh), "quiet")),
      cell(sayChange(change(layer), sayEnergy)),
      ...(data.currency === null ? [] : [cell(sayChange(30 * change(layer, "cost"), sayMoney), "wide")]),
    );
  });
}
