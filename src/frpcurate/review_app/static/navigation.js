// Loads pages and posts forms without a reload, one user action at a time.

import { morphElement } from "./morph.js";
import { fetchJson, hideAlert, sendRequest, showAlert, showMessage } from "./requests.js";

const IDLE_POLL_INTERVAL_MS = 1000;
const BUSY_POLL_INTERVAL_MS = 250;

export const page = document.getElementById("page");
let lastTask = Promise.resolve();
let pendingTaskCount = 0;
let startedTaskCount = 0;

export function isBusy() {
  return pendingTaskCount > 0;
}

/** Run `task` after all earlier ones, so that each action applies to the page that the last one left. */
export function enqueueTask(task) {
  pendingTaskCount += 1;
  startedTaskCount += 1;
  document.body.ariaBusy = "true";
  lastTask = lastTask
    .then(task)
    .catch(showAlert)
    .finally(() => {
      pendingTaskCount -= 1;
      document.body.ariaBusy = String(isBusy());
    });
}

async function fetchPage(url) {
  const response = await sendRequest(url);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

function showPage(nextDocument) {
  const focusedId = document.activeElement?.getAttribute("id");
  document.title = nextDocument.title;
  morphElement(page, nextDocument.getElementById("page"));
  if (focusedId && document.activeElement === document.body) document.getElementById(focusedId)?.focus();
  announcePage();
}

/** Tell the other modules that the page has changed. */
export function announcePage() {
  // The URL names the selected item, so that a later refresh cannot select another.
  if (page.dataset.location) setLocation(page.dataset.location);
  document.dispatchEvent(new Event("pagechange"));
}

/** Show the page at `url`. */
export async function navigateTo(url) {
  const nextDocument = await fetchPage(url);
  setLocation(url);
  showPage(nextDocument);
}

/** Put `url` into the address bar. Only a change of screen adds an entry to the browser's history. */
function setLocation(url) {
  const { href, pathname } = new URL(url, location.href);
  if (href !== location.href) history[pathname === location.pathname ? "replaceState" : "pushState"](null, "", href);
}

/** Return a task that submits `form` as it is now, as if by `button`. */
export function createSubmitTask(form, button) {
  const fields = new URLSearchParams(new FormData(form, button));
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  if (form.method === "get") return () => navigateTo(`${url}?${fields}`);
  fields.set("view", page.dataset.view);
  return async () => {
    hideAlert();
    const response = await sendRequest(url, { method: "POST", body: fields });
    const result = await response.json();
    const nextUrl = result.location || location.href;
    // The next key is a shortcut for the next finding.
    if (form.matches("#answer-form")) document.activeElement?.closest("input")?.blur();
    await navigateTo(nextUrl);
    form.reset();
    delete form.dataset.edited;
    form.dispatchEvent(new Event("saved"));
    showMessage(result.message);
  };
}

/** Show the changes that the checks, another tab or another program make, for as long as the page is open. */
export async function watchServer() {
  while (true) {
    const interval = page.dataset.checking === "true" ? BUSY_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS;
    await new Promise((resolve) => setTimeout(resolve, interval));
    if (!isBusy()) await refreshIfChanged().catch(showAlert);
  }
}

async function refreshIfChanged() {
  const taskCountBefore = startedTaskCount;
  const { revision } = await fetchJson("status");
  if (String(revision) === page.dataset.revision || startedTaskCount !== taskCountBefore) return;
  const nextDocument = await fetchPage(location.href);
  // An action that began meanwhile shows a newer page.
  if (startedTaskCount === taskCountBefore) showPage(nextDocument);
}
