// A click on a heading sorts its table: numbers from the largest, words from A, and then back.
for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const isNumber = heading.classList.contains("n");
    const ascends = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = ascends ? "ascending" : "descending";

    const order = (a, b) =>
      isNumber
        ? a.dataset.value - b.dataset.value
        : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    const column = heading.cellIndex;
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows];
    rows.sort((a, b) => (ascends ? 1 : -1) * order(a.cells[column], b.cells[column]));
    body.append(...rows);
  });
}
