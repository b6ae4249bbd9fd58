// Asks before a command, sends it, and reports what became of it.

const ACTIONS = {
  force_open: { label: "Force open", effect: "Every call is rejected, with no probes, until you choose Auto or Reset." },
  force_closed: { label: "Force closed", effect: "Every call passes, however many fail, until you choose Auto or Reset." },
  auto: { label: "Auto", effect: "A forced circuit closes, and its trip rules decide again." },
  reset: { label: "Reset", effect: "The circuit closes now, forgets recent failures and is no longer forced. Totals stay." },
};
/** The second half of a double tap comes sooner than this. */
const ARMING_MS = 500;
const SUCCESS_SHOWN_MS = 15000;

/** The commands that have been sent and not dismissed. */
const sent = new Set();
/** The command in the prompt. */
let prompted;
/** The token that the service last accepted. It is stored nowhere, so a reload forgets it. */
let token;

function caution({ action, key }, breaker) {
  if (action !== "force_open" || !breaker.critical || breaker.shadow) return "";
  const when = key == null ? "" : " once all of its keys are open";
  return `This breaker is critical: /health will fail${when}, and a load balancer may take the service out.`;
}

/** Opens the prompt. `breaker` is the row of the command's name. */
function ask({ action, name, key }, breaker) {
  const command = { id: crypto.getRandomValues(new Uint32Array(3)).join("-"), action, name, key, stage: "arming" };
  const { label, effect } = ACTIONS[action];
  prompted = command;
  patch($("question"), `${label}: ${fullName(command)}`);
  patch($("effect"), joined(" ", effect,
    key == null && breaker.keys > 0 && `This covers all of its keys, now ${exact(breaker.keys)}.`,
    breaker.sharing !== "local" && "It reaches every process that shares this breaker."));
  patch($("caution"), caution(command, breaker));
  $("token").value = token ?? "";
  $("token-field").hidden = Boolean(token);
  renderCommands();
  $("confirm").showModal();
  if (!token) $("token").focus();
  setTimeout(() => advance(command, "asking"), ARMING_MS);
}

function advance(command, stage, message = "") {
  Object.assign(command, { stage, message });
  if (stage === "done") {
    if (prompted === command) $("confirm").close();
    setTimeout(() => dismiss(command.id), SUCCESS_SHOWN_MS);
  }
  renderCommands();
}

function dismiss(id) {
  for (const command of sent) if (command.id === id) sent.delete(command);
  renderCommands();
}

function resultText({ mode, mode_overridden }) {
  if (mode_overridden) return `Applied, but the overrides keep it ${MODES[mode]}.`;
  return `Applied. It is now ${MODES[mode] ?? "in auto mode"}.`;
}

async function send(command) {
  const { id, action, name, key } = command;
  const attempt = $("token").value.trim();
  const headers = { Authorization: `Bearer ${attempt}`, "Content-Type": "application/json" };
  sent.add(command);
  advance(command, "pending", "Sent, and waiting for the answer. It can no longer be cancelled.");
  try {
    const breaker = await request("control", {}, { method: "POST", headers, body: JSON.stringify({ id, action, name, key }) });
    token = attempt;
    advance(command, "done", resultText(breaker));
  } catch (error) {
    if (error instanceof Refusal) refused(command, error);
    else advance(command, "unknown", "No answer came, so it may or may not be applied. Checking with the service.");
  }
}

function refused(command, { status, message }) {
  // A fleet that was slow to confirm may have stored the command all the same.
  const text = status === 503 ? `Uncertain: ${message}. The row shows what is in force here.` : `Not applied: ${message}.`;
  if (status === 401) token = undefined;
  advance(command, "refused", text);
  if (status === 401 && prompted === command) {
    $("token").value = "";
    $("token-field").hidden = false;
    $("token").focus();
  }
}

/** Finds out what became of the commands whose answers were lost. */
async function settleCommands() {
  const lost = [...sent].filter(({ stage }) => stage === "unknown");
  await Promise.all(lost.map(async (command) => {
    const { status, error, breaker } = await request("command", { id: command.id });
    if (breaker) advance(command, "done", resultText(breaker));
    else if (error) refused(command, { status, message: error });
    else advance(command, "unknown", "No answer came, and so far the service has no record of it.");
  }));
}

function renderCommands() {
  const tones = { done: "green", refused: "red" };
  const inBackground = [...sent].filter((command) => command !== prompted || command.stage === "done");
  patch($("results"), inBackground.map(({ id, action, stage, message, ...target }) =>
    noticeView(id, tones[stage] ?? "amber", `${ACTIONS[action].label}: ${fullName(target)}.`, message,
      h("button", { "data-do": "dismiss", "data-command": id }, "Dismiss"))));
  if (!prompted) return;
  const { action, stage, message } = prompted;
  $("progress").className = tones[stage] ?? "amber";
  patch($("progress"), message);
  patch($("proceed"), stage === "pending" ? "Sending…" : ACTIONS[action].label);
  patch($("cancel"), sent.has(prompted) ? "Close" : "Cancel");
  $("proceed").disabled = !["asking", "refused"].includes(stage);
  $("cancel").disabled = stage === "arming";
}

$("confirm").addEventListener("close", () => {
  // The event comes late, perhaps after the next prompt has opened.
  if ($("confirm").open) return;
  prompted = undefined;
  renderCommands();
});

// A held key would open the prompt and answer it.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});
