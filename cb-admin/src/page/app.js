// Polls the API, and answers the user.

const PAGE_SIZE = 50;
const KEYS_SHOWN = 20;
const POLL_MS = 1000;
const TIMEOUT_MS = 10000;

const $ = (id) => document.getElementById(id);
// The router may be nested anywhere, and reached with or without a closing slash.
const base = location.origin + location.pathname.replace(/\/+$/, "");
const view = { limit: PAGE_SIZE, selected: null, keyFilter: "" };
let latest = 0;
let timer;
let updatedAt;
let command;

async function request(path, query, options) {
  const url = `${base}/api/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.error ?? `HTTP ${response.status}`);
}

async function load({ limit, selected, keyFilter }) {
  const list = await request("breakers", { filter: $("filter").value, limit, traffic: true });
  const isShown = list.breakers.some(({ name }) => name === selected);
  const [detail, transitions] = await Promise.all([
    isShown ? request("breaker", { name: selected, filter: keyFilter, limit: KEYS_SHOWN }) : null,
    request("transitions", { limit: 12, ...(isShown && { name: selected }) }),
  ]);
  return { list, detail, transitions };
}

function render({ list, detail, transitions }) {
  const detailOf = ({ name }) => (detail?.breaker.name === name ? detail : null);
  patch($("counts"), countsView(list.counts));
  patch($("breakers"), list.breakers.map((breaker) => breakerView(breaker, list, detailOf(breaker))));
  patch($("more"), moreView(list));
  patch($("transitions"), [detail && h("p.name", {}, `of ${detail.breaker.name}`), transitionsView(transitions)]);
  patch($("link"), list.can_control ? "Live" : "Live, read-only");
  if ($("key-filter") && $("key-filter").value !== view.keyFilter) $("key-filter").value = view.keyFilter;
  const unhealthy = list.counts.open + list.counts.half_open;
  document.title = `${unhealthy ? `(${unhealthy}) ` : ""}Circuit breakers`;
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  const answer = await load(view).catch((error) => ({ error }));
  // A later refresh, with what the user has typed since, has taken over.
  if (turn !== latest) return;
  if (!document.hidden) timer = setTimeout(refresh, POLL_MS);
  document.body.classList.toggle("stale", Boolean(answer.error));
  if (answer.error) {
    patch($("link"), `No data${updatedAt ? ` since ${clock(updatedAt)}` : ""}: ${answer.error.message}`);
  } else {
    updatedAt = new Date();
    render(answer);
  }
}

function ask({ action, name, key, keys }) {
  command = { action, name, key };
  const [label, effect] = ACTIONS[action];
  patch($("question"), `${label}: ${key == null ? name : `${name} / ${key}`}`);
  patch($("effect"), [effect, keys > 0 && " This covers all of its keys."]);
  patch($("proceed"), label);
  patch($("refusal"), []);
  $("confirm").showModal();
}

// The token stays in its field and is stored nowhere, so a reload forgets it.
$("confirm").addEventListener("submit", async (event) => {
  event.preventDefault();
  const headers = { Authorization: `Bearer ${$("token").value.trim()}`, "Content-Type": "application/json" };
  try {
    await request("control", {}, { method: "POST", headers, body: JSON.stringify(command) });
    $("confirm").close();
  } catch (error) {
    patch($("refusal"), `Failed: ${error.message}`);
  }
  refresh();
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  if (button.id === "cancel") return $("confirm").close();
  if (button.dataset.action) return ask(button.dataset);
  if (button.id === "show-more") view.limit += 4 * PAGE_SIZE;
  if (button.dataset.select) {
    view.selected = view.selected === button.dataset.select ? null : button.dataset.select;
    view.keyFilter = "";
  }
  refresh();
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "filter") view.limit = PAGE_SIZE;
  else if (target.id === "key-filter") view.keyFilter = target.value;
  else return;
  refresh();
});

document.addEventListener("visibilitychange", refresh);
refresh();
