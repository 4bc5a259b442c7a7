// The page is complete without this script, which adds sorting, filters, tabs and the language.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function showLanguage(language) {
  document.documentElement.lang = language;
  for (const edition of all("main")) edition.hidden = edition.lang !== language;
  for (const button of all("[data-language]")) {
    button.setAttribute("aria-pressed", button.dataset.language === language);
  }
}

function showBoard(key) {
  for (const board of all("[data-board]")) board.hidden = board.dataset.board !== key;
  for (const button of all("[data-tab]")) {
    button.setAttribute("aria-pressed", button.dataset.tab === key);
  }
}

function filter(board) {
  const words = board.querySelector("[data-search]").value.trim().toLowerCase();
  const menus = all("[data-filter]", board).filter((menu) => menu.value);
  const rows = all("[data-model]", board);
  for (const row of rows) {
    const isNamed = row.dataset.model.toLowerCase().includes(words);
    row.hidden = !isNamed || menus.some((menu) => row.dataset[menu.dataset.filter] !== menu.value);
  }
  board.querySelector("[data-empty]").hidden = rows.some((row) => !row.hidden);
}

function sortBy(header) {
  const table = header.closest("table");
  const rows = [...table.tBodies[0].rows];
  const keyOf = (row) => row.cells[header.cellIndex].dataset.key;
  const known = rows.filter((row) => keyOf(row) !== undefined);
  const isNumeric = known.every((row) => Number.isFinite(Number(keyOf(row))));
  const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = (a, b) => (isNumeric ? a - b : a.localeCompare(b, "en", { numeric: true }));
  known.sort((a, b) => direction * compare(keyOf(a), keyOf(b)));
  table.tBodies[0].prepend(...known);
  for (const each of all("th", table)) each.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction === 1 ? "ascending" : "descending");
}

for (const button of all("[data-language]")) {
  button.addEventListener("click", () => showLanguage(button.dataset.language));
}
for (const button of all("[data-tab]")) {
  button.addEventListener("click", () => showBoard(button.dataset.tab));
}
for (const control of all("[data-search], [data-filter]")) {
  control.addEventListener("input", () => filter(control.closest("[data-board]")));
}
for (const button of all("[data-sortable] th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
document.documentElement.classList.add("scripted");
showLanguage(/^(zh|yue)/i.test(navigator.language) ? "zh-HK" : "en");
showBoard(document.querySelector("[data-board]").dataset.board);
