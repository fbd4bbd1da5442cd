// The views. A place is {split, value, topic, only, conversation, turns}, each of them optional.

const TOPICS_IN_SPLIT = 4;
const TYPICAL_CELLS = 3;
const ROLES_SHOWN = 9;
const LABELS_SHOWN = 3;
const LISTS = { discussed: "Conversations", absent: "Not discussed", open: "Left open", followUps: "Open follow-ups" };

const main = document.querySelector("main");
const showsFollowUps = data.rows.some((row) => row.followUps.length);
const showsAbsent = data.rows.some(KINDS.absent);
const labelOf = (topic) => data.topics[topic].label;

function turnsLink(place, conversation, turns) {
  return link({ ...place, conversation: conversation.number, turns: turns.join(" ") || undefined }, conversation.id);
}

/** The conversations that count at a place: with a topic, those that discuss it. */
function counted(place, conversations, rows) {
  return place.topic === undefined ? conversations : conversationsOf(rows, "discussed");
}

/** The columns of a table whose lines each have a place, their rows, and a count out of a whole. */
function figureColumns(lines) {
  const most = lines.reduce((largest, line) => Math.max(largest, line.count), 1);
  const volume = ({ place, count, whole }) =>
    bar("", { ...place, only: "discussed" }, count / most, number(count), percent(count, whole));
  const open = ({ place, rows }) => {
    const [left, judged] = ["open", "judged"].map((kind) => conversationsOf(rows, kind).length);
    return judged > 0 && bar("open", { ...place, only: "open" }, left / judged, percent(left, judged), number(left));
  };
  const followUps = ({ place, rows }) => countLink({ ...place, only: "followUps" }, followUpsOf(rows).length);
  return [
    { title: "Conversations", of: volume },
    data.showsOpen && { title: "Left open", of: open },
    showsFollowUps && { title: "Follow-ups", kind: "narrow", of: followUps },
  ];
}

function rankedTopics(place, conversations, rows) {
  const lines = grouped(rows, (row) => row.topic).map(([topic, own]) => ({
    place: { ...place, topic },
    rows: own,
    count: conversationsOf(own, "discussed").length,
    whole: conversations.length,
  }));
  return lines.sort((a, b) => b.count - a.count);
}

function otherLabels(topic, rows, count) {
  const labels = grouped(rows, (row) => row.label.toLowerCase()).map(([, same]) => same[0].label);
  const others = labels.filter((label) => label.toLowerCase() !== labelOf(topic).toLowerCase());
  const rest = others.length > count ? ` and ${number(others.length - count)} more` : "";
  return others.length > 0 && `Also: ${others.slice(0, count).join(" · ")}${rest}`;
}

function topicsPart(lines) {
  const name = ({ place, rows }) => {
    const note = data.topics[place.topic].asked ? "Asked" : otherLabels(place.topic, rows, LABELS_SHOWN);
    return [link(place, labelOf(place.topic)), note && element("small", {}, note)];
  };
  const absent = ({ place, rows }) => countLink({ ...place, only: "absent" }, conversationsOf(rows, "absent").length);
  const columns = [
    { title: "Topic", of: name },
    ...figureColumns(lines),
    showsAbsent && { title: "Not discussed", kind: "narrow", of: absent },
  ];
  return listing("Topics", lines, columns, (line) => line.rows.map((row) => row.label).join("\n"));
}

function splitPart(place, conversations, topics) {
  const split = splits[place.split];
  const lines = grouped(conversations, split.valueOf).map(([value, own]) => {
    const rows = rowsOf(own, place.topic);
    const whole = (place.topic === undefined ? conversations : own).length;
    return { place: { ...place, value }, rows, count: counted(place, own, rows).length, whole };
  });
  lines.sort((a, b) => (split.dated ? a.place.value.localeCompare(b.place.value) : b.count - a.count));
  const topicColumn = ({ place: { topic } }) => ({
    title: labelOf(topic),
    kind: "narrow",
    of: (line) => {
      const own = line.rows.filter((row) => row.topic === topic);
      return countLink({ ...line.place, topic, only: "discussed" }, conversationsOf(own, "discussed").length);
    },
  });
  const columns = [
    { title: split.title, of: (line) => link(line.place, line.place.value) },
    ...figureColumns(lines),
    ...topics.slice(0, TOPICS_IN_SPLIT).map(topicColumn),
  ];
  return listing(`By ${split.title}`, lines, columns, (line) => line.place.value, split.dated ? 31 : 10);
}

function rolesPart(place, rows) {
  const cells = rows.flatMap((row) => row.cells.map((cell) => ({ ...cell, conversation: row.conversation })));
  const said = (cell) => element("p", { class: "said" }, cell.text, " ", turnsLink(place, cell.conversation, cell.turns));
  const roles = grouped(cells, (cell) => cell.role)
    .slice(0, ROLES_SHOWN)
    .map(([role, own]) => element("div", {}, element("h3", {}, role), typical(own, TYPICAL_CELLS).map(said)));
  return roles.length > 0 && part("What each role typically says", element("div", { class: "roles" }, roles));
}

function followUpsPart(place, rows) {
  const columns = [
    { title: "Conversation", of: ({ row, turns }) => turnsLink(place, row.conversation, turns) },
    { title: "Owner", kind: "narrow", of: ({ owner }) => owner },
    { title: "To do", kind: "prose", of: ({ row, text }) => [text, element("small", {}, row.label)] },
  ];
  const textOf = ({ row, owner, text }) => [row.conversation.id, row.label, owner, text].join("\n");
  return listing(LISTS.followUps, followUpsOf(rows), columns, textOf, place.only ? 50 : 10);
}

function conversationsPart(place, conversations, rows) {
  const kind = place.only ?? "discussed";
  const rowsBy = Map.groupBy(rows.filter(KINDS[kind]), (row) => row.conversation);
  const listed = kind === "discussed" ? counted(place, conversations, rows) : [...rowsBy.keys()];
  const brief = place.topic === undefined && kind === "discussed";
  const rowsIn = (conversation) => rowsBy.get(conversation) ?? [];
  const name = (conversation) => [
    turnsLink(place, conversation, brief ? [] : rowsIn(conversation).flatMap((row) => row.turns)),
    element("small", {}, [conversation.date, conversation.source].filter(Boolean).join(" · ")),
  ];
  const gist = (conversation) =>
    rowsIn(conversation).map((row) => (brief ? row.label : (row.summary ?? row.label))).join(" · ") || conversation.summary;
  const columns = [
    { title: "Conversation", of: name },
    { title: brief ? "Topics" : "Summary", kind: "prose", of: gist },
  ];
  const textOf = (conversation) => [conversation.id, conversation.source, gist(conversation)].join("\n");
  return listing(LISTS[kind], listed, columns, textOf, place.only ? 50 : 10);
}

function totals(place, conversations, rows) {
  const total = (only, count) =>
    link({ ...place, only }, element("b", {}, number(count)), " ", LISTS[only].toLowerCase());
  return element(
    "div",
    { class: "totals" },
    total("discussed", counted(place, conversations, rows).length),
    data.showsOpen && total("open", conversationsOf(rows, "open").length),
    showsFollowUps && total("followUps", followUpsOf(rows).length),
    data.topics[place.topic]?.asked && total("absent", conversationsOf(rows, "absent").length),
  );
}

function splitControl(place) {
  const options = splits.map((split, value) => element("option", { value }, split.title));
  const select = element("select", { id: "split" }, element("option", { value: "" }, "nothing"), options);
  select.value = place.split ?? "";
  select.addEventListener("change", () => {
    location.hash = address({ topic: place.topic, split: select.value || undefined });
  });
  const widen = place.value !== undefined && link({ ...place, value: undefined }, `Only ${place.value}. Show all`);
  return element("div", { class: "controls" }, element("label", { for: "split" }, "Split by"), select, widen);
}

function figuresView(place) {
  const narrowed = place.value !== undefined;
  const conversations = data.conversations.filter((one) => !narrowed || splits[place.split].valueOf(one) === place.value);
  const rows = rowsOf(conversations, place.topic);
  const overall = place.topic === undefined;
  const title = element("h1", {}, overall ? "What the conversations were about" : labelOf(place.topic));
  const aboutOpen = document.getElementById("about-open").content.cloneNode(true);
  const head = [title, totals(place, conversations, rows)];
  if (place.only === "followUps") return [head, followUpsPart(place, rows)];
  if (place.only) return [head, place.only === "open" && aboutOpen, conversationsPart(place, conversations, rows)];

  const topics = overall ? rankedTopics(place, conversations, rows) : [];
  const labels = !overall && otherLabels(place.topic, rows, 5 * LABELS_SHOWN);
  return [
    head,
    labels && element("p", { class: "note" }, labels),
    aboutOpen,
    splits.length > 0 && splitControl(place),
    place.split && !narrowed && splitPart(place, conversations, topics),
    overall ? topicsPart(topics) : rolesPart(place, rows),
    showsFollowUps && followUpsPart(place, rows),
    conversationsPart(place, conversations, rows),
  ];
}

async function conversationView(place) {
  const { number, source, date, metadata } = data.conversations[place.conversation];
  const pack = document.querySelectorAll(".pack")[Math.floor(number / data.packSize)];
  const bytes = Uint8Array.from(atob(pack.textContent), (character) => character.charCodeAt(0));
  const sections = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  const view = element("div", {});
  view.innerHTML = sections[number % data.packSize]; // made by the template of `summarize`, which escapes all text
  const facts = [source, date, ...[...metadata].map((pair) => pair.join(": "))];
  view.querySelector("h1").after(element("p", { class: "note" }, facts.filter(Boolean).join(" · ")));
  return [view];
}

function highlight(turns) {
  const cell = [...main.querySelectorAll("[data-turns]")].find((one) => one.dataset.turns === turns);
  const lines = turns.split(" ").map((turn) => main.querySelector(".transcript").children[turn]);
  cell?.click();
  for (const line of lines) line?.classList.add("highlighted");
  lines[0]?.parentElement.scrollTo({ top: lines[0].offsetTop - 40 });
}

function trail({ split, value, topic, only, conversation }) {
  const steps = [
    ["All conversations", { split }],
    value !== undefined && [`${splits[split].title}: ${value}`, { split, value }],
    topic && [labelOf(topic), { split, value, topic }],
    only && [LISTS[only], { split, value, topic, only }],
    conversation && [data.conversations[conversation].id],
  ].filter(Boolean);
  const [here] = steps.pop();
  return [...steps.map(([text, place]) => link(place, text)), element("span", { "aria-current": "page" }, here)];
}

/** An address from another report may name what this one lacks. */
function currentPlace() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const known = { split: splits, topic: data.topics, only: LISTS, conversation: data.conversations };
  const sound = Object.entries(known).every(([key, among]) => !(key in place) || Object.hasOwn(among, place[key]));
  return sound && (place.split || place.value === undefined) ? place : {};
}

async function show(event) {
  const [place, hash] = [currentPlace(), location.hash];
  const splitting = document.activeElement.id === "split";
  const view = place.conversation ? await conversationView(place) : figuresView(place);
  if (hash !== location.hash) return;
  document.querySelector("nav").replaceChildren(...trail(place));
  main.replaceChildren(...view.flat().filter(Boolean));
  if (place.conversation && place.turns) highlight(place.turns);

  if (!history.state && !splitting) scrollTo(0, 0); // going back, the browser restores the position
  history.replaceState("seen", "");
  const heading = main.querySelector("h1");
  heading.tabIndex = -1;
  if (event) ((splitting && document.getElementById("split")) || heading).focus({ preventScroll: true });
}

addEventListener("hashchange", show);
show();
