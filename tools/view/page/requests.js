// Requests to hst-view. Addresses are relative, so that they hold the token.

export class Refusal extends Error {
  constructor(status, { error, control }) {
    super(error);
    this.isStale = status === 409 || status === 429;
    this.control = control;
  }
}

async function send(name, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(name, body === undefined ? {} : options).catch(() => {
    throw new Refusal(0, { error: "hst-view does not answer. It may have ended, or the tunnel may be closed." });
  });
  if (response.ok) return response;
  throw new Refusal(response.status, await response.json().catch(() => ({ error: `refused: ${response.statusText}` })));
}

export async function ask(name, body) {
  return (await send(name, body)).json();
}

export const NOT_FINITE = 65535;

// A pixel's value is low + step * its code.
export async function askForPicture(request) {
  const bytes = await (await send("picture", request)).arrayBuffer();
  const length = new DataView(bytes).getUint32(0, true);
  const picture = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, length)));
  picture.codes = new Uint16Array(bytes, 4 + length);
  return picture;
}
