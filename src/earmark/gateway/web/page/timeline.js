// The timeline has a block for each room, and in it a lane for each class that was detected there.
import { fill, h } from "./dom.js";
import { openEvidence } from "./evidence.js";
import { classChip, inUse, isInRoom, now, sensorState, tint } from "./house.js";
import { classText, duration, inOrder, moment, plural, scoreText } from "./words.js";

const MAX_ROOMS = 30;
const TICK_SECONDS = [10, 15, 30, 60, 120, 600, 900, 1800, 3600, 7200, 10800, 14400, 21600, 43200];
const REACH_PX = 22;

// Marks can be narrower than a finger and may overlap, so a click on a lane opens the nearest one in reach.
function openNearest({ currentTarget: track, target, clientX, detail }) {
  const distance = (mark) => {
    const { left, right } = mark.getBoundingClientRect();
    return Math.max(0, left - clientX, clientX - right) + Math.abs((left + right) / 2 - clientX) / 1000;
  };
  const [nearest] = [...track.children].filter((mark) => distance(mark) <= REACH_PX).sort((a, b) => distance(a) - distance(b));
  const sound = (detail ? nearest : target)?.sound; // A screen reader's click has no position.
  if (sound) openEvidence(sound);
}

// CSS places the marks, in seconds from `#origin`, so scrolling the timeline changes only one number.
export class Timeline {
  element = h("div.timeline");
  #axis = h("div.track.axis", { ariaHidden: true });
  #origin = now();
  #span;

  show(pages, span, room) {
    this.#span = span;
    const start = now() - 1000 * span;
    const sounds = pages.flatMap((page) => page.sounds).filter((sound) => Date.parse(sound.offset) > start);
    const heard = Map.groupBy(sounds, (sound) => sound.room || sound.sensor);
    const inRoom = inUse().filter((sensor) => !room || isInRoom(sensor, room));
    const sensors = Map.groupBy(inRoom, (sensor) => sensor.room || sensor.name);
    const rooms = [...new Set([...heard.keys(), ...sensors.keys()])];
    const shown = rooms.slice(0, MAX_ROOMS).sort(inOrder);
    const cut = Math.max(...pages.map((page) => (page.next ? Date.parse(page.sounds.at(-1).onset) : 0)));
    fill(this.element,
      cut > start && h("p.note", null, `Too many to draw: some before ${moment(cut)} are only in History.`),
      h("div.lane", null, h("span"), this.#axis),
      shown.map((name) => this.#room(name, sensors.get(name) ?? [], heard.get(name) ?? [])),
      rooms.length > shown.length && h("p.note", null, `And ${plural(rooms.length - shown.length, "more room")}.`));
    this.advance();
  }

  advance() {
    const end = now(), start = end - 1000 * this.#span;
    const fits = Math.max(3, (Math.min(innerWidth, 1160) - 200) / 130);
    const step = 1000 * TICK_SECONDS.find((seconds) => this.#span / seconds <= fits);
    const offset = 60_000 * new Date(start).getTimezoneOffset();
    const first = Math.ceil((start - offset) / step) * step + offset;
    const ticks = Array.from({ length: Math.ceil((end - first) / step) }, (_, index) => first + index * step);
    const clock = { hour: "2-digit", minute: "2-digit", second: step < 60_000 ? "2-digit" : undefined };
    fill(this.#axis, ticks.map((time) =>
      h("span", { style: { "--at": this.#seconds(time) } }, new Date(time).toLocaleTimeString([], clock))));
    const style = { "--start": this.#seconds(start), "--span": this.#span, "--tick": this.#seconds(first), "--step": step / 1000 };
    Object.entries(style).forEach((pair) => this.element.style.setProperty(...pair));
  }

  #room(name, sensors, sounds) {
    const fired = [...new Set(sounds.filter((sound) => sound.kind === "events").map((sound) => sound.label))].sort();
    const others = sounds.filter((sound) => !fired.includes(sound.label));
    const lane = (title, marks) =>
      h("div.lane", null, title, h("div.track", { onclick: openNearest }, marks.toReversed().map((sound) => this.#mark(sound))));
    const worst = sensors.find((sensor) => sensor.refusal || !sensor.online || sensor.state !== "active") ?? sensors[0];
    return h("section.room", null,
      h("div.row", null, h("h3", null, name), worst && sensorState(worst)),
      fired.map((label) => lane(classChip(label), sounds.filter((sound) => sound.label === label))),
      others.length > 0 && lane(h("span.aside", null, "Near misses"), others),
      !sounds.length && lane(h("span.aside", null, "No events"), []));
  }

  // Marks are many and may be tiny, so the keyboard reaches the same sounds through the lists instead.
  #mark(sound) {
    const [at, until] = [sound.onset, sound.offset].map((time) => this.#seconds(Date.parse(time)));
    const title = `${classText(sound.label)}${sound.kind === "events" ? "" : ", near miss"}, ` +
      `${moment(sound.onset)}, ${duration(sound)}, score ${scoreText(sound.score)}`;
    const style = { ...tint(sound.label), "--at": at, "--length": until - at };
    return h(`button.mark.${sound.kind}`, { title, tabIndex: -1, style, sound });
  }

  #seconds(time) {
    return (time - this.#origin) / 1000;
  }
}
