// The page's data, and how its figures read. render.py joins these files into one module.

const data = JSON.parse(document.getElementById("data").textContent);

const HOUR_S = 3600;
const DAY_S = 86400;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

// These agree with wording.py and currency.py, which write the rest of the page.
function sayFigure(value, decimals, unit) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return `${value.toLocaleString("en", digits)}\xa0${unit}`;
}

const sayPower = (watts) => (watts < 999.5 ? sayFigure(watts, 0, "W") : sayFigure(watts / 1000, 1, "kW"));

function sayEnergy(kwh) {
  if (kwh < 0.0995) return sayFigure(kwh * 1000, 0, "Wh");
  return sayFigure(kwh, kwh < 9.995 ? 2 : kwh < 99.95 ? 1 : 0, "kWh");
}

function sayMoney(amount) {
  if (/^\p{L}+$/u.test(data.currency)) return sayFigure(amount, 2, data.currency);
  return data.currency + sayFigure(amount, 2, "").trim();
}

/** With a sign, unless it rounds to nothing. */
const sayChange = (amount, say) =>
  (say(Math.abs(amount)) === say(0) ? "" : amount < 0 ? "−" : "+") + say(Math.abs(amount));

function sayMeans(seconds) {
  const units = [
    [DAY_S, "day"],
    [HOUR_S, "hour"],
    [60, "minute"],
    [1, "second"],
  ];
  const [unitS, unit] = units.find(([unitS]) => seconds % unitS === 0);
  return `${seconds / unitS}-${unit} means`;
}
