// Lists of events and of near misses. A `kind` is the API's path for either.
import { get } from "./api.js";
import { h } from "./dom.js";
import { openEvidence } from "./evidence.js";
import { classChip, meter } from "./house.js";
import { classText, duration, moment, place, scoreAndThreshold, scoreText } from "./words.js";

export async function loadSounds(kind, query) {
  const page = await get(kind, query);
  return { next: page.next, sounds: (page.events ?? page.near_misses).map((sound) => ({ ...sound, kind })) };
}

export function soundList(sounds, whenEmpty) {
  return sounds.length ? h("ul.sounds", null, sounds.map(soundRow)) : h("p.empty", null, whenEmpty);
}

function soundRow(sound) {
  const score = sound.kind === "events" ? scoreText(sound.score) : scoreAndThreshold(sound).join(" of ");
  return h("li", null, h("button", { "data-key": `${sound.kind}-${sound.id}`, onclick: () => openEvidence(sound) },
    h("span.what", null, classChip(sound.label), alertTag(sound), verdictTag(sound)),
    h("span.note.where", null, `${place(sound)} · ${duration(sound)}`),
    h("time", { dateTime: sound.onset }, moment(sound.onset)),
    h("span.note.number.score", null, h("span.unseen", null, "score "), score, meter(sound))));
}

const alertTag = ({ alerted, undelivered }) => alerted && h("span.tag.alert", null, undelivered ? "Alert not delivered" : "Alert");

function verdictTag({ label, truth }) {
  if (truth == null) return null;
  return h("span.tag", null, truth === label ? "Right" : truth ? `Was ${classText(truth).toLowerCase()}` : "Wrong");
}
