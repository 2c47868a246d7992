// The page: it joins the controls, the views and the keys.
import { Controls } from "./controls.js";
import { byId, make } from "./elements.js";
import { Painter } from "./painter.js";
import { ask } from "./requests.js";
import { Views } from "./views.js";
import { VolumeRun } from "./volume_run.js";

class Page {
  constructor(state, rows) {
    this.isScan = state.kind === "scan";
    document.body.classList.toggle("of-volume", !this.isScan);
    byId("settings").hidden = !this.isScan;
    const names = ["slice", "row", "column", ...(this.isScan ? ["projection", "sinogram"] : [])];
    this.views = new Views(names, { onMove: () => this.painter.refresh(), onChoose: () => this.painter.refresh() });
    this.controls = new Controls(rows, (name) => this.edited(name));
    this.painter = new Painter(this.views, this);
    this.run = new VolumeRun(() => ({ settings: this.controls.values, at: this.views.at }));
    Object.assign(this, { lastEdit: {}, ofSearch: [] });
    byId("find-axis").onclick = () => this.findAxis();
    byId("compare").onclick = () => this.compare(!this.isComparing);
    document.addEventListener("keydown", (event) => this.press(event));
    this.take(state);
  }

  settings() {
    return this.isComparing ? this.before : this.controls.values;
  }

  // One drag, or a run of keys, is one change.
  edited(name) {
    const isNewChange = name !== this.lastEdit.name || performance.now() - this.lastEdit.time > 1500;
    if (isNewChange && this.lastGood) this.before = this.lastGood;
    this.lastEdit = { name, time: performance.now() };
    if (name === "center") this.ofSearch = [];
    byId("compare").disabled = !this.before;
    this.compare(false);
  }

  compare(isOn) {
    this.isComparing = isOn && Boolean(this.before);
    byId("compare").setAttribute("aria-pressed", this.isComparing);
    this.painter.refresh();
  }

  findAxis() {
    this.controls.set("center", "");
    this.lastEdit = {};
    this.edited("center");
  }

  moveCenter(by) {
    const { center } = this.controls.values;
    if (center === "" || !Number.isFinite(Number(center))) return;
    this.controls.set("center", String(Number((Number(center) + by).toFixed(3))));
    this.edited("center");
  }

  onPicture(view, picture) {
    const now = this.controls.values;
    const changes = Object.entries(this.settings()).filter(([name, text]) => text !== now[name]);
    const before = changes.map(([name, text]) => `${name} ${text.slice(0, 20) || "not set"}`).join(", ");
    this.views.show(
      view,
      picture,
      this.isComparing && view === "slice" && `before: ${before}`,
      this.isComparing || this.wasComparing,
    );
    if (view === "slice") this.wasComparing = this.isComparing;
  }

  // What was found goes into the controls, so that it is searched once and the command repeats it.
  onSlice(picture, isWanted) {
    if (isWanted && !this.isComparing) {
      for (const [name, text] of picture.found) this.controls.set(name, text);
      if (picture.found.length > 0)
        this.ofSearch = picture.warnings.filter((warning) => /axis|--center|--pitch|shifts/.test(warning));
      this.lastGood = this.controls.values;
    }
    this.controls.showError(null);
    const warnings = new Set([...this.ofSearch, ...picture.warnings]);
    this.say([...[...warnings].map((text) => ["warning", text]), ...picture.notes.map((text) => ["", text])]);
    if (picture.milliseconds) this.sliceTime = `slice in ${Math.round(picture.milliseconds)} ms`;
    if (this.isScan) this.run.showCommands();
  }

  onError(error) {
    if (this.growing && !this.lastGood) return this.say([["", `Waiting for frames (${error.message})`]]);
    // A message may name an option only as advice, so one that has just been changed comes first.
    const name =
      error.control && error.message.includes(`--${this.lastEdit.name}`) ? this.lastEdit.name : error.control;
    this.controls.showError(name, error.message);
    this.say([["error", error.message]]);
  }

  onBusy(isBusy) {
    document.body.setAttribute("aria-busy", isBusy);
    byId("activity").textContent = isBusy ? "working…" : this.sliceTime || "";
  }

  say(messages) {
    byId("messages").replaceChildren(...messages.map(([className, text]) => make("li", { className }, text)));
  }

  take(state) {
    this.growing = state.growing;
    document.title = `${state.name} · hst`;
    byId("name").textContent = state.name;
    const { projections, expected } = state.growing || {};
    byId("details").textContent = state.growing
      ? `being written: ${projections}${expected > projections ? ` of ${expected}` : ""} projections`
      : state.details;
    this.run.show(state);
    // A scan may grow faster than its slices are made.
    if (state.revision === this.revision || (state.growing && this.painter.awaitedSince)) return;
    this.revision = state.revision;
    this.painter.refresh();
  }

  press(event) {
    if (event.key === "Escape") return event.target.blur();
    const isTyping = event.target.matches("input:not([type=range], [type=checkbox]), select, textarea");
    if (isTyping || event.ctrlKey || event.metaKey || (event.target.type === "range" && event.key.startsWith("Arrow")))
      return;
    const { large, at } = this.views;
    const [right, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[
      event.key
    ] || [0, 0];
    const actions = {
      "+": () => large.zoomBy(Math.SQRT2),
      "=": () => large.zoomBy(Math.SQRT2),
      "-": () => large.zoomBy(Math.SQRT1_2),
      0: () => large.zoomBy(0),
      w: () => this.views.resetWindow(),
      ...(this.isScan && {
        f: () => this.findAxis(),
        c: () => this.compare(!this.isComparing),
        "/": () => byId("filter").focus(),
      }),
    };
    if (event.altKey && (right || down)) large.panBy(-60 * right, -60 * down);
    else if (event.altKey) return;
    else if (down) this.views.move({ slice: at.slice + down * (event.shiftKey ? 10 : 1) });
    else if (right && this.isScan) this.moveCenter(right * (event.shiftKey ? 0.1 : 0.5));
    else if (/^[1-5]$/.test(event.key)) this.views.choose(Number(event.key) - 1);
    else if (actions[event.key.toLowerCase()]) actions[event.key.toLowerCase()]();
    else return;
    event.preventDefault();
  }
}

async function start() {
  const page = new Page(await ask("state"), await ask("controls"));
  for (let wasLost = false; ; ) {
    await new Promise((resolve) => setTimeout(resolve, 300));
    try {
      page.take(await ask("state"));
      if (wasLost) page.say([]);
      if (wasLost) page.painter.refresh();
      wasLost = false;
    } catch (error) {
      page.say([["error", error.message]]);
      wasLost = true;
    }
  }
}

start();
