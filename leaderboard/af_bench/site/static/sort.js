// Sorts a table by the heading that was clicked, the best first. Cells without a figure go last, either way.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const now = heading.getAttribute("aria-sort");
    const descending = now ? now === "ascending" : heading.dataset.first === "descending";
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      const [hasA, hasB] = [a, b].map((cell) => "value" in cell.dataset);
      if (hasA !== hasB) return hasB - hasA;
      const order = hasA ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
      return descending ? -order : order;
    });
    body.append(...rows);
  });
}
