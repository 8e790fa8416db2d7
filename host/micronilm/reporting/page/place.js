// What the reader chose lives in the address, so that a reload or a bookmark comes back to it.

let place = new URLSearchParams(location.hash.slice(1));
const hasAddress = location.protocol !== "about:"; // a frame's srcdoc has none

/** Before a jump to another part of the page, so that Back returns here. */
function leavePlace() {
  if (hasAddress) history.pushState(null, "", `#${place}`);
}

/** Calls this now, and whenever Back or Forward changes the place. */
function followPlace(restore) {
  restore();
  addEventListener("popstate", () => {
    place = new URLSearchParams(location.hash.slice(1));
    restore();
  });
}

function remember(key, value) {
  if (value === null) place.delete(key);
  else place.set(key, value);
  if (hasAddress) history.replaceState(null, "", `#${place}`);
}

/** So many whole numbers, or null if the address does not hold them. */
function recalled(key, count) {
  const numbers = place.get(key)?.split("_").map(Number);
  return numbers?.length === count && numbers.every((number) => Number.isInteger(number) && Math.abs(number) < 1e11)
    ? numbers
    : null;
}
