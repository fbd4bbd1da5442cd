// Counting. A figure is always a number of conversations or follow-ups, taken from the rows that its link lists.

const data = JSON.parse(document.getElementById("data").textContent);
data.conversations.forEach((conversation, number) =>
  Object.assign(conversation, { number, rows: [], metadata: new Map(conversation.metadata) }),
);
for (const row of data.rows) {
  row.conversation = data.conversations[row.conversation];
  row.conversation.rows.push(row);
}

const NO_VALUE = "(none)";
const KINDS = {
  discussed: (row) => row.discussed,
  absent: (row) => !row.discussed,
  open: (row) => row.outcome === "open",
  judged: (row) => row.outcome !== null,
};
const PERIODS = {
  day: (date) => date,
  week: (date) => {
    const day = new Date(date);
    day.setUTCDate(day.getUTCDate() - ((day.getUTCDay() + 6) % 7));
    return `week of ${day.toISOString().slice(0, 10)}`;
  },
  month: (date) => date.slice(0, 7),
};

const conversationsOf = (rows, kind) => [...new Set(rows.filter(KINDS[kind]).map((row) => row.conversation))];
const followUpsOf = (rows) => rows.flatMap((row) => row.followUps.map((followUp) => ({ ...followUp, row })));
const isDate = (value) => /^\d{4}-\d\d-\d\d($|[T ])/.test(value) && !isNaN(new Date(value.slice(0, 10)));

function rowsOf(conversations, topic) {
  const rows = conversations.flatMap((conversation) => conversation.rows);
  return topic === undefined ? rows : rows.filter((row) => row.topic === Number(topic));
}

/** [key, items], the largest group first. */
function grouped(items, keyOf) {
  return [...Map.groupBy(items, keyOf)].sort((a, b) => b[1].length - a[1].length);
}

/** The ways to split by one column: by its values or, if they are all dates, by period. */
function splitsBy(title, read) {
  const values = data.conversations.map(read).filter(Boolean);
  if (!values.length) return [];
  if (!values.every(isDate)) return [{ title, valueOf: (conversation) => read(conversation) || NO_VALUE }];
  return Object.entries(PERIODS).map(([period, of]) => ({
    title: `${title} (${period})`,
    dated: true,
    valueOf: (conversation) => (read(conversation) ? of(read(conversation).slice(0, 10)) : NO_VALUE),
  }));
}

const metadataKeys = new Set(data.conversations.flatMap((conversation) => [...conversation.metadata.keys()]));
const splits = [
  ...splitsBy("start", (conversation) => conversation.date),
  ...[...metadataKeys].flatMap((key) => splitsBy(key, (conversation) => conversation.metadata.get(key))),
];

/** The most typical cells, without two that say nearly the same. */
function typical(cells, count) {
  const chosen = [];
  for (const cell of cells.toSorted((a, b) => b.typicality - a.typicality)) {
    const words = new Set(cell.text.toLowerCase().match(/\p{L}+/gu));
    const repeats = (other) => [...words].filter((word) => other.words.has(word)).length >= 0.7 * words.size;
    if (!chosen.some(repeats)) chosen.push({ ...cell, words });
    if (chosen.length === count) break;
  }
  return chosen;
}
