// Asks the worker. A failure has a `state` for the status line, and a sentence as its message.

const TIMEOUT_MS = 10000;

export const $ = (id) => document.getElementById(id);

const failure = (state, sentence) => Object.assign(new Error(sentence), { state });

export async function request(path, options = {}) {
  // A page opened as user:token@host may not fetch relative addresses.
  const address = new URL(path, location.origin + location.pathname);
  let response, text;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    response = await fetch(address, { ...options, signal, headers: { "X-Dashboard": "1" } });
    text = await response.text();
  } catch {
    throw failure("unreachable", "The worker does not answer. It may have stopped, or the connection is down.");
  }
  if (response.ok) return text;
  if (response.status === 401 || response.status === 403) {
    throw failure("signed out", "The worker no longer accepts this token. Reload the page and sign in again.");
  }
  if (response.status === 413) throw failure("error", "That is more than http.max_body_bytes allows.");
  throw failure("error", `The worker, or a proxy before it, answered with the error ${response.status}.`);
}
