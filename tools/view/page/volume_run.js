// The commands that repeat the settings, and the run of the whole volume.
import { byId, make } from "./elements.js";
import { ask } from "./requests.js";

export class VolumeRun {
  // `request()` gives the settings and the place.
  constructor(request) {
    this.request = request;
    const act = (name) => () =>
      ask(name, request()).then(
        (state) => this.show(state, true),
        (error) => this.say(error.message, "error"),
      );
    byId("run").onclick = act("run");
    byId("cancel").onclick = act("cancel");
    byId("copy").onclick = () => {
      byId("volume-command").select();
      // Unlike the clipboard's own interface, this works on any address.
      document.execCommand("copy");
    };
    byId("save").onclick = () => {
      const href = URL.createObjectURL(new Blob([byId("config").value], { type: "application/toml" }));
      make("a", { href, download: "settings.toml" }).click();
      URL.revokeObjectURL(href);
    };
  }

  async showCommands() {
    const asked = (this.lastAsked = this.request());
    // The slice's request shows what is wrong.
    const commands = await ask("commands", asked).catch(() => null);
    if (!commands || asked !== this.lastAsked) return;
    byId("volume-command").value = commands.volume;
    byId("slice-command").value = commands.slice;
    byId("config").value = commands.config;
    byId("output").textContent = `into ${commands.output}`;
  }

  say(text, className) {
    Object.assign(byId("run-message"), { textContent: text, className });
  }

  show({ run, growing }, isNews = false) {
    const isRunning = run.status === "running";
    byId("run").disabled = isRunning || Boolean(growing);
    byId("cancel").hidden = byId("progress").hidden = !isRunning;
    Object.assign(byId("progress"), { max: Math.max(run.total, 1), value: run.done });
    const text = [
      isRunning && run.total > 0 ? `${run.done} of ${run.total} slices` : run.message,
      ...run.warnings,
    ].join("\n");
    if (isNews || text !== this.told)
      this.say(text, run.status === "failed" ? "error" : run.warnings.length > 0 ? "warning" : "");
    this.told = text;
  }
}
