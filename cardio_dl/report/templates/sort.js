// A click on a heading sorts by each cell's data-sort, or else its text. Empty cells go last.
for (const heading of document.querySelectorAll("table.sortable thead th")) {
  heading.tabIndex = 0;
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      const text = (cell?.dataset.sort ?? cell?.textContent ?? "").trim();
      return text.replace(/^\u2013$/, "").replace("\u2212", "-").replace(/%$/, "");
    };
    const compare = (a, b) =>
      !a - !b || sign * (isNaN(a - b) ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b))));
  };
}
