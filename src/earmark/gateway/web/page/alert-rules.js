// The card that lists the alert rules, and offers the presets.
import { CONDITIONS, openRuleEditor, period } from "./alert-rule-editor.js";
import { get } from "./api.js";
import { h, heading, update } from "./dom.js";
import { house, inUse, isInRoom } from "./house.js";
import { placeText } from "./places.js";
import { classText, plural } from "./words.js";

export async function rulesCard() {
  const list = h("div"), presets = await get("alert-rules/presets");
  const blank = { ...presets[0], name: "", label: house.labels[0], cooldown_seconds: 300, not_during_music: false };
  const isHeard = ({ label }) => label in CONDITIONS || house.labels.includes(label);

  async function refresh() {
    const rules = await get("alert-rules"), { classes } = house;
    const unused = presets.filter((preset) => isHeard(preset) && !rules.some(({ label }) => label === preset.label));
    const replaced = ({ label }) => rules.some((rule) => rule.label === label && rule.enabled && !rule.room && !rule.sensor_id);
    const plain = classes.filter((each) => each.safety || (each.alert && each.enabled && !replaced(each)));
    const offer = (preset) => h("button", { "data-key": `preset ${preset.label}`, onclick: () => openRuleEditor(preset, refresh) }, preset.name);
    // The rules are part of the key, so that no button keeps an outdated one.
    update(list, h("div.stack", { "data-rules": JSON.stringify(rules) },
      h("ul.entries", null, plain.sort((a, b) => b.safety - a.safety).map(classRow), rules.map((rule) => ruleRow(rule, classes, refresh))),
      !classes.some(({ safety }) => safety) && h("p.note", null, "The model in use has no classes for smoke and CO alarms."),
      unused.length > 0 && [h("p.note", null, "Start from a preset:"), h("div.row", null, unused.map(offer))]));
  }
  const add = h("button.primary", { "data-key": "add rule", onclick: () => openRuleEditor(blank, refresh) }, "Add rule");
  return { content: h("section.card", null, heading("Rules", add), list), refresh };
}

function classRow({ label, safety, enabled, alert, exceptions }) {
  const how = safety ? "at once, and again while it sounds; nothing holds it back" : "each time, with a cooldown";
  return h("li", null,
    h("div.grow", null, h("h3", null, classText(label)),
      enabled && alert ? h("p.note", null, `Whole home · ${how}`) : h("span.state.bad", null, "Switched off in Classes"),
      exceptions.length > 0 && h("p.note", null, `Its settings differ for ${plural(exceptions.length, "sensor")}.`)),
    h("a.button", { href: "#classes", ariaLabel: `Change ${classText(label)} among the class settings` }, "Change"));
}

// Says why a rule can raise no alert, if that is so.
function obstacleTo({ label, room, sensor_id }, classes) {
  if (sensor_id && !inUse().some(({ id }) => id === sensor_id)) return "Its sensor was revoked";
  if (room && !inUse().some((sensor) => isInRoom(sensor, room))) return "No sensor is in this room";
  if (label in CONDITIONS) return "";
  const settings = classes.find((each) => each.label === label);
  return !settings ? "No model in use has this class" : !settings.enabled && "This class is switched off in Classes";
}

function ruleRow(rule, classes, onChanged) {
  const obstacle = obstacleTo(rule, classes), edit = () => openRuleEditor(rule, onChanged);
  return h("li", null,
    h("div.grow", null, h("h3", null, rule.name, !rule.enabled && h("span.tag", null, "Off")), h("p.note", null, summary(rule)),
      obstacle && h("span.state.bad", null, obstacle)),
    h("button", { ariaLabel: `Edit ${rule.name}`, "data-key": `rule ${rule.id}`, onclick: edit }, "Edit"));
}

function summary(rule) {
  const what = { loud_sound: `over ${rule.level_db} dBFS`, low_battery: `under ${rule.battery_mv / 1000} V`, sensor_silent: "no packets" };
  return [
    placeText(rule),
    `${what[rule.label] ?? classText(rule.label).toLowerCase()}${rule.lasts_seconds ? ` for ${period(rule.lasts_seconds)}` : ""}`,
    rule.times > 1 && `${rule.times} times within ${period(rule.within_seconds)}`,
    rule.repeat_seconds && `repeats every ${period(rule.repeat_seconds)}`,
    rule.quiet_hours && `quiet from ${rule.quiet_hours.start.slice(0, 5)} to ${rule.quiet_hours.end.slice(0, 5)}`,
    rule.not_during_music && "not while music plays",
  ].filter(Boolean).join(" · ");
}
