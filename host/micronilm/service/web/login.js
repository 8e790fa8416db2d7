// Trades the token for a cookie. One that came in a link is first taken out of the address.

const form = document.querySelector("form");

async function logIn(token) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ token }) };
  const response = await fetch("login", request).catch(() => null);
  if (response?.ok) return location.replace(".");
  const textContent = response ? await response.text() : "The service does not answer.";
  Object.assign(form.querySelector(".note"), { textContent, hidden: false });
}

function followLink() {
  const token = decodeURIComponent(location.hash.slice(1));
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  logIn(token);
}

form.onsubmit = (event) => {
  event.preventDefault();
  logIn(form.token.value);
};
onhashchange = followLink;
followLink();
