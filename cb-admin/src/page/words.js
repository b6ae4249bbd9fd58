// What is wrong with a breaker, since when, and what it is doing about it.

const STATES = { closed: "Closed", open: "Open", half_open: "Half-open" };
const MODES = { forced_open: "forced open", forced_closed: "forced closed" };
const REASONS = {
  consecutive_failures: "failures in a row",
  mode_changed: "forced open",
  fleet: "opened by the fleet",
};

const cause = (reason, evidence) => evidence ?? REASONS[reason] ?? reason.replaceAll("_", " ");
const lastTrip = (breaker) => cause(breaker.last_trip, breaker.trip_evidence);
const tripped = (breaker) => `Tripped ${span(breaker.unhealthy_seconds)} ago: ${lastTrip(breaker)}`;
const ofKeys = (count, { keys }) => `${exact(count)} of ${plural(keys, "key")}`;
const forcedKeys = ({ key_counts }) => key_counts.forced_open + key_counts.forced_closed;
const lately = (count, { recent }) => `${plural(count, "call")} in the last ${span(recent.seconds)}`;
const worstKey = ({ worst_key }) => (worst_key == null ? "" : `Worst: ${worst_key}`);

function probing(breaker) {
  if (breaker.state === "half_open") return breaker.idle_seconds < 2 ? "Rejecting calls while it probes" : "Waiting for a call to probe with";
  return `Rejecting calls. Next probe in ${span(Math.ceil(breaker.next_probe_seconds))}`;
}

/** A name's mode is also that of its new keys, but each key can be handed back. */
function forced(breaker, effect) {
  const still = breaker.key_counts[breaker.mode];
  const by = breaker.mode_overridden ? "the overrides" : "an operator";
  if (still < breaker.keys) return [`${ofKeys(still, breaker)} still ${MODES[breaker.mode]}`, `New keys start forced, by ${by}`];
  const since = breaker.unhealthy_seconds != null && `${span(breaker.unhealthy_seconds)} ago`;
  return [effect, joined(" ", `Forced by ${by}`, since)];
}

function bulkhead(breaker) {
  const places = `${exact(breaker.in_flight)} in flight, ${exact(breaker.queued)} queued`;
  const rejected = breaker.recent?.bulkhead;
  return rejected
    ? ["The bulkhead is rejecting calls", `${lately(rejected, breaker)}. ${places}`]
    : ["The bulkhead is full", places];
}

function failures(breaker) {
  if (breaker.consecutive_failures >= 3) return `The last ${exact(breaker.consecutive_failures)} calls failed`;
  return `Failed: ${lately(breaker.recent.failures, breaker)}`;
}

function shadow(breaker) {
  const count = breaker.recent?.would_reject;
  const open = breaker.key_counts.shadow;
  return [
    count ? `Would have rejected ${lately(count, breaker)}` : "Would reject calls",
    joined(". ", "Every call still runs", open && `${ofKeys(open, breaker)} tripped`, breaker.state !== "closed" && tripped(breaker)),
  ];
}

/** For each of the API's concerns: a tone, a label, a headline and the facts behind it. */
const CONCERNS = {
  outage: (b) => ["red", STATES[b.state], probing(b), tripped(b)],
  forced_open: (b) => ["violet", "Forced open", ...forced(b, "Rejecting every call")],
  throttled: (b) => ["amber", "Throttled", `Admitting ${percent(b.admitted_ratio)} of calls`, tripped(b)],
  open_keys: (b) => ["amber", "Keys open", `${ofKeys(b.key_counts.outage + b.key_counts.throttled, b)} rejecting calls`, worstKey(b)],
  bulkhead: (b) => ["amber", "At its limit", ...bulkhead(b)],
  rate_limit: (b) => ["amber", "At its limit", "The rate limit is rejecting calls", lately(b.recent.rate_limit, b)],
  ramping: (b) => ["amber", "Ramping up", `Admitting ${percent(b.admitted_ratio)} of calls`, `Closed ${span(b.state_seconds)} ago`],
  failing: (b) => ["amber", "Failing", failures(b), b.mode === "auto" ? "Still admitting every call" : "Forced closed, so it will not trip"],
  failing_keys: (b) => ["amber", "Keys failing", `${ofKeys(b.key_counts.failing, b)} failing`, worstKey(b)],
  cut_off: () => ["amber", "Cut off", "Deciding alone", "It cannot reach its fleet"],
  unprotected: (b) => ["amber", "Keys full", "New keys pass unprotected", `${lately(b.recent.unprotected, b)}: raise max_keys`],
  shadow: (b) => ["blue", "Would reject", ...shadow(b)],
  forced_closed: (b) => ["violet", "Forced closed", ...forced(b, "Admitting every call")],
  forced_keys: (b) => ["violet", "Keys forced", `${ofKeys(forcedKeys(b), b)} forced`, worstKey(b)],
  idle: (b) => ["grey", STATES[b.state], `No call to probe with for ${span(b.idle_seconds)}`, tripped(b)],
  recovered: (b) => ["green", "Closed", `Closed again ${span(b.state_seconds)} ago`, `Had tripped: ${lastTrip(b)}`],
};

function calm(breaker) {
  const { keys, key_counts: { idle } } = breaker;
  if (idle) return [`${ofKeys(keys - idle, breaker)} closed`, `${exact(idle)} tripped, and no longer called`];
  if (keys) return [`${plural(keys, "key")}, all closed`, ""];
  if (breaker.last_trip) return [`Closed for ${span(breaker.state_seconds)}`, `Last trip: ${lastTrip(breaker)}`];
  return [breaker.calls ? "Never tripped" : "No calls yet", ""];
}

/** All that there is to say of a breaker, the worst first. */
function findings(breaker) {
  if (breaker.gone) return [{ tone: "grey", label: "Gone", headline: "The service no longer has it", facts: "" }];
  const found = breaker.concerns.map((concern) => CONCERNS[concern](breaker));
  if (!found.length) found.push(["green", "Closed", ...calm(breaker)]);
  return found.map(([tone, label, headline, facts]) => ({ tone, label, headline, facts }));
}

function learned({ usual_latency_seconds: time, usual_failure_ratio: failing }) {
  const usual = joined(", ", time != null && latency(time), failing != null && `${percent(failing)} fail`);
  return usual && `usually ${usual}`;
}
