// Parts of the page. Users' text only ever becomes a text node or an attribute.

const number = (count) => count.toLocaleString("en");

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** What is shown is all in the address, so Back works and a view can be bookmarked. */
function address(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value !== undefined))}`;
}

const link = (place, ...children) => element("a", { href: address(place) }, ...children);
const countLink = (place, count) => count > 0 && link(place, number(count));

function percent(part, whole) {
  const rounded = Math.round((100 * part) / whole);
  if (rounded === 0 && part > 0) return "<1%";
  return rounded === 100 && part < whole ? ">99%" : `${rounded}%`;
}

function bar(kind, place, size, figure, detail) {
  return element(
    "a",
    { class: `bar ${kind}`, href: address(place) },
    element("span", {}, figure, " ", element("span", { class: "count" }, `(${detail})`)),
    element("i", { style: `--size: ${100 * size}%` }),
  );
}

function part(title, ...children) {
  const heading = element("div", { class: "heading" }, element("h2", {}, title));
  return element("section", { class: "part", "aria-label": title }, heading, ...children);
}

/** A table that grows on request, and can be searched by `textOf`. Its first column names the line. */
function listing(title, items, columns, textOf, pageLines = 20) {
  if (!items.length) return part(title, element("p", { class: "note" }, "None."));
  const [first, ...others] = columns.filter(Boolean);
  const heads = [first, ...others].map(({ title, kind = "" }) => element("th", { scope: "col", class: kind }, title));
  const body = element("tbody", {});
  const more = element("button", { type: "button", class: "more" });
  const nothing = element("p", { class: "note", role: "status" });
  const table = element("table", { class: "listing" }, element("thead", {}, element("tr", {}, heads)), body);
  const section = part(title, table, more, nothing);

  let matching = items;
  function extend(lines) {
    for (const item of matching.slice(body.rows.length, body.rows.length + lines)) {
      const cells = others.map(({ title, kind = "", of }) => element("td", { "data-title": title, class: kind }, of(item)));
      body.append(element("tr", {}, element("th", { scope: "row" }, first.of(item)), cells));
    }
    const left = matching.length - body.rows.length;
    more.textContent = `Show more (${number(left)} left)`;
    more.style.display = left ? "" : "none";
    nothing.textContent = matching.length ? "" : "Nothing matches.";
  }
  more.addEventListener("click", () => {
    const shown = body.rows.length;
    extend(5 * pageLines);
    body.rows[shown].querySelector("a")?.focus();
  });
  if (items.length > pageLines) {
    const search = element("input", { type: "search", placeholder: "Search", "aria-label": `Search: ${title}` });
    search.addEventListener("input", () => {
      const wanted = search.value.trim().toLowerCase();
      matching = items.filter((item) => textOf(item).toLowerCase().includes(wanted));
      body.replaceChildren();
      extend(pageLines);
    });
    section.firstChild.append(search);
  }
  extend(pageLines);
  return section;
}
