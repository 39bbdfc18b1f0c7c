// The front page's filters. They are kept in the address, so that a filtered view can be shared.
"use strict";

const form = document.querySelector(".filters");
const selects = [...form.querySelectorAll("select")];
const cases = [...document.querySelectorAll(".case")];

function applyFilters() {
  const shown = new Set();
  for (const row of cases) {
    if (selects.every(({ name, value }) => !value || row.dataset[name] === value)) {
      shown.add(row.dataset.case);
    }
  }
  for (const item of document.querySelectorAll("[data-case]")) {
    item.hidden = !shown.has(item.dataset.case);
  }
  const total = `${cases.length} ${cases.length === 1 ? "case" : "cases"}`;
  form.querySelector("output").value =
    shown.size === cases.length ? total : `${shown.size} of ${total}`;
}

form.addEventListener("change", () => {
  const address = new URL(location);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", address);
  applyFilters();
});

for (const select of selects) {
  select.value = new URLSearchParams(location.search).get(select.name) ?? "";
  if (select.selectedIndex < 0) select.value = "";
}
form.hidden = false;
applyFilters();
