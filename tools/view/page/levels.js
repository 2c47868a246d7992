// The histogram, and the window of values from black to white.
import { brief, byId, freshContext } from "./elements.js";
import { NOT_FINITE } from "./requests.js";

function countsOf(picture) {
  if (!picture.counts) {
    picture.counts = new Uint32Array(NOT_FINITE + 1);
    const stride = 1 + 2 * Math.floor(picture.codes.length / 2 ** 19);
    for (let i = 0; i < picture.codes.length; i += stride) picture.counts[picture.codes[i]]++;
  }
  return picture.counts.subarray(0, NOT_FINITE);
}

// From the 0.5th to the 99.9th percentile, as in previews.
export function usualWindow(picture) {
  const counts = countsOf(picture);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const codeAt = (share) => {
    let left = share * total;
    return Math.max(
      counts.findIndex((count) => (left -= count) < 0),
      0,
    );
  };
  const black = codeAt(0.005);
  return [black, Math.max(codeAt(0.999), black + 1)].map((code) => picture.low + picture.step * code);
}

export class Levels {
  // `onChange` gets the window that the user has set.
  constructor(onChange) {
    this.canvas = byId("histogram");
    this.fields = [byId("black"), byId("white")];
    const set = (end, value) => {
      if (!this.picture) return;
      const limits = Object.assign([...this.limits], { [end]: value });
      if (Number.isFinite(value) && limits[0] < limits[1]) onChange(limits);
      else this.show(this.picture, this.limits);
    };
    this.fields.forEach((field, end) => field.addEventListener("change", () => set(end, Number(field.value || NaN))));
    const valueAt = (event) => this.span[0] + (event.offsetX / this.canvas.clientWidth) * (this.span[1] - this.span[0]);
    this.canvas.addEventListener("pointerdown", (event) => {
      if (!this.picture) return;
      this.canvas.setPointerCapture(event.pointerId);
      this.heldEnd = valueAt(event) > (this.limits[0] + this.limits[1]) / 2 ? 1 : 0;
      set(this.heldEnd, valueAt(event));
    });
    this.canvas.addEventListener("pointermove", (event) => {
      if (this.canvas.hasPointerCapture(event.pointerId)) set(this.heldEnd, valueAt(event));
    });
    new ResizeObserver(() => this.picture && this.show(this.picture, this.limits)).observe(this.canvas);
  }

  show(picture, limits) {
    const [low, high] = usualWindow(picture);
    Object.assign(this, { picture, limits, span: [low - (high - low) / 4, high + (high - low) / 4] });
    this.fields.forEach((field, end) => (field.value = brief(limits[end])));

    const { clientWidth: width, clientHeight: height } = this.canvas;
    const xOf = (value) => ((value - this.span[0]) / (this.span[1] - this.span[0])) * width;
    const bars = new Float64Array(width);
    countsOf(picture).forEach((count, code) => {
      const x = Math.floor(xOf(picture.low + picture.step * code));
      if (x >= 0 && x < width) bars[x] += count;
    });
    const context = freshContext(this.canvas);
    const tallest = Math.log1p(Math.max(1, ...bars));
    context.fillStyle = "#60b0ff28";
    context.fillRect(xOf(limits[0]), 0, xOf(limits[1]) - xOf(limits[0]), height);
    context.fillStyle = "#9aa0ab";
    bars.forEach((count, x) => context.fillRect(x, height, 1, (-(height - 4) * Math.log1p(count)) / tallest));
    context.fillStyle = "#60b0ff";
    for (const limit of limits) context.fillRect(xOf(limit) - 1, 0, 2, height);
  }
}
