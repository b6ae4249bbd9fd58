// Talks to the service.

const TIMEOUT_MS = 10000;
/** So many names fit in an address that any proxy accepts. */
const NAMES_PER_REQUEST = 10;

// The router may be nested anywhere, and reached with or without a closing slash.
const base = location.origin + location.pathname.replace(/\/+$/, "");

/** The service's own "no". After any other error, nobody knows what became of the request. */
class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(path, query, options) {
  const url = `${base}/api/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options }).catch(({ name }) => {
    throw new Error(name === "TimeoutError" ? "The service is not answering." : "The service cannot be reached.");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  if (body?.error && [401, 404, 422, 503].includes(response.status)) throw new Refusal(response.status, body.error);
  throw new Error(`Something other than the service answered (HTTP ${response.status}).`);
}

/** The `field` of each answer to `query` with `parameter` repeated for all of `values`. */
async function requestEach(path, query, parameter, values, field) {
  const answers = [];
  for (let start = 0; start < values.length; start += NAMES_PER_REQUEST) {
    const some = values.slice(start, start + NAMES_PER_REQUEST).map((value) => [parameter, value]);
    answers.push(request(path, [...Object.entries(query), ...some]));
  }
  return (await Promise.all(answers)).flatMap((answer) => answer[field]);
}
