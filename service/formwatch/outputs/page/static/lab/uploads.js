// Dropping files and folders, and sending them one at a time with progress.

import { action, send, user } from "../js/access.js";
import { address } from "../js/api.js";
import { ask, field, select } from "../js/dialogs.js";
import { button, byId, h, show } from "../js/dom.js";
import { newBatchButtons } from "./batch.js";
import { newBatch } from "./forms.js";
import { isPending, redraw, refresh, state } from "./state.js";

// What operating systems put in folders by themselves.
const SYSTEM_FILE = /(^|\/)(\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini)$/i;

const queue = [];
let failures = [];
let share = 0;

export function startUploads() {
  addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    document.body.classList.remove("dragging");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? filesIn(entry) : named(item.getAsFile());
    });
    add((await Promise.all(found)).flat());
  });
  addEventListener("beforeunload", (event) => queue.length && event.preventDefault());
  for (const input of [byId("files"), byId("folder")]) {
    input.onchange = () => {
      add([...input.files].map(named));
      input.value = "";
    };
  }
}

const named = (file) => ({ file, name: file.webkitRelativePath || file.name });

/** Return the files of a dropped entry. One that cannot be opened has a name and no file. */
async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [{ name, file: await new Promise(entry.file.bind(entry)) }];
    const reader = entry.createReader();
    const found = [];
    for (;;) {
      const entries = await new Promise(reader.readEntries.bind(reader));
      if (!entries.length) return found;
      found.push(...(await Promise.all(entries.map(filesIn))).flat());
    }
  } catch {
    return [{ name }];
  }
}

async function add(files) {
  const scans = files.filter(({ name }) => !SYSTEM_FILE.test(name));
  if (!scans.length || !(state.batch || (await askForBatch()))) return;
  scans.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  const { id: batch, method } = state.batch;
  const sampleOf = (name) => (method.kind === "formation" ? name.split("/").at(-2) : null);
  enqueue(scans.map((scan) => ({ ...scan, batch, sample: sampleOf(scan.name)?.slice(0, 80) })));
}

async function askForBatch() {
  const kinds = [
    ["dirt", "Dirt"],
    ["formation", "Formation"],
  ];
  const answer = await ask("New batch", field("Test", select("kind", kinds)), { accept: "Next" });
  return answer && newBatch(answer.kind);
}

async function enqueue(scans) {
  const isSending = queue.length > 0;
  queue.push(...scans);
  if (isSending) return redraw();
  // This asks for a token if there is none, or if it is no longer known.
  const refusal = await send("POST", "whoami").then(() => null, (error) => error);
  while (queue.length) {
    share = 0;
    redraw();
    const sent = refusal ? Promise.reject(refusal) : upload(queue[0]);
    await sent.catch(({ message }) => failures.push({ ...queue[0], message }));
    queue.shift();
    refresh();
  }
}

/** Unlike fetch, XMLHttpRequest reports how much has been sent. */
function upload({ file, name, batch, sample }) {
  return new Promise((resolve, reject) => {
    if (!file) throw new Error("the browser cannot open it");
    const sending = new XMLHttpRequest();
    sending.open("POST", address(`lab/batches/${batch}/files`, { name, sample }));
    sending.responseType = "json";
    sending.setRequestHeader("Authorization", `Bearer ${user()?.token}`);
    sending.setRequestHeader("Content-Type", "application/octet-stream");
    sending.upload.onprogress = ({ loaded, total }) => {
      share = loaded / (total || 1);
      drawDrop();
    };
    sending.onloadend = () => {
      const cause = sending.response?.detail ?? "the service did not answer";
      sending.status === 202 ? resolve() : reject(new Error(cause));
    };
    sending.send(file);
  });
}

export function drawDrop() {
  const { batch } = state;
  const files = new Set(batch?.rows.map((row) => row.file)).size;
  const done = files - (batch?.rows.filter(isPending).length ?? 0);
  const progress = (value, max, text) => h("p.heading", h("progress", { value, max }), text);
  const hint = batch?.samples ? "Drop scans here, or a folder for each sample." : "Drop scans here.";
  const chooser = (id, label) => action("add_lab_file", label, () => byId(id).click());
  const settle = (again) => () => {
    const failed = failures;
    failures = [];
    again ? enqueue(failed) : redraw();
  };
  show(
    byId("drop"),
    h(
      "div.heading",
      h("span.wide", h("b", hint), h("span.quiet", " TIFF, PNG, JPEG, BMP or PNM.")),
      batch
        ? [chooser("files", "Choose files…"), chooser("folder", "Choose a folder…")]
        : newBatchButtons(),
    ),
    queue.length > 0 && progress(share, 1, `Sending ${queue[0].name}; ${queue.length} to send`),
    done < files && progress(done, files, `Measured ${done} of ${files} files`),
    failures.map(({ name, message }) => h("p.problem", `Not sent: ${name}: ${message}.`)),
    failures.length > 0 &&
      h("div.heading", button("Send again", settle(true)), button("Dismiss", settle(false))),
  );
}
