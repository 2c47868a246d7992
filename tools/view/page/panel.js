// One picture, with its zoom, its scale bar and the value under the pointer.
import { brief, freshContext, make } from "./elements.js";
import { NOT_FINITE } from "./requests.js";

export class Panel {
  // `axes` name what counts down and across. `onPick` gets a place along them.
  constructor(view, axes, { onPick, onChoose }) {
    Object.assign(this, { view, axes, zoom: 1, middle: [0.5, 0.5], image: make("canvas") });
    this.canvas = make("canvas", { id: `${view}-picture` });
    this.title = make("button", { className: "title", onclick: onChoose }, view);
    this.readout = make("output");
    this.element = make("figure", { id: `${view}-view` }, this.canvas, this.title, this.readout);
    new ResizeObserver(() => this.draw()).observe(this.element);
    this.listen(onPick, onChoose);
  }

  get isLarge() {
    return this.element.classList.contains("large");
  }

  listen(onPick, onChoose) {
    const pointers = new Map();
    let travelled = 0;
    const spread = () => {
      const [one, other] = [...pointers.values()];
      return Math.hypot(one.offsetX - other.offsetX, one.offsetY - other.offsetY);
    };
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(2 ** (-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY) / 200, 0.5)), event);
    };
    this.canvas.onpointerdown = (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      if (pointers.size === 0) travelled = 0;
      pointers.set(event.pointerId, event);
    };
    this.canvas.onpointermove = (event) => {
      this.tellValue(event);
      const before = pointers.get(event.pointerId);
      if (!before) return;
      const spreadBefore = pointers.size === 2 ? spread() : 0;
      pointers.set(event.pointerId, event);
      const [right, down] = [event.offsetX - before.offsetX, event.offsetY - before.offsetY];
      travelled += Math.hypot(right, down);
      if (spreadBefore > 0) this.zoomBy(spread() / spreadBefore);
      else this.panBy(right, down);
    };
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => {
      pointers.delete(event.pointerId);
      if (event.type !== "pointerup" || travelled > 4) return;
      if (!this.isLarge) onChoose();
      else if (this.placeAt(event)) onPick(this.placeAt(event));
    };
    this.canvas.onpointerleave = () => (this.readout.value = "");
  }

  // In voxels, down and across.
  get extent() {
    return [this.picture.rows * this.picture.stepDown, this.picture.columns * this.picture.stepAcross];
  }

  // Where the picture lies on the canvas. A sinogram's two axes have nothing in common, so it fills the panel.
  get frame() {
    const [down, across] = this.extent;
    const { clientWidth, clientHeight } = this.canvas;
    const tall = down * (this.axes[0] === "slice" ? this.picture.slicePitch : 1);
    const scale = Math.min(clientHeight / tall, clientWidth / across);
    const fitted = this.view === "sinogram" ? [clientHeight, clientWidth] : [tall * scale, across * scale];
    const [height, width] = fitted.map((length) => length * this.zoom);
    return {
      height,
      width,
      top: clientHeight / 2 - this.middle[0] * height,
      left: clientWidth / 2 - this.middle[1] * width,
    };
  }

  placeAt({ offsetX, offsetY }) {
    if (!this.picture) return null;
    const { height, width, top, left } = this.frame;
    const shares = [(offsetY - top) / height, (offsetX - left) / width];
    return shares.every((share) => share >= 0 && share < 1)
      ? shares.map((share, i) => Math.floor(share * this.extent[i]))
      : null;
  }

  tellValue(event) {
    const place = this.placeAt(event);
    if (!place) return void (this.readout.value = "");
    const { codes, columns, stepDown, stepAcross, low, step, units } = this.picture;
    const code = codes[Math.floor(place[0] / stepDown) * columns + Math.floor(place[1] / stepAcross)];
    const value = code === NOT_FINITE ? "not finite" : `${brief(low + step * code)} ${units}`;
    this.readout.value = this.isLarge ? `${this.axes[0]} ${place[0]}, ${this.axes[1]} ${place[1]}: ${value}` : value;
  }

  // About the pointer, if there is one. A factor of 0 shows the whole picture.
  zoomBy(factor, pointer) {
    if (!this.picture) return;
    const before = this.zoom;
    this.zoom = Math.min(Math.max(before * factor, 1), 256);
    const { clientWidth, clientHeight } = this.canvas;
    const away = pointer ? [pointer.offsetX - clientWidth / 2, pointer.offsetY - clientHeight / 2] : [0, 0];
    this.panBy(...away.map((length) => length * (1 - this.zoom / before)));
  }

  panBy(right, down) {
    if (!this.picture) return;
    const { height, width } = this.frame;
    const reach = 0.5 - 0.5 / this.zoom ** 2;
    const kept = (share) => Math.min(Math.max(share, 0.5 - reach), 0.5 + reach);
    this.middle = [kept(this.middle[0] - down / height), kept(this.middle[1] - right / width)];
    this.draw();
  }

  show(picture, [black, white]) {
    this.picture = picture;
    const greys = new Uint32Array(NOT_FINITE + 1).map((_, code) => {
      const grey = Math.round(
        Math.min(Math.max((picture.low + picture.step * code - black) / (white - black), 0), 1) * 255,
      );
      return code === NOT_FINITE ? 0xff3030e0 : 0xff000000 + grey * 0x010101;
    });
    const pixels = new ImageData(picture.columns, picture.rows);
    const words = new Uint32Array(pixels.data.buffer);
    for (let i = 0; i < words.length; i++) words[i] = greys[picture.codes[i]];
    Object.assign(this.image, { width: picture.columns, height: picture.rows });
    this.image.getContext("2d").putImageData(pixels, 0, 0);
    this.draw();
  }

  // The places of the other views, down and across, or undefined.
  mark(places) {
    this.marks = places;
    this.draw();
  }

  draw() {
    const context = freshContext(this.canvas);
    if (!this.picture) return;
    const { height, width, top, left } = this.frame;
    context.imageSmoothingEnabled = width * devicePixelRatio < 2 * this.picture.columns;
    context.imageSmoothingQuality = "high";
    context.drawImage(this.image, left, top, width, height);

    // Ticks at the edges, since lines would hide what is being tuned.
    const [down, across] = this.extent;
    const [y, x] = (this.marks || []).map((place, i) =>
      i ? left + ((place + 0.5) / across) * width : top + ((place + 0.5) / down) * height,
    );
    const { clientWidth, clientHeight } = this.canvas;
    context.fillStyle = "#60b0ff";
    for (const start of [Math.max(left, 0), Math.min(left + width, clientWidth) - 10])
      context.fillRect(start, y - 1, 10, 2);
    for (const start of [Math.max(top, 0), Math.min(top + height, clientHeight) - 10])
      context.fillRect(x - 1, start, 2, 10);
    if (this.isLarge) this.drawScaleBar(context, width / across);
  }

  drawScaleBar(context, pixelsAVoxel) {
    const { voxelMicrons } = this.picture;
    const perPixel = (voxelMicrons || 1) / pixelsAVoxel;
    const decade = 10 ** Math.floor(Math.log10(130 * perPixel));
    const length = decade * [5, 2, 1].find((factor) => factor === 1 || factor * decade <= 130 * perPixel);
    const label = !voxelMicrons
      ? `${brief(length)} px`
      : length >= 1000
        ? `${brief(length / 1000)} mm`
        : `${brief(length)} µm`;
    const y = this.canvas.clientHeight - 14;
    context.font = "12px system-ui, sans-serif";
    context.fillStyle = "#0d0e10c0";
    context.fillRect(4, y - 10, length / perPixel + context.measureText(label).width + 20, 20);
    context.fillStyle = "#e4e6ea";
    context.fillRect(10, y - 1, length / perPixel, 3);
    context.fillText(label, 17 + length / perPixel, y + 4);
  }
}
