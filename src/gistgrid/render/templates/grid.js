document.addEventListener("click", (event) => {
  const cell = event.target.closest("[data-turns]");
  if (!cell) return;
  const section = cell.closest(".conversation");
  const selecting = !cell.classList.contains("selected");
  for (const other of section.querySelectorAll("[data-turns]")) {
    const selected = selecting && other === cell;
    other.classList.toggle("selected", selected);
    other.querySelector("button").setAttribute("aria-pressed", selected);
  }

  const transcript = section.querySelector(".transcript");
  const turns = new Set(selecting ? cell.dataset.turns.split(" ") : []);
  [...transcript.children].forEach((turn, i) => turn.classList.toggle("highlighted", turns.has(String(i))));
  const first = transcript.querySelector(".highlighted");
  if (first) transcript.scrollTo({ top: first.offsetTop - 40 });
});
