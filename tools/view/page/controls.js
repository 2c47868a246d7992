// A control for each row of the table of settings.
import { byId, make } from "./elements.js";

// Those with `reach` span that much to each side of the value that was typed or found last.
const SLIDERS = {
  center: { reach: 25, step: 0.1 },
  tilt: { reach: 3, step: 0.02 },
  roll: { reach: 1, step: 0.005 },
  paganin: { min: 0, max: 3.7, step: 0.01, isLogarithmic: true },
  cutoff: { min: 0.05, max: 1, step: 0.01 },
};

class Control {
  constructor(row, onEdit) {
    this.row = row;
    const id = `setting-${row.name}`;
    if (row.values === "") this.field = make("input", { id, type: "checkbox" });
    else if (/^[a-z0-9.|-]+$/.test(row.values) && row.values.includes("|"))
      this.field = make("select", { id }, ...row.values.split("|").map((value) => make("option", { value }, value)));
    else this.field = make("input", { id, placeholder: row.values, autocomplete: "off", spellcheck: false });
    this.field.onchange = () => {
      this.showChange();
      onEdit(row.name);
    };
    this.error = make("p", { className: "error", id: `${id}-error` });
    this.field.setAttribute("aria-describedby", this.error.id);
    this.element = make(
      "div",
      { className: "control" },
      make("label", { htmlFor: id, title: row.help }, row.name),
      this.field,
    );
    if (SLIDERS[row.name]) this.addSlider(SLIDERS[row.name], onEdit);
    this.element.append(this.error, make("p", { className: "help" }, row.help));
    this.text = row.text;
  }

  addSlider(scale, onEdit) {
    this.scale = scale;
    this.slider = make("input", {
      type: "range",
      id: `slider-${this.row.name}`,
      min: scale.min,
      max: scale.max,
      step: scale.step,
    });
    this.slider.setAttribute("aria-label", this.row.name);
    this.slider.oninput = () => {
      const value = this.slider.valueAsNumber;
      this.field.value = scale.isLogarithmic ? Number((10 ** value).toPrecision(3)) : Number(value.toFixed(3));
      this.markChange();
      onEdit(this.row.name);
    };
    this.element.append(this.slider);
  }

  get text() {
    return this.field.type === "checkbox" ? String(this.field.checked) : this.field.value.trim();
  }

  set text(text) {
    if (this.field.type === "checkbox") this.field.checked = text === "true";
    else this.field.value = text;
    this.showChange();
  }

  showChange() {
    this.markChange();
    if (!this.slider) return;
    const value = Number(this.text) || 0;
    const { reach, step, isLogarithmic } = this.scale;
    const middle = Math.round(value / step) * step;
    if (reach) Object.assign(this.slider, { min: (middle - reach).toFixed(3), max: (middle + reach).toFixed(3) });
    this.slider.value = isLogarithmic ? Math.log10(value || 1) : value;
  }

  markChange() {
    this.element.classList.toggle("changed", this.text !== "" && this.text !== this.row.preset);
  }
}

export class Controls {
  // `onEdit` gets the name of a setting that the user has changed.
  constructor(rows, onEdit) {
    this.byName = new Map(rows.map((row) => [row.name, new Control(row, onEdit)]));
    const groups = new Map();
    for (const { row, element } of this.byName.values()) {
      if (!groups.has(row.group)) groups.set(row.group, make("details", {}, make("summary", {}, row.group)));
      (row.name === "center" ? byId("first-controls") : groups.get(row.group)).append(element);
    }
    byId("controls").append(...groups.values());
    byId("filter").oninput = ({ target }) => {
      const words = target.value.trim().toLowerCase();
      for (const { row, element } of this.byName.values())
        element.hidden = row.name !== "center" && !`${row.name} ${row.help}`.toLowerCase().includes(words);
      for (const group of groups.values()) {
        group.hidden = !group.querySelector(".control:not([hidden])");
        group.open = words !== "";
      }
    };
  }

  get values() {
    return Object.fromEntries([...this.byName].map(([name, control]) => [name, control.text]));
  }

  set(name, text) {
    this.byName.get(name).text = text;
  }

  // Beside that control alone, or beside none. It gives whether there is one of that name.
  showError(name, message = "") {
    for (const control of this.byName.values()) {
      const isMeant = control.row.name === name;
      control.error.textContent = isMeant ? message.replace(`--${name}: `, "") : "";
      control.field.setAttribute("aria-invalid", isMeant);
      if (isMeant) Object.assign(control.element.closest("details") || {}, { open: true });
    }
    return this.byName.has(name);
  }
}
