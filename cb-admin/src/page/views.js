// The summary, the list of breakers and the outages.

const ENDINGS = { reset: "until a reset", mode_changed: "until a change of mode", evicted: "or more, then evicted" };

const empty = (text) => h("p.empty", {}, text);
/** Lets a long name wrap after its punctuation, and not in mid-word. */
const breakable = (name) => name.split(/(?<=[./:_@])/).flatMap((part) => [part, h("wbr", {})]);

function countsView(counts) {
  const tile = (tone, label, count) =>
    h(`div.tile.${count ? tone : "grey"}`, {}, h("b", {}, exact(count)), h("span", {}, label));
  return [
    tile("red", "Open", counts.open),
    tile("amber", "Half-open", counts.half_open),
    tile("green", "Closed", counts.closed),
    tile("amber", "Open keys", counts.open_keys),
    tile("blue", "Would reject", counts.shadow),
    tile("violet", "Forced", counts.forced + counts.forced_keys),
  ];
}

function badges(breaker) {
  const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);
  return [
    breaker.critical && badge("grey", "critical"),
    breaker.shadow && badge("blue", "shadow"),
    breaker.mode !== "auto" && badge("violet", MODES[breaker.mode]),
    breaker.mode === "auto" && forcedKeys(breaker) > 0 && badge("violet", `${plural(forcedKeys(breaker), "key")} forced`),
    breaker.sharing === "in_sync" && badge("grey", "shared"),
    breaker.sharing === "cut_off" && badge("amber", "shared, cut off"),
  ];
}

/** The cells that a name and a key have in common. Their height does not depend on the news. */
function summaryView(breaker, note) {
  const [{ tone, label, headline, facts }] = findings(breaker);
  return [
    h(`span.pill.${tone}`, {}, label),
    h("span.title", {}, h("span.name", {}, breakable(breaker.key ?? breaker.name)), h("small.line", { title: note }, badges(breaker), note)),
    h(`span.status.${tone}`, { title: joined("\n", headline, facts) }, h("span.line", {}, headline), h("small.line", {}, facts)),
  ];
}

function breakerView(breaker, list, detail) {
  const note = breaker.matched_keys ? `the filter finds ${plural(breaker.matched_keys, "key")}` : learned(breaker);
  const target = { "data-do": "toggle", "data-name": breaker.name, "data-by-key": breaker.matched_keys ? "" : null };
  return h("article", { "data-id": breaker.name },
    h(`button.row.${findings(breaker)[0].tone}`, { ...target, "aria-expanded": Boolean(detail) },
      summaryView(breaker, note),
      chartView(breaker, list.traffic_step_seconds)),
    detail);
}

/** Names the worst row that a held order keeps from its place, and offers to sort. */
function orderView(overtaker, action, otherwise) {
  if (!overtaker) return otherwise;
  const [{ tone, label }] = findings(overtaker);
  return [
    h(`span.line.${tone}`, {}, h("b", {}, `${label}: `), overtaker.key ?? overtaker.name),
    h("button", { "data-do": action }, "Sort again"),
  ];
}

function moreView(shown, matched, action) {
  return shown < matched && h("p.empty", {},
    `${exact(shown)} of ${exact(matched)}, the worst first `,
    h("button", { "data-do": action }, "Show more"));
}

function outageView(outage) {
  const { id, name, key, started_at, seconds, ended_by, failed_probes, relapses, shadow, throttled } = outage;
  const length = ended_by ? joined(" ", `Lasted ${span(seconds)}`, ENDINGS[ended_by]) : `${span(seconds)} so far`;
  const setbacks = joined(", ", failed_probes && plural(failed_probes, "failed probe"), relapses && plural(relapses, "relapse"));
  return h(`li.${ended_by ? "green" : shadow ? "blue" : throttled ? "amber" : "red"}`, { "data-id": id },
    h("a.name", { href: address({ open: name, keys: key ?? "" }) }, fullName(outage)),
    h("time.line", { datetime: started_at, title: started_at }, date(started_at)),
    h("small", {}, joined(": ", shadow && "In shadow", cause(outage.reason, outage.evidence))),
    h("b.line", {}, joined(", ", length, throttled && "throttled")),
    h("small.line", {}, setbacks));
}

function outagesView(outages, name) {
  return [
    h("small.line", {}, name == null ? "of all breakers" : `of ${name}`),
    outages.length ? h("ol", {}, outages.map(outageView)) : empty("None so far."),
  ];
}

const noticeView = (id, tone, title, text, button) =>
  h(`div.notice.${tone}`, { "data-id": id }, h("p", {}, h("b", {}, title), " ", text), button);
