// The editor of one alert rule. It shows what the rule, as typed, would have done last week.
import { send } from "./api.js";
import { checkbox, fill, h, latest, openDialog, select } from "./dom.js";
import { markUnsaved } from "./guards.js";
import { house } from "./house.js";
import { placeSelect } from "./places.js";
import { classText, moment, plural, ZONE } from "./words.js";

export const CONDITIONS = { loud_sound: "Any loud sound", sensor_silent: "A silent sensor", low_battery: "A low battery" };
const UNITS = [[3600, "h"], [60, "min"], [1, "s"]];
const SETTLE_MS = 300, LISTED = 5;

const unitOf = (seconds) => UNITS.find(([size]) => seconds >= size && seconds % size === 0) ?? UNITS.at(-1);
export const period = (seconds) => `${seconds / unitOf(seconds)[0]} ${unitOf(seconds)[1]}`;

export function openRuleEditor({ id, ...saved }, onChanged) {
  const rule = { ...saved }, fault = h("p.fault", { role: "alert" }), outcome = h("div.outcome", { role: "status" });
  const named = () => ({ ...rule, name: rule.name.trim() || classText(rule.label) });
  const rehearse = latest(
    () => send("POST", "alert-rules/preview", named()).then(previewText, (error) => h("p.fault", null, error.message)),
    (text) => fill(outcome, text),
  );
  let timer;

  const set = (field) => (value) => {
    rule[field] = value;
    markUnsaved(form, JSON.stringify(rule) !== JSON.stringify(saved));
    showWhatApplies();
    clearTimeout(timer);
    timer = setTimeout(rehearse, SETTLE_MS);
  };
  const number = (ariaLabel, value, onchange, limits) =>
    h("input", { type: "number", value, ariaLabel, step: "any", required: true, ...limits, oninput: ({ target }) => onchange(target.valueAsNumber || 0) });
  const field = (title, ...controls) => h("div.field", null, h("span", null, title), h("div.controls", null, controls));
  const numberField = (title, name, limits) => field(title, number(title, rule[name], set(name), limits));
  function periodField(title, name, onchange = set(name)) {
    const [size] = unitOf(rule[name]), changed = () => onchange((amount.valueAsNumber || 0) * unit.value);
    const amount = number(title, (rule[name] ?? 0) / size, changed, { min: 0 }), unit = select(`Unit of: ${title}`, UNITS, changed, size);
    return field(title, amount, unit);
  }

  function setLabel(label) {
    const isFault = label === "sensor_silent" || label === "low_battery";
    if (isFault) [rule.times, times.querySelector("input").value] = [1, 1];
    if (isFault || label === "music") rule.not_during_music = music.firstChild.checked = false;
    set("label")(label);
  }

  const classes = house.classes.filter(({ safety }) => !safety).map(({ label }) => [label, classText(label)]);
  const labels = new Map([...classes, ...Object.entries(CONDITIONS)]);
  if (!labels.has(rule.label)) labels.set(rule.label, classText(rule.label));
  const hours = ["start", "end"].map((end, at) => h("input", {
    type: "time", required: true, ariaLabel: `Quiet hours ${end}`, value: saved.quiet_hours?.[end].slice(0, 5) ?? ["22:00", "07:00"][at],
    oninput: () => setQuiet(true),
  }));
  const zone = saved.quiet_hours?.zone ?? ZONE;
  const setQuiet = (on) => set("quiet_hours")(on ? { start: hours[0].value, end: hours[1].value, zone } : null);
  const quiet = field(`From and until, in ${zone}`, hours);
  const level = numberField("Level of at least (dBFS; 0 is the loudest)", "level_db", { min: -100, max: 0 });
  const battery = numberField("Voltage below (mV)", "battery_mv", { min: 1, step: 1 });
  const score = numberField("Score of at least (0 for any event)", "min_score", { min: 0, max: 1 });
  const gap = periodField("Ends after a pause of", "gap_seconds");
  const times = numberField("Number of times", "times", { min: 1, step: 1 }), within = periodField("Within", "within_seconds");
  const music = checkbox("Not while music plays", rule.not_during_music, set("not_during_music"));

  function showWhatApplies() {
    const isClass = !(rule.label in CONDITIONS), isSound = isClass || rule.label === "loud_sound";
    const parts = [
      [level, rule.label === "loud_sound"], [battery, rule.label === "low_battery"], [score, isClass], [gap, isSound],
      [times, isSound], [within, rule.times > 1], [music, isSound && rule.label !== "music"], [quiet, rule.quiet_hours],
    ];
    for (const [part, applies] of parts) {
      part.hidden = !applies;
      for (const input of part.querySelectorAll("input")) input.disabled = !applies;
    }
  }

  const finish = (...request) => send(...request).then(() => onChanged(dialog.close()), (error) => fill(fault, error.message));
  const remove = () => confirm(`Delete the rule ${saved.name}?`) && finish("DELETE", `alert-rules/${id}`);
  function onsubmit(event) {
    event.preventDefault();
    finish(id ? "PUT" : "POST", id ? `alert-rules/${id}` : "alert-rules", named());
  }
  const form = h("form.stack", { onsubmit },
    h("div.fields", null,
      field("Name", h("input", { value: rule.name, ariaLabel: "Name", maxLength: 200, oninput: ({ target }) => set("name")(target.value) })),
      field("Alert on", select("Alert on", [...labels], setLabel, rule.label)),
      field("Where", placeSelect("Where", rule, ({ room, sensor_id }) => set("room")(room, (rule.sensor_id = sensor_id)))),
      level, battery, score, periodField("Lasts at least", "lasts_seconds"), gap, times, within,
      periodField("Cooldown after an alert", "cooldown_seconds"),
      periodField("Repeat until it ends, every (0 for never)", "repeat_seconds", (seconds) => set("repeat_seconds")(seconds || null))),
    h("div.row", null,
      checkbox("Rule is on", rule.enabled, set("enabled")), checkbox("Critical", rule.critical, set("critical")), music,
      checkbox("Quiet hours", Boolean(rule.quiet_hours), setQuiet)),
    quiet, outcome, fault,
    h("div.row", null, h("button.primary.grow", null, "Save"), id && h("button.danger", { type: "button", onclick: remove }, "Delete")));
  const dialog = openDialog(id ? saved.name : "New rule", form);
  showWhatApplies();
  rehearse();
}

function previewText({ count, repeats, latest }) {
  if (!count) return h("p", null, "In the last 7 days, this rule would have raised no alert.");
  const line = ({ time, sensor, seconds }) =>
    h("li.note", null, `${moment(time)} · ${sensor} · lasted ${seconds < 100 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`}`);
  return [
    h("p", null, `In the last 7 days, this rule would have raised ${plural(count, "alert")}${repeats ? `, with ${plural(repeats, "repeat")}` : ""}.`),
    h("ul", null, latest.slice(0, LISTED).map(line)),
  ];
}
