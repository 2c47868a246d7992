// Keeps the views up with the settings: the slice first, coarse if it is slow, and the others once the user pauses.
import { askForPicture } from "./requests.js";

const SLOW_MS = 150;
const PATIENCE_MS = 500;
const PAUSE_MS = 250;

// The places that each view depends on.
const DEPENDS = {
  slice: ["volume", "slice"],
  row: ["volume", "row"],
  column: ["volume", "column"],
  projection: ["projection"],
  sinogram: ["slice"],
};

// These shape only the file of the whole volume.
const FOR_THE_FILE = ["slices", "region", "dtype", "range", "compress", "zarr-version", "overwrite", "resume"];

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Painter {
  // `page` gives settings() and revision, and takes onSlice(), onPicture(), onError() and onBusy().
  constructor(views, page) {
    Object.assign(this, { views, page, round: 0, shown: {}, took: {}, slices: new Map() });
  }

  // Changes wait for a quick answer that is on its way: if each dropped the last, a moving slider would show nothing.
  refresh() {
    this.isBehind = performance.now() - this.awaitedSince < PATIENCE_MS;
    clearTimeout(this.timer);
    if (this.isBehind) this.timer = setTimeout(() => this.refresh(), PATIENCE_MS);
    else this.paint(++this.round);
  }

  keyOf(view) {
    const settings = Object.entries(this.page.settings()).filter(
      ([name]) => view === "slice" || !FOR_THE_FILE.includes(name),
    );
    return JSON.stringify([this.page.revision, DEPENDS[view].map((axis) => this.views.at[axis]), settings]);
  }

  async paint(round) {
    const others = () =>
      [this.views.large, ...this.views.panels]
        .map((panel) => panel.view)
        .filter((view) => this.shown[view] !== this.keyOf(view));
    this.page.onBusy(true);
    try {
      this.views.markStale(others());
      await this.update("slice", round);
      if (this.views.large.view === "slice" && others().length > 0) await sleep(PAUSE_MS);
      for (const view of others()) await this.update(view, round);
    } catch (error) {
      // The slice is taken anew, and the error goes, also if the settings return to those that it shows.
      if (round === this.round) delete this.shown.slice;
      // A stale one was dropped for another tab's.
      if (round === this.round && error.isStale)
        this.timer = setTimeout(() => this.refresh(), PAUSE_MS * (1 + Math.random()));
      else if (round === this.round) this.page.onError(error);
    }
    if (round === this.round) this.page.onBusy(false);
  }

  async update(view, round) {
    const isCurrent = () => round === this.round && this.shown[view] !== this.keyOf(view);
    if (view === "slice" && isCurrent() && this.slices.has(this.keyOf(view)))
      return this.accept(view, this.keyOf(view), this.slices.get(this.keyOf(view)));
    const coarseness = this.views.sizes.column > 1500 ? 8 : 4;
    const isSlow = view in this.took ? this.took[view] > SLOW_MS : view !== "slice";
    if (isCurrent()) await this.fetch(view, round, isSlow ? coarseness : 1, view === "slice");
    if (isCurrent()) await this.fetch(view, round, 1, false);
  }

  async fetch(view, round, coarseness, isAwaited) {
    const [key, start] = [this.keyOf(view), performance.now()];
    if (isAwaited) this.awaitedSince = start;
    try {
      const picture = await askForPicture({ view, coarseness, at: this.views.at, settings: this.page.settings() });
      if (round !== this.round) return;
      const isFine = picture.stepAcross === 1 && (coarseness === 1 || picture.stepDown === 1);
      // A search is no measure of the next picture's time.
      if (isFine && picture.found.length === 0) this.took[view] = picture.milliseconds = performance.now() - start;
      this.accept(view, isFine ? key : null, picture);
    } finally {
      if (isAwaited && this.awaitedSince === start) {
        this.awaitedSince = undefined;
        if (this.isBehind) this.refresh();
      }
    }
  }

  accept(view, key, picture) {
    this.shown[view] = key;
    this.page.onPicture(view, picture);
    if (view !== "slice") return;
    const isWanted = key === this.keyOf(view);
    const hasMoved = this.views.resize(picture);
    this.page.onSlice(picture, isWanted);
    if (hasMoved) return this.refresh();
    if (!isWanted) return;
    // The settings now hold what was found. The last two stay, so that a comparison blinks at once.
    this.shown[view] = this.keyOf(view);
    this.slices.delete(this.shown[view]);
    this.slices = new Map([...this.slices, [this.shown[view], { ...picture, found: [] }]].slice(-2));
  }
}
