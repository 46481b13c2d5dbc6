// Uploads the spool. A packet leaves it only for an acknowledgement that was made with the sensor's key.
import { Core, fromHex } from "./core.js";

const BODY_VERSION = 2;
const RECORD_BYTES = 10;
const MAX_ENVELOPES = 128;
const TIMEOUT_MS = 10_000;
const CLOCK_TOLERANCE_MS = 5000;
const REFUSALS = {
  unknown_sensor: "The gateway no longer knows this sensor.",
  revoked: "This sensor has been revoked.",
  wrong_key: "This sensor has been set up on another device.",
  wrong_model: "The gateway no longer has this sensor's model.",
};

export class Uploader {
  reachable = true;
  paused = false;
  refusal = ""; // This says why the gateway will never take this sensor's packets again.
  #storage;
  #core;
  #behindMs = null; // This is how far this device's clock is behind the gateway's, if that is known.
  #sending = null;

  constructor(module, storage) {
    [this.#storage, this.#core] = [storage, new Core(module, storage.identity)];
  }

  // Sends until the spool is empty or the gateway takes no more. Calls that overlap share one run.
  flush() {
    return (this.#sending ??= this.#empty().finally(() => (this.#sending = null)));
  }

  async #empty() {
    try {
      // An empty body fetches the time. With a slow clock, every event would seem too old to raise an alert.
      if (this.#behindMs === null) await this.#post([]);
      for (let batch; !this.refusal && (batch = await this.#storage.nextRequest(MAX_ENVELOPES)).length;) {
        const receipts = await this.#post(batch);
        const done = batch.filter(({ packet }, at) => this.#core.acknowledges(packet, fromHex(receipts[at].acknowledgement)));
        const newest = Math.max(...batch.map(({ id }) => id)), { reason } = receipts[batch.findIndex(({ id }) => id === newest)];
        [this.paused, this.refusal] = [reason === "paused", REFUSALS[reason] ?? ""];
        if (!done.length) throw new Error("The gateway acknowledged nothing.");
        await this.#storage.remove(done);
      }
      this.reachable = true;
    } catch {
      [this.reachable, this.#behindMs] = [false, null];
    }
  }

  async #post(envelopes) {
    const request = { method: "POST", body: packBody(envelopes, this.#behindMs), signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetch("../api/packets", request);
    const behindMs = Date.parse(response.headers.get("Date")) - Date.now();
    // The header counts whole seconds, so small differences are ignored, and event times stay steady.
    if (Math.abs(behindMs - this.#behindMs) > CLOCK_TOLERANCE_MS) this.#behindMs = behindMs;
    this.#behindMs ??= 0;
    if (!response.ok) throw new Error(`The gateway answered ${response.status}.`);
    return (await response.json()).receipts;
  }
}

// docs/sensors.md has the layout.
function packBody(envelopes, behindMs) {
  const body = new Uint8Array(envelopes.reduce((size, { packet }) => size + RECORD_BYTES + packet.length, 1));
  const fields = new DataView(body.buffer);
  let at = 1;
  body[0] = BODY_VERSION;
  for (const { packet, madeMs } of envelopes) {
    fields.setUint16(at, packet.length, true);
    fields.setBigInt64(at + 2, BigInt(Math.max(0, madeMs + behindMs)), true);
    body.set(packet, at + RECORD_BYTES);
    at += RECORD_BYTES + packet.length;
  }
  return body;
}
