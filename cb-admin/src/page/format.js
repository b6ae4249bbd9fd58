// Numbers and times as text.

const exact = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 }).format;
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;
const clock = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" }).format;
const calendar = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" }).format;

const date = (text) => calendar(new Date(text));
const plural = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const latency = (seconds) => (seconds < 1 ? `${twoDigits(seconds * 1000)} ms` : `${twoDigits(seconds)} s`);
const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);
const fullName = ({ name, key }) => (key == null ? name : `${name} / ${key}`);

function span(seconds) {
  const [s, m, hours] = [1, 60, 3600].map((unit) => Math.floor(seconds / unit));
  if (s < 1) return "<1s";
  if (s < 60) return `${s}s`;
  if (m < 60) return `${m}m ${s % 60}s`;
  return hours < 24 ? `${hours}h ${m % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}
