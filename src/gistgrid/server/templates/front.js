const byId = (id) => document.getElementById(id);
const form = byId("form");
const text = byId("text");

let files = [];
let textName = "pasted";
let running = null;

function choose(chosen) {
  files = [...chosen];
  byId("file-names").textContent = files.map((file) => file.name).join(", ");
  byId("chosen").hidden = !files.length;
  text.hidden = files.length > 0;
}

function submission() {
  if (!files.length && !text.value.trim()) throw new Error("Paste a transcript, choose a file or try an example.");
  const sent = files.length ? files : [new File([text.value], textName)];
  // A browser can report the server's early refusal as a lost connection.
  if (sent.reduce((bytes, file) => bytes + file.size, 0) > form.dataset.maxBytes) {
    throw new Error(`This is over the limit of ${form.dataset.maxBytes / 2 ** 20} MiB. Split it, or use gistgrid batch.`);
  }
  const body = new FormData();
  for (const file of sent) body.append("file", file);
  for (const [name, value] of new FormData(form)) if (value) body.append(name, value);
  for (const topic of byId("topics").value.split("\n")) if (topic.trim()) body.append("topic", topic.trim());
  return body;
}

async function post(body, signal) {
  const headers = byId("key") ? { Authorization: `Bearer ${byId("key").value}` } : {};
  const response = await fetch("internal/page-results", { method: "POST", body, headers, signal }).catch(() => {
    const changed = files.length ? ", and choose the file again if it has changed or is a folder" : "";
    throw new Error(`No answer from the server. Check that it is running${changed}.`);
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server answered ${response.status} ${response.statusText}.`);
}

function show({ ids, sections, downloads }) {
  byId("results").innerHTML = sections; // escaped by the server's template
  for (const link of byId("downloads").querySelectorAll("a")) {
    URL.revokeObjectURL(link.href);
    link.href = URL.createObjectURL(new Blob([downloads[link.dataset.suffix]], { type: "application/octet-stream" }));
    link.download = `${ids.length === 1 ? ids[0] : "conversations"}.grid.${link.dataset.suffix}`;
  }
  byId("downloads").hidden = false;
  byId("results").focus({ preventScroll: true });
  form.querySelector(".actions").scrollIntoView();
}

function report(status, { busy = false, error = "" } = {}) {
  byId("status").textContent = status;
  byId("error").textContent = error;
  if (/--\w+-column/.test(error)) form.querySelector("details").open = true; // the page's fields for those flags
  byId("busy").hidden = byId("cancel").hidden = !busy;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  running?.abort();
  const { signal } = (running = new AbortController());
  byId("results").replaceChildren();
  byId("downloads").hidden = true;
  report("Summarizing…", { busy: true });
  try {
    const results = await post(submission(), signal);
    report(`Summarized ${results.ids.length} conversation${results.ids.length === 1 ? "" : "s"}.`);
    show(results);
  } catch (error) {
    if (!signal.aborted) report("", { error: error.message });
  }
});

document.addEventListener("click", ({ target }) => target.closest(".selected")?.scrollIntoView({ block: "nearest" }));

byId("cancel").addEventListener("click", () => {
  running.abort();
  report("Cancelled.");
  byId("summarize").focus();
});

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

for (const button of form.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => {
    choose([]);
    text.value = button.dataset.example;
    textName = button.dataset.name;
    form.requestSubmit();
  });
}
text.addEventListener("input", () => (textName = "pasted"));

byId("choose").addEventListener("click", () => byId("files").click());
byId("files").addEventListener("change", ({ target }) => {
  choose(target.files);
  target.value = ""; // so that choosing the same file again counts as a change
});
byId("remove").addEventListener("click", () => {
  choose([]);
  text.focus();
});

for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", kind === "dragover");
    if (kind === "drop") choose(event.dataTransfer.files);
  });
}
