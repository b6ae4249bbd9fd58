// Keeps things where the user last saw them.

/** A row that recovers before the user's eyes keeps its place for so long. */
const LINGER_SECONDS = 60;

const needsAttention = ({ gone, concerns: [worst] = [] }) => !gone && worst != null && worst !== "recovered" && worst !== "idle";

/** The order of a list, which follows the service's ranking only while nobody is using the list. */
class Order {
  #shown = [];
  /** The rows that have been on the page while they needed attention. */
  #watched = new Set();

  /** `id` names a row. */
  constructor(id) {
    this.id = id;
  }

  #lingers(row) {
    return this.#watched.has(this.id(row)) && row.concerns[0] === "recovered" && row.state_seconds < LINGER_SECONDS;
  }

  /** The next `arrange` follows the ranking. */
  release() {
    this.#shown = [];
  }

  /** The rows on the page that `ranked` has no news of. */
  missingFrom(ranked) {
    const ids = new Set(ranked.map(this.id));
    return this.#shown.map(this.id).filter((id) => !ids.has(id));
  }

  /** The rows to show. `others` has the news of those that `ranked` lacks. A row with no news is `gone`. */
  arrange(ranked, others, isHeld) {
    const news = new Map([...ranked, ...others].map((row) => [this.id(row), row]));
    this.#shown.filter(needsAttention).forEach((row) => this.#watched.add(this.id(row)));
    const before = this.#shown.map((row) => news.get(this.id(row)) ?? { ...row, gone: true });
    if (isHeld) {
      // New rows go at the end, where they move no other.
      const arrivals = ranked.filter((row) => !before.includes(row));
      return (this.#shown = [...before, ...arrivals.slice(0, Math.max(0, ranked.length - before.length))]);
    }
    const stays = (row) => !row.gone && this.#lingers(row) && before.includes(row);
    this.#shown = ranked.filter((row) => !stays(row));
    before.forEach((row, place) => stays(row) && this.#shown.splice(place, 0, row));
    return this.#shown;
  }

  /** The first of `ranked` that needs attention, and is kept off the page or below a row that does not. */
  overtaker(ranked) {
    const firstCalm = this.#shown.findIndex((row) => !needsAttention(row) && !this.#lingers(row));
    const ahead = new Set((firstCalm < 0 ? this.#shown : this.#shown.slice(0, firstCalm)).map(this.id));
    return ranked.find((row) => needsAttention(row) && !ahead.has(this.id(row)));
  }
}

/** Whether `element` has the pointer or the focus, or the user has scrolled into it. */
const isInUse = (element) => element.matches(":hover, :focus-within") || element.getBoundingClientRect().top < 0;

/** Runs `change`, and scrolls to make up for whatever grew or shrank above what the user is on. */
function keepingPlace(change) {
  const pointedAt = [...document.querySelectorAll("#breakers :is(button, .key, article):hover")].at(-1);
  const anchor = pointedAt ?? document.querySelector("#breakers :focus");
  const top = () => anchor.getBoundingClientRect().top;
  const before = anchor && top();
  change();
  if (anchor?.isConnected) scrollBy(0, top() - before);
}
