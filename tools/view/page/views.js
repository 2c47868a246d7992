// The panels together: which is large, their windows, and the place that they show.
import { byId, make } from "./elements.js";
import { Levels, usualWindow } from "./levels.js";
import { Panel } from "./panel.js";

const AXES = {
  slice: ["row", "column"],
  row: ["slice", "column"],
  column: ["slice", "row"],
  projection: ["detector row", "detector column"],
  sinogram: ["projection", "detector column"],
};

// The three of the volume share a window.
const windowOf = (view) => (view === "projection" || view === "sinogram" ? view : "volume");

export class Views {
  // `onMove` is called when the user has changed `at`, and `onChoose` when another panel has become the large one.
  constructor(names, { onMove, onChoose }) {
    Object.assign(this, { onMove, onChoose, at: {}, sizes: {}, windows: {}, sliders: {} });
    this.panels = names.map((view, number) => {
      const onPick = (place) => this.move(Object.fromEntries(AXES[view].map((axis, i) => [axis, place[i]])));
      return new Panel(view, AXES[view], { onPick, onChoose: () => this.choose(number) });
    });
    byId("views").append(...this.panels.map((panel) => panel.element));
    this.large = this.panels[0];
    this.large.element.classList.add("large");
    this.levels = new Levels((limits) => this.setWindow({ limits, units: this.large.picture.units }));
    byId("auto-window").onclick = () => this.resetWindow();
    for (const axis of ["slice", "volume", "projection"]) {
      const [slider, number] = [make("input", { type: "range", id: `at-${axis}` }), make("output")];
      slider.oninput = () => this.move({ [axis]: slider.valueAsNumber });
      this.sliders[axis] = { slider, number, label: make("label", { hidden: true }, axis, slider, number) };
      byId("places").append(this.sliders[axis].label);
    }
  }

  choose(number) {
    if (!this.panels[number] || this.panels[number] === this.large) return;
    this.large = this.panels[number];
    for (const panel of this.panels) panel.element.classList.toggle("large", panel === this.large);
    this.showLevels();
    this.onChoose();
  }

  move(changes) {
    const before = JSON.stringify(this.at);
    for (const [axis, place] of Object.entries(changes))
      if (axis in this.at) this.at[axis] = Math.min(Math.max(place, 0), Math.max(this.sizes[axis] - 1, 0));
    this.showPlace();
    if (JSON.stringify(this.at) !== before) this.onMove();
  }

  // Where the volume has changed its size, as after binning, the same part of the sample stays in view.
  // It gives whether the place has moved from the picture's.
  resize({ sizes, at }) {
    let hasMoved = false;
    for (const [axis, size] of Object.entries(sizes)) {
      if (this.sizes[axis] === size) continue;
      const scales = axis in this.at && axis !== "projection" && axis !== "volume";
      this.at[axis] = scales ? Math.floor(((this.at[axis] + 0.5) * size) / this.sizes[axis]) : at[axis];
      hasMoved = hasMoved || this.at[axis] !== at[axis];
    }
    this.sizes = sizes;
    this.showPlace();
    return hasMoved;
  }

  showPlace() {
    for (const [axis, { slider, number, label }] of Object.entries(this.sliders)) {
      label.hidden = !(this.sizes[axis] > 1);
      slider.max = this.sizes[axis] - 1;
      slider.value = number.value = this.at[axis];
    }
    for (const panel of this.panels) panel.mark(panel.axes.map((axis) => this.at[axis]));
  }

  // The user's window stays, unless the units change. Any other follows the pictures, unless `keepsWindow`.
  show(view, picture, remark, keepsWindow) {
    const name = windowOf(view);
    const known = this.windows[name];
    const leads = name !== "volume" || view === "slice";
    if (!known || known.units !== picture.units || (known.isUsual && leads && !keepsWindow))
      this.windows[name] = { limits: usualWindow(picture), units: picture.units, isUsual: true };
    const panel = this.panels.find((one) => one.view === view);
    const place = view === "sinogram" ? `sinogram at slice ${picture.at.slice}` : `${view} ${picture.at[view]}`;
    const isCoarse = picture.stepDown * picture.stepAcross > 1;
    panel.title.textContent = [place, isCoarse && "coarse", remark].filter(Boolean).join(" · ");
    panel.element.classList.remove("stale");
    panel.show(picture, this.windows[name].limits);
    if (panel === this.large) this.showLevels();
  }

  markStale(views) {
    for (const { view, element } of this.panels) element.classList.toggle("stale", views.includes(view));
  }

  showLevels() {
    if (this.large.picture) this.levels.show(this.large.picture, this.windows[windowOf(this.large.view)].limits);
  }

  setWindow(chosen) {
    const name = windowOf(this.large.view);
    this.windows[name] = chosen;
    for (const panel of this.panels)
      if (panel.picture && windowOf(panel.view) === name) panel.show(panel.picture, chosen.limits);
    this.showLevels();
  }

  resetWindow() {
    const { picture } = this.large;
    if (picture) this.setWindow({ limits: usualWindow(picture), units: picture.units, isUsual: true });
  }
}
