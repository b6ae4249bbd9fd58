// What an open row shows.

const TOTALS = {
  calls: "calls", successes: "succeeded", failures: "failed", timeouts: "timed out", slow: "slow", ignored: "ignored",
  cancelled: "cancelled", fallbacks: "fallbacks", retries: "retries", retries_denied: "retries denied", hedges: "hedges",
};

function controlsView({ name, key, mode, keys }) {
  // A name's own mode says nothing of its keys', which it also steers.
  const inForce = !keys && { auto: "auto", forced_open: "force_open", forced_closed: "force_closed" }[mode];
  const target = { "data-do": "ask", "data-name": name, "data-key": key };
  // A button that became `disabled` would lose the focus.
  return h("div.actions", {}, Object.entries(ACTIONS).map(([action, { label }]) =>
    h("button", { ...target, "data-action": action, "aria-disabled": action === inForce }, label)));
}

function storyView(breaker) {
  return h("div.story", {},
    findings(breaker).map(({ tone, headline, facts }) => h(`p.${tone}`, {}, h("b", {}, `${headline}. `), facts)),
    breaker.tripped_at && h("p", {}, `Not closed since ${date(breaker.tripped_at)}.`));
}

function factsView(heading, facts) {
  return h("section", {}, h("h3", {}, heading), h("dl", {}, facts.map(([name, value, format = exact]) =>
    h("div", {}, h("dt.line", {}, name), h("dd.line", {}, value == null ? "–" : format(value))))));
}

function figuresView(breaker) {
  const { rejected_by: by } = breaker;
  // A name that is only called by key has nothing to say here: each key's row does.
  const hasOwnCalls = !breaker.keys || breaker.usual_latency_seconds != null || breaker.consecutive_failures > 0;
  return [
    hasOwnCalls && factsView("Now", [
      [breaker.shadow ? "would admit" : "admitted", breaker.admitted_ratio, percent],
      ["usual latency", breaker.usual_latency_seconds, latency],
      ["usual failures", breaker.usual_failure_ratio, percent],
      // After a trip the window only empties. The trip's evidence says what it held.
      ["failure rate", breaker.state === "closed" ? breaker.failure_ratio : null, percent],
      ["failed in a row", breaker.consecutive_failures],
    ]),
    breaker.max_concurrent != null && factsView("Bulkhead", [["in flight", breaker.in_flight], ["queued", breaker.queued]]),
    factsView("Rejected, in all", [
      ["by the circuit", by.circuit], ["by the bulkhead", by.bulkhead], ["by the rate limit", by.rate_limit],
      ["would reject", breaker.would_reject],
    ]),
    factsView("Totals", Object.entries(TOTALS).map(([field, name]) => [name, breaker[field], compact])),
  ];
}

function settingsView(settings) {
  const sourceText = (source, place) =>
    source === "code" ? place.split(/[\\/]/).at(-1) : joined(", ", source, place?.replaceAll("`", ""));
  return h("table.settings", {}, h("tbody", {}, settings.map(({ name, value, source, place }) =>
    h(`tr.${source}`, {},
      h("th", { scope: "row" }, name),
      h("td", {}, value),
      h("td.source", { title: place }, sourceText(source, place))))));
}

function keysView({ keys, matched_keys, overtaker }, canControl) {
  const row = (keyed) => h("div.key", { "data-id": keyed.key },
    summaryView(keyed, joined(", ", `${compact(keyed.failures)} of ${compact(keyed.calls)} failed`, learned(keyed))),
    canControl && controlsView(keyed));
  return h("section.keys", { "data-id": "keys" },
    h("div.toolbar", {},
      h("input", { id: "key-filter", type: "search", placeholder: "Filter by key", "aria-label": "Filter by key" }),
      h("div.order", {}, orderView(overtaker, "sortKeys", h("small", {}, plural(matched_keys, "key"))))),
    h("div", {}, keys.map(row)),
    keys.length ? moreView(keys.length, matched_keys, "moreKeys") : empty("No key matches."));
}

function setupView({ settings, key_overrides, functions }) {
  const group = (title, note, options) => h("div.group", {}, h("code", {}, title), h("small", {}, note), settingsView(options));
  const isNotable = ({ source, value }) => source !== "default" || value === "auto";
  const defaults = settings.filter((setting) => !isNotable(setting)).map(({ name, value }) => `${name}\u00a0${value}`);
  return h("div.setup", { "data-id": "setup" },
    h("section", {},
      h("h3", {}, "Settings"),
      settingsView(settings.filter(isNotable)),
      h("small.defaults", {}, `By default: ${defaults.join(", ")}.`)),
    h("section", {},
      h("h3", {}, "Functions"),
      functions.map(({ path, place, options }) => group(path, place, options)),
      !functions.length && empty("No annotated function uses this breaker."),
      key_overrides.length > 0 && h("h3", {}, "Overrides for single keys"),
      key_overrides.map(({ key, settings }) => group(key, "", settings))));
}

function detailView(detail, canControl) {
  const readOnly = "No controls: this service was started without an admin token (Admin::token).";
  return h("div.detail", {},
    canControl ? controlsView(detail.breaker) : h("small", {}, readOnly),
    storyView(detail.breaker),
    detail.breaker.keys > 0 && keysView(detail, canControl),
    h("div.figures", { "data-id": "figures" }, figuresView(detail.breaker)),
    setupView(detail));
}
