// What the pages share: asking the service, and showing its words. Whatever it sends is set only as text.

const POLL_MS = 2000;
const PATIENCE_MS = 8000; // with a service that hangs
const ERRAND_MS = 60_000; // with one that asks Home Assistant or a broker for us
const SILENT = "The service does not answer.";

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** A message of the command line's, as a sentence. */
const sentence = (text) => text && text.replace(/^[a-z]+\b(?![._:])/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/[^.…]$/, "$&.");

function tell(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/** The status and the whole text, or null if they do not come in time. */
async function request(path, options = {}, patienceMs = PATIENCE_MS) {
  try {
    const response = await fetch(path, { ...options, signal: AbortSignal.timeout(patienceMs) });
    if (response.status === 401) location.assign("login");
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch {
    return null;
  }
}

/** The `answer`, or the `refusal` as a sentence. */
async function send(path, body = {}, patienceMs = PATIENCE_MS) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await request(path, options, patienceMs);
  return reply?.ok ? { answer: JSON.parse(reply.text), refusal: "" } : { refusal: sentence(reply?.text) || SILENT };
}
