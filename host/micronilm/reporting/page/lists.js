// The table of appliances and their cards: long lists fold, rows lead to cards, and runs lead to the timeline.

const RANKED_ROWS = 12;
const SHOWN_CARDS = 6;
const FEWEST_FOLDED = 3;

/** Hides all but a list's first items. Returns what to call when they change, or with true to unfold it. */
function foldable(list, shown) {
  let isOpen = false;
  const button = element("button", { className: "action unfold", onclick: () => refold(!isOpen) });
  function refold(open = isOpen) {
    const items = [...list.children];
    isOpen = open;
    button.hidden = items.length < shown + FEWEST_FOLDED;
    button.textContent = isOpen ? "Show fewer" : `Show ${items.length - shown} more`;
    button.ariaExpanded = isOpen;
    items.forEach((item, at) => (item.hidden = !button.hidden && !isOpen && at >= shown));
  }
  const cell = list.rows && element("td", { colSpan: list.parentElement.rows[0].cells.length }, button);
  list.after(cell ? element("tbody", { className: "folding" }, element("tr", {}, cell)) : button);
  refold();
  return refold;
}

function linkLists(timeline) {
  foldable(document.querySelector("#ranking tbody"), RANKED_ROWS);
  const cards = document.querySelector(".cards");
  if (!cards) return;
  const refold = foldable(cards, SHOWN_CARDS);

  for (const link of document.querySelectorAll('a[href^="#card-"]')) {
    (link.closest("tr") ?? link).onclick = (event) => {
      const card = document.querySelector(link.hash);
      event.preventDefault(); // the address holds the view
      leavePlace();
      if (card.hidden) refold(true);
      card.focus({ preventScroll: true });
      card.scrollIntoView({ block: "center" });
    };
  }

  for (const card of cards.children) {
    const part = PARTS.find(({ column }) => column === Number(card.dataset.column));
    card
      .querySelector(".name")
      ?.addEventListener("click", () => tellHost("appliance", { name: part.name, label: part.label }));
    for (const button of card.querySelectorAll("[data-from]")) {
      const [from, seconds] = [button.dataset.from, button.dataset.seconds].map(Number);
      button.onclick = () => {
        leavePlace();
        pick(part);
        timeline.visit(from - seconds, from + 2 * seconds);
      };
    }
  }
}
