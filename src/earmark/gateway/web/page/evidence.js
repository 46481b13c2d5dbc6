// One sound in full: what was received, what each class made of it, and the user's verdict.
import { get, send } from "./api.js";
import { fill, h, openDialog, select } from "./dom.js";
import { classChip, classOptions, meter } from "./house.js";
import { spectrogram } from "./spectrogram.js";
import { duration, moment, place, scoreText } from "./words.js";

const CONTENDERS = 5;

export async function openEvidence(sound, onLabelled = () => {}) {
  const body = h("div.stack", null, h("p.empty", null, "Loading…"));
  const [score, threshold] = [sound.score, sound.threshold].map(scoreText);
  const outcome = sound.kind === "events"
    ? `It scored ${score}, and the threshold was ${threshold}.`
    : `This did not fire: it scored ${score}, and needed ${threshold}.`;
  openDialog([classChip(sound.label), sound.kind !== "events" && h("span.tag", null, "Near miss")],
    h("div", null, h("p.note", null, `${place(sound)} · ${moment(sound.onset)} · ${duration(sound)}`), h("p", null, outcome)),
    body, sound.kind === "events" && verdict(sound, onLabelled));
  try {
    const evidence = await get(`${sound.kind}/${sound.id}/evidence`);
    if (!evidence.windows.length) return fill(body, h("p.empty", null, "Its packets are no longer stored."));
    const rows = evidence.classes.slice(0, CONTENDERS).map((each) =>
      h("li", null, classChip(each.label), meter(each),
        h("span.number", null, scoreText(each.score), h("span.note", null, ` of ${scoreText(each.threshold)}`))));
    fill(body, spectrogram(sound, evidence),
      h("h3", null, "Best classes, against their thresholds"), h("ul.contenders", null, rows));
  } catch (error) {
    fill(body, h("p.fault", { role: "alert" }, error.message));
  }
}

function verdict(sound, onLabelled) {
  const row = h("div.row.verdict"), fault = h("p.fault", { role: "alert" });
  const save = (truth) => send("PATCH", `events/${sound.id}`, { truth }).then(
    (event) => {
      sound.truth = event.truth;
      fill(fault);
      draw();
      onLabelled();
    },
    (error) => fill(fault, error.message));

  function draw() {
    const wrong = sound.truth != null && sound.truth !== sound.label;
    const toggle = (text, pressed, truth) =>
      h("button", { ariaPressed: pressed, "data-key": text, onclick: () => save(pressed ? null : truth) }, text);
    const others = [["", "None of the classes"], ...classOptions().filter(([label]) => label !== sound.label)];
    const other = select("What it really was", others, save, sound.truth);
    other.dataset.key = "truth";
    fill(row, h("span.grow", null, "Is this right?", h("span.note", null, "Marked events are kept.")),
      toggle("Right", sound.truth === sound.label, sound.label), toggle("Wrong", wrong, ""), wrong && other);
  }
  draw();
  return [row, fault];
}
