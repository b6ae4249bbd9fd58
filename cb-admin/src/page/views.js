// Turns the API's answers into elements.

const STATES = { closed: "Closed", open: "Open", half_open: "Half-open" };
const MODES = { forced_open: "forced open", forced_closed: "forced closed" };
const REASONS = {
  consecutive_failures: "failures in a row",
  failure_rate: "failure rate",
  cooldown_elapsed: "cooldown over",
  probe_failed: "probe failed",
  probes_succeeded: "probes succeeded",
  mode_changed: "operator",
  fleet: "the fleet",
};
const ACTIONS = {
  force_open: ["Force open", "Every call is rejected, with no probes, until you choose Auto or Reset."],
  force_closed: ["Force closed", "Every call passes, however many fail, until you choose Auto or Reset."],
  auto: ["Auto", "A forced circuit closes, and its trip rules decide again."],
  reset: ["Reset", "The circuit closes now, forgets recent failures and is no longer forced. Totals stay."],
};
const CHART_STEPS = 60;

const exact = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent" }).format;
const clock = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" }).format;
const words = (name) => name.replaceAll("_", " ");
const reason = (name) => REASONS[name] ?? words(name);
const plural = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const pill = (state) => h(`span.pill.${state}`, {}, STATES[state]);
const empty = (text) => h("p.empty", {}, text);

function span(seconds) {
  const [s, m, hours] = [1, 60, 3600].map((unit) => Math.floor(seconds / unit));
  if (s < 60) return `${s}s`;
  if (m < 60) return `${m}m ${s % 60}s`;
  return hours < 24 ? `${hours}h ${m % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

function countsView(counts) {
  const tile = (kind, label, count) =>
    h(`div.tile.${count ? kind : "none"}`, {}, h("b", {}, exact(count)), h("span", {}, label));
  return [
    tile("open", "Open", counts.open),
    tile("half_open", "Half-open", counts.half_open),
    tile("closed", "Closed", counts.closed),
    tile("half_open", "Open keys", counts.open_keys),
    tile("forced", "Forced", counts.forced),
  ];
}

/** What happens next, and what happened last. */
function status(breaker) {
  const trip = breaker.last_trip && reason(breaker.last_trip);
  const unhealthy = () => `Tripped ${span(breaker.unhealthy_seconds)} ago: ${trip}`;
  const age = breaker.state_seconds == null ? "" : `${STATES[breaker.state]} for ${span(breaker.state_seconds)}`;
  if (breaker.mode === "forced_open") return ["Rejecting every call", age];
  if (breaker.state === "open") return [`Next probe in ${span(Math.ceil(breaker.next_probe_seconds))}`, unhealthy()];
  if (breaker.state === "half_open") return ["Waiting for a probe", unhealthy()];
  if (breaker.open_keys) return [`${exact(breaker.open_keys)} of ${plural(breaker.keys, "key")} open`, "Select to see which"];
  if (trip) return [age, `Last trip: ${trip}`];
  if (breaker.keys) return [`${plural(breaker.keys, "key")}, all closed`, ""];
  return [breaker.calls ? "Never tripped" : "No calls yet", ""];
}

function statusView(breaker) {
  const [next, last] = status(breaker);
  return h("span.status", {}, h("span", {}, next), h("small", {}, last));
}

function badges(breaker) {
  return [
    breaker.mode !== "auto" && h("span.badge.forced", {}, MODES[breaker.mode]),
    breaker.sharing === "in_sync" && h("span.badge", {}, "shared, in sync"),
    breaker.sharing === "cut_off" && h("span.badge.half_open", {}, "shared, cut off"),
    breaker.critical && h("span.badge", {}, "critical"),
    breaker.unprotected > 0 && h("span.badge.half_open", {}, "max_keys reached"),
  ];
}

function chartView(steps, stepSeconds) {
  const tallest = Math.max(1, ...steps.map(sum));
  const layer = (kind, index) => {
    const bars = steps.map((step, at) => {
      if (!step[index]) return "";
      const [below, height] = [sum(step.slice(0, index)), step[index]].map((calls) => (100 * calls) / tallest);
      return `M${CHART_STEPS - steps.length + at} ${(100 - below).toFixed(1)}v-${height.toFixed(1)}h1v${height.toFixed(1)}z`;
    });
    return h(`path.${kind}`, { d: bars.join("") });
  };
  const label = `Calls in the last ${span(CHART_STEPS * stepSeconds)}`;
  const box = { viewBox: `0 0 ${CHART_STEPS} 100`, preserveAspectRatio: "none", role: "img" };
  return h("svg.chart", box, h("title", {}, label), ["successes", "failures", "rejections"].map(layer));
}

function rateView(steps, stepSeconds) {
  const recent = steps.slice(-5);
  const rate = recent.length ? sum(recent.map(sum)) / (recent.length * stepSeconds) : 0;
  return h("span.rate", {}, h("span", {}, compact(rate)), h("small", {}, "calls/s"));
}

function breakerView(breaker, list, detail) {
  const step = list.traffic_step_seconds;
  const summary = h("button.row", { "data-select": breaker.name, "aria-expanded": Boolean(detail) },
    pill(breaker.state),
    h("span.title", {}, h("span.name", {}, breaker.name), badges(breaker)),
    statusView(breaker),
    chartView(breaker.traffic, step),
    rateView(breaker.traffic, step));
  const concern = breaker.state === "closed" && breaker.open_keys ? "half_open" : breaker.state;
  return h("article", { "data-id": breaker.name, "data-concern": concern }, summary, detail && detailView(detail, list.can_control));
}

function controlsView({ name, key, mode, keys }) {
  // A name's own mode says nothing of its keys', which it also steers.
  const inForce = !keys && { auto: "auto", forced_open: "force_open", forced_closed: "force_closed" }[mode];
  const target = { "data-name": name, "data-key": key, "data-keys": keys };
  return h("div.actions", {}, Object.entries(ACTIONS).map(([action, [label]]) =>
    h("button", { "data-action": action, ...target, disabled: action === inForce ? "" : null }, label)));
}

function sourceText(source, place) {
  if (source === "code") return place.split(/[\\/]/).at(-1);
  return place ? `${source}, ${place.replaceAll("`", "")}` : source;
}

function settingsView(settings) {
  return h("table.settings", {}, h("tbody", {}, settings.map(({ name, value, source, place }) =>
    h(`tr.${source}`, {},
      h("th", { scope: "row" }, name),
      h("td", {}, value),
      h("td.source", { title: place }, sourceText(source, place))))));
}

function totalsView(breaker) {
  const counts = ["calls", "successes", "failures", "rejected", "fallbacks", "timeouts", "slow", "retries", "ignored", "cancelled"];
  const facts = [
    ...counts.map((name) => [name, exact(breaker[name])]),
    ["failed in a row", exact(breaker.consecutive_failures)],
    breaker.failure_ratio != null && ["failure rate", percent(breaker.failure_ratio)],
    breaker.max_concurrent != null && ["in flight", exact(breaker.in_flight)],
    breaker.max_concurrent != null && ["queued", exact(breaker.queued)],
    breaker.unprotected > 0 && ["unprotected", exact(breaker.unprotected)],
  ];
  return h("dl", {}, facts.filter(Boolean).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

function keysView({ keys, matched_keys }, canControl) {
  const row = (keyed) => h("div.key", { "data-id": keyed.key },
    pill(keyed.state),
    h("span.title", {}, h("span.name", {}, keyed.key), badges(keyed)),
    statusView(keyed),
    canControl && controlsView(keyed));
  return h("section.keys", { "data-id": "keys" },
    h("h3", {}, "Keys"),
    h("input", { id: "key-filter", type: "search", placeholder: "Filter by key", "aria-label": "Filter by key" }),
    h("div", {}, keys.map(row)),
    keys.length < matched_keys && empty(`${exact(keys.length)} of ${exact(matched_keys)} keys, unhealthy ones first`),
    !keys.length && empty("No key matches."));
}

function detailView(detail, canControl) {
  const functions = detail.functions.map(({ path, place, options }) =>
    h("div.function", {}, h("code", {}, path), h("small", {}, place), settingsView(options)));
  return h("div.detail", {},
    canControl && controlsView(detail.breaker),
    totalsView(detail.breaker),
    detail.breaker.keys > 0 && keysView(detail, canControl),
    h("section", {}, h("h3", {}, "Settings"), settingsView(detail.settings)),
    h("section", {},
      h("h3", {}, "Functions"),
      functions.length ? functions : empty("No annotated function uses this breaker.")));
}

function transitionsView(transitions) {
  if (!transitions.length) return empty("None yet.");
  return h("ol", {}, transitions.map(({ name, key, to, reason: why, at }) =>
    h(`li.${to}`, {},
      h("span.name", {}, key == null ? name : `${name} / ${key}`),
      h("time", { datetime: at, title: at }, clock(new Date(at))),
      h("small", {}, h("b", {}, STATES[to]), ` · ${reason(why)}`))));
}

function moreView({ breakers, matched, counts }) {
  if (!matched) return empty(counts.total ? "No breaker matches." : "No breakers are registered.");
  return breakers.length < matched && h("p.empty", {},
    `${exact(breakers.length)} of ${exact(matched)}, unhealthy ones first `,
    h("button", { id: "show-more" }, "Show more"));
}
