// Polls the API, and answers the user.

const PAGE = { limit: 50, keyLimit: 20, outages: 10 };
const POLL_MS = 1000;
/** An answer that takes longer than this makes the page say that it is out of date. */
const PATIENCE_MS = 2000;

const orders = {
  breakers: new Order(({ name }) => name),
  keys: new Order(({ key }) => key),
  outages: new Order(({ id }) => id),
};
const release = (...lists) => lists.forEach((list) => orders[list].release());

/** What the user chose to see. It lives in the address, so that it can be reloaded and sent. */
let view;
/** The answers that the page shows. */
let shown;
/** Run once, when the answers to the user's last choice are in. */
let onArrival = [];
/** The refusal of overrides that the user has dismissed. */
let acknowledged;
let latest = 0;
let timer;
let watchdog;

function address({ filter, open, keys, limit = PAGE.limit, keyLimit = PAGE.keyLimit }) {
  const parts = { filter, open, keys, limit: limit !== PAGE.limit && limit, keyLimit: keyLimit !== PAGE.keyLimit && keyLimit };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

function followAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const count = (name) => Math.max(PAGE[name], Math.min(100000, parseInt(parts.get(name)) || 0));
  const text = (name) => parts.get(name) ?? "";
  $("filter").value = text("filter");
  choose(
    { filter: text("filter"), open: parts.get("open"), keys: text("keys"), limit: count("limit"), keyLimit: count("keyLimit") },
    () => {
      release("breakers", "keys", "outages");
      requestAnimationFrame(() => document.querySelector(".row[aria-expanded=true]")?.scrollIntoView({ block: "center" }));
    });
}

function choose(choice, arrived) {
  view = { ...view, ...choice };
  history.replaceState(null, "", address(view));
  if (arrived) onArrival.push(arrived);
  refresh();
}

async function loadList({ filter, limit, open }) {
  const query = { filter, traffic: true };
  const list = await request("breakers", { ...query, limit });
  const isRanked = open == null || list.breakers.some(({ name }) => name === open);
  const missing = new Set([...orders.breakers.missingFrom(list.breakers), ...(isRanked ? [] : [open])]);
  return { ...list, others: await requestEach("breakers", query, "name", [...missing], "breakers") };
}

async function loadDetail({ open: name, keys: filter, keyLimit: limit }) {
  try {
    const detail = await request("breaker", { name, filter, limit });
    const missing = shown?.detail?.breaker.name === name ? orders.keys.missingFrom(detail.keys) : [];
    return { ...detail, others: await requestEach("breaker", { name }, "key", missing, "keys") };
  } catch (error) {
    // An address from elsewhere may name a breaker that this service does not have.
    if (error.status !== 404) throw error;
  }
}

async function load() {
  const [list, detail, outages] = await Promise.all([
    loadList(view),
    view.open == null ? undefined : loadDetail(view),
    request("outages", { limit: PAGE.outages, ...(view.open != null && { name: view.open }) }),
    settleCommands(),
  ]);
  return { list, detail, outages, at: new Date() };
}

function renderList({ list, detail }) {
  const open = detail?.breaker.name;
  const unranked = list.others.filter(({ name }) => name === open);
  const ranked = [...unranked, ...list.breakers];
  const isHeld = Boolean(detail) || isInUse($("breakers")) || $("more").matches(":hover");
  const rows = orders.breakers.arrange(ranked, list.others, isHeld);
  const details = detail && detailView({
    ...detail,
    keys: orders.keys.arrange(detail.keys, detail.others, isHeld),
    overtaker: orders.keys.overtaker(detail.keys),
  }, list.can_control);
  patch($("breakers"), rows.map((row) => breakerView(row, list, row.name === open && details)));
  patch($("order"), orderView(orders.breakers.overtaker(list.breakers), "sort", legendView(list)));
  const none = list.counts.total ? "No breaker or key matches." : "No breakers are registered.";
  patch($("more"), rows.length ? moreView(rows.length, list.matched, "more") : empty(none));
  if ($("key-filter") && $("key-filter").value !== view.keys) $("key-filter").value = view.keys;
}

/** `trouble` says why there are no newer answers. */
function renderWarnings(trouble) {
  const refusal = shown?.list.overrides_refused;
  document.body.classList.toggle("stale", Boolean(trouble));
  patch($("link"), trouble ? "Not live" : shown.list.can_control ? "Live" : "Live, read-only: no admin token is set");
  patch($("warnings"), [
    trouble && noticeView("stale", "red", trouble, joined(" ", shown && `This is how things stood at ${clock(shown.at)}.`, "Still trying.")),
    refusal && refusal.error !== acknowledged && noticeView("overrides", "amber", "An edit to the overrides was refused:",
      `${refusal.error}. That was at ${date(refusal.at)}, and the earlier settings still hold.`,
      h("button", { "data-do": "acknowledge" }, "Dismiss")),
  ]);
}

function render() {
  const { list: { counts }, outages } = shown;
  patch($("counts"), countsView(counts));
  keepingPlace(() => renderList(shown));
  const isReading = $("outages").matches(":hover, :focus-within");
  patch($("outages"), outagesView(orders.outages.arrange(outages, [], isReading), view.open));
  renderWarnings();
  const unhealthy = counts.open + counts.half_open;
  document.title = `${unhealthy ? `(${unhealthy}) ` : ""}Circuit breakers`;
}

async function refresh() {
  clearTimeout(timer);
  watchdog ??= setTimeout(renderWarnings, PATIENCE_MS, "The service is not answering.");
  const turn = ++latest;
  const answers = await load().catch((error) => ({ error }));
  // A later refresh, with what the user has chosen since, has taken over.
  if (turn !== latest) return;
  if (!document.hidden) timer = setTimeout(refresh, POLL_MS);
  clearTimeout(watchdog);
  if (answers.error) return renderWarnings(answers.error.message);
  watchdog = undefined;
  shown = answers;
  onArrival.splice(0).forEach((arrived) => arrived());
  render();
}

/** What each `data-do` button does. */
const BUTTONS = {
  toggle({ name, byKey }) {
    const open = view.open === name ? null : name;
    const keys = open != null && byKey != null ? view.filter : "";
    choose({ open, keys, keyLimit: PAGE.keyLimit }, () => release("keys", "outages"));
  },
  sort: () => choose({}, () => {
    release("breakers");
    scrollTo(0, 0);
  }),
  sortKeys: () => choose({}, () => release("keys")),
  more: () => choose({ limit: view.limit + 4 * PAGE.limit }),
  moreKeys: () => choose({ keyLimit: view.keyLimit + 5 * PAGE.keyLimit }),
  ask: (command) => ask(command, shown.detail.breaker),
  acknowledge() {
    acknowledged = shown.list.overrides_refused?.error;
    refresh();
  },
  dismiss: ({ command }) => dismiss(command),
};

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-do]:not([aria-disabled=true])");
  if (button) BUTTONS[button.dataset.do](button.dataset);
});

document.addEventListener("input", ({ target: { id, value } }) => {
  if (id === "key-filter") choose({ keys: value, keyLimit: PAGE.keyLimit }, () => release("keys"));
  if (id === "filter") choose({ filter: value, limit: PAGE.limit, open: null, keys: "" }, () => release("breakers", "outages"));
});

$("cancel").addEventListener("click", () => $("confirm").close());
$("confirm").addEventListener("submit", (event) => {
  event.preventDefault();
  send(prompted).then(refresh);
});

document.addEventListener("visibilitychange", refresh);
addEventListener("hashchange", followAddress);
followAddress();
