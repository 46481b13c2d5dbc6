// Holds the state that all views share: the sensors, rooms and classes, and the gateway's clock.
import { get } from "./api.js";
import { h, percent } from "./dom.js";
import { filterSelect } from "./route.js";
import { classText } from "./words.js";

export const house = { sensors: [], rooms: [], classes: [], labels: [], aheadMs: 0 };
export const now = () => Date.now() + house.aheadMs;
export const inUse = () => house.sensors.filter((sensor) => sensor.state !== "revoked");
export const isInRoom = (sensor, room) => sensor.room.toLowerCase() === room.toLowerCase();
export const sensorOptions = (sensors) => sensors.map(({ id, name }) => [id, name]);
export const classOptions = () => house.labels.map((label) => [label, classText(label)]);
export const roomFilter = () => filterSelect("Room", "room", [["", "All rooms"], ...house.rooms.map((room) => [room, room])]);

export async function loadHouse() {
  const [sensors, rooms, classes] = await Promise.all([get("sensors"), get("rooms"), get("classes")]);
  Object.assign(house, { sensors, rooms, classes, labels: classes.map((rule) => rule.label) });
}

// Gives a class its colour. Steps of the golden angle keep hues apart, but every eighth comes close again, so
// it gets another shade.
export function tint(label) {
  const place = house.labels.indexOf(label);
  return { "--hue": 25 + 137.5 * place, "--shade": [0, 0.11, -0.11][Math.floor(place / 8) % 3] ?? 0 };
}

export const classChip = (label) => h("span.class", { style: tint(label) }, classText(label));

export function meter({ label, score, threshold }) {
  return h("span.meter", { style: { ...tint(label), "--score": percent(score), "--threshold": percent(threshold) } });
}

export function sensorState({ state, online, last_contact, refusal, source }) {
  if (state === "revoked") return h("span.state", null, "Revoked");
  if (refusal) return h("span.state.bad", null, classText(refusal));
  if (state === "paused") return h("span.state.warn", null, "Paused");
  if (source?.state === "failing") return h("span.state.bad", null, "Failing");
  if (source && source.state !== "hearing") return h("span.state.warn", null, classText(source.state));
  if (online) return h("span.state.good", null, "Online");
  return last_contact ? h("span.state.bad", null, "Offline") : h("span.state", null, "Never heard");
}

// Explains why some of these classes have no events, if any is switched off.
export function offNote(classes) {
  const names = classes.filter((each) => !each.enabled).map((each) => classText(each.label));
  return names.length > 0 && h("p.note", null, "Switched off in ", h("a", { href: "#classes" }, "Classes"),
    `, so no new events are stored: ${names.join(", ")}.`);
}

export function firstSteps() {
  return h("div.empty.stack", null,
    h("p", null, "No sensor is enrolled yet. A phone, a laptop or a camera can be the first."),
    h("p", null, h("a", { href: "#sensors?open=add/sensor" }, "Add the first sensor")));
}
