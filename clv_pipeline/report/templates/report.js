// The report's tabs, and the sorting and searching of its lists. Without script it is one long document.

function showTab() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.id === "main" && document.querySelector(".closed")) return;
  const tab = target?.closest(".tab") ?? document.querySelector(".tab");
  for (const section of document.querySelectorAll(".tab")) section.classList.toggle("closed", section !== tab);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tab.id}` ? "page" : null;
  tab.querySelectorAll(".table").forEach(fit);
  if (target && target !== tab) target.scrollIntoView();
  else scrollTo(0, 0);
}

const FIRST_ROWS = 10;
const collator = new Intl.Collator("en", { numeric: true });
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").trim().toLowerCase();

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isText = heading.classList.contains("text");
  const rising = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  const compare = isText
    ? (a, b) => collator.compare(a.textContent, b.textContent)
    : (a, b) => (a.dataset.value ?? -Number.MAX_VALUE) - (b.dataset.value ?? -Number.MAX_VALUE);
  const cell = (row) => row.cells[heading.cellIndex];
  body.append(...[...body.rows].sort((a, b) => (rising ? 1 : -1) * compare(cell(a), cell(b))));
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = rising ? "ascending" : "descending";
}

// A whole id finds that customer alone, and a part of one finds all who have it.
function show(listing) {
  const rows = [...listing.querySelectorAll("tbody tr")];
  const words = folded(listing.querySelector("input").value);
  const id = (row) => folded(row.querySelector(".lead").textContent);
  const exact = rows.filter((row) => id(row) === words);
  const found = exact.length ? exact : rows.filter((row) => id(row).includes(words));
  const shown = new Set(listing.dataset.whole ? found : found.slice(0, FIRST_ROWS));
  for (const row of rows) row.hidden = !shown.has(row);
  const more = listing.querySelector(".more");
  more.hidden = shown.size === found.length;
  more.textContent = `Show all ${found.length}`;
  listing.querySelector("output").value = found.length
    ? `${words ? `${found.length} of the ` : ""}${rows.length} listed here`
    : `Not among these ${rows.length}. The download holds more, and the app has everyone.`;
  fit(listing.querySelector(".table"));
}

for (const listing of document.querySelectorAll(".listing")) {
  listing.querySelector(".search").hidden = false;
  listing.querySelector("input").addEventListener("input", () => show(listing));
  listing.querySelector(".more").addEventListener("click", () => {
    listing.dataset.whole = "yes";
    show(listing);
  });
  for (const heading of listing.querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => (sortBy(heading), show(listing)));
    heading.append(button);
  }
  show(listing);
}

addEventListener("hashchange", showTab);
showTab();
