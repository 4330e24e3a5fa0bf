// Requests to the server, and the messages that report their outcome.

const STOPPED_MESSAGE =
  "The review is not running, so nothing more can be saved. Earlier decisions are in the rule file. " +
  "Start frpcurate review again, and open its new URL.";

const alertBox = document.getElementById("alert");
alertBox.querySelector("button").addEventListener("click", hideAlert);

/** Return the response to a request, or throw an error with a message for the user. */
export async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => null);
  // A server that was started again has another token.
  if (!response || response.status === 403) throw new Error(STOPPED_MESSAGE);
  if (alertBox.firstChild.textContent === STOPPED_MESSAGE) hideAlert();
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Error(body.error ?? `The request failed with status ${response.status}. The terminal has the details.`);
}

/** Return the JSON at `path` with the query `parameters`. */
export async function fetchJson(path, parameters) {
  const response = await sendRequest(`${path}?${new URLSearchParams(parameters)}`);
  return response.json();
}

export function showMessage(text) {
  document.getElementById("message").textContent = text;
}

export function showAlert(error) {
  alertBox.firstChild.textContent = error.message.replace(/^(an?|the|there|it) /, (word) => word[0].toUpperCase() + word.slice(1));
  alertBox.hidden = false;
}

export function hideAlert() {
  alertBox.firstChild.textContent = "";
  alertBox.hidden = true;
}
