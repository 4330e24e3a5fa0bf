// Connects the page's links, forms and keys to the server. The pages themselves are rendered there.

import { attachGrid } from "./cell_editor.js";
import { announcePage, createSubmitTask, enqueueTask, isBusy, navigateTo, watchServer } from "./navigation.js";
import { hideAlert, sendRequest, showMessage } from "./requests.js";

const SEARCH_DELAY_MS = 200;
const CONTROL_SHORTCUTS = { z: "u", y: "y", Z: "y" };
const REPEATABLE_KEYS = new Set(["j", "k", "n", "arrowdown", "arrowup"]);

let searchTimer;
let revealedKey;

/** Focus the field that `button` needs and return true, if that field is empty. */
function focusMissingField(button) {
  const field = button?.id && document.querySelector(`[data-required-by="${button.id}"]`);
  if (!field || field.value.trim()) return false;
  field.focus();
  return true;
}

/** Do what the element with the shortcut `key` does. With `isWholeCause`, an answer covers its cause. */
async function runShortcut(key, isWholeCause) {
  const element = document.querySelector(`[data-shortcut~="${CSS.escape(key)}"]`);
  if (!element || (key !== "?" && document.querySelector(":popover-open"))) return;
  if (element.disabled) return showMessage(element.title);
  if (element.href) return navigateTo(element.href);
  if (element.matches("input")) return element.focus();
  if (element.type === "button") return element.click();
  const wholeCause = element.form.elements.whole_cause;
  const isCheckedByShift = isWholeCause && wholeCause && !wholeCause.checked;
  if (isCheckedByShift) wholeCause.checked = true;
  if (focusMissingField(element)) return;
  const task = createSubmitTask(element.form, element);
  // If the answer is refused, the next key must not cover the cause unasked.
  if (isCheckedByShift) wholeCause.checked = false;
  await task();
}

/** Handle a key that was pressed outside a field. By its turn, an earlier key may have focused one. */
async function handleQueuedKey({ key, shiftKey }) {
  const field = document.activeElement;
  if (!field.matches("input:not([type=checkbox])")) return runShortcut(key.toLowerCase(), shiftKey);
  if (key.length === 1) field.value += key;
  else if (key === "Enter") await handleEnter(field);
}

/** In the form of an answer, Enter corrects the cell if there is a value, and otherwise leaves the field. */
async function handleEnter(field) {
  const button = field.form.querySelector("#decide-correct");
  const hasValue = field.name === "new_value" || field.form.elements.new_value?.value;
  if (!button || !hasValue) field.blur();
  else if (!focusMissingField(button)) await createSubmitTask(field.form, button)();
}

async function downloadFile(link) {
  showMessage(`Preparing ${link.download}…`);
  const response = await sendRequest(link.href);
  const url = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href: url, download: link.download }).click();
  URL.revokeObjectURL(url);
  showMessage(`Downloaded ${link.download}.`);
}

/** Scroll the selected entry of a list, and the marked cell of each table, into view once. */
function revealSelection() {
  const selection = document.querySelector("[data-reveal]");
  if (selection?.dataset.reveal === revealedKey) return;
  revealedKey = selection?.dataset.reveal;
  const column = selection?.closest(".column");
  (column ?? selection)?.scrollIntoView({ block: column ? "center" : "nearest" });
  document.querySelector(".item-body")?.scrollTo(0, 0);
  for (const scroller of document.querySelectorAll(".scroller")) {
    const cell = scroller.querySelector("td.selected");
    const isHidden = cell && cell.offsetLeft + cell.offsetWidth > scroller.clientWidth;
    scroller.scrollLeft = isHidden ? cell.offsetLeft - scroller.clientWidth / 2 : 0;
  }
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.altKey || event.isComposing) return;
  const field = event.target.closest("input:not([type=checkbox]), select");
  if (event.key === "Escape") {
    hideAlert();
    field?.blur();
  } else if (field) {
    if (event.key !== "Enter" || !field.matches("#answer-form input, #search")) return;
    event.preventDefault();
    if (!event.repeat) enqueueTask(() => handleEnter(field));
  } else if (event.ctrlKey || event.metaKey) {
    if (!Object.hasOwn(CONTROL_SHORTCUTS, event.key)) return;
    event.preventDefault();
    enqueueTask(() => runShortcut(CONTROL_SHORTCUTS[event.key], false));
  } else {
    const key = event.key.toLowerCase();
    const isTypeAhead = isBusy() && (key.length === 1 || key === "enter");
    if (!isTypeAhead && !document.querySelector(`[data-shortcut~="${CSS.escape(key)}"]`)) return;
    event.preventDefault();
    // A key that is held down must not decide a run of findings, nor run on after its release.
    if (!event.repeat || (REPEATABLE_KEYS.has(key) && !isBusy())) enqueueTask(() => handleQueuedKey(event));
  }
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const url = link.href;
  enqueueTask(() => (link.download ? downloadFile(link) : navigateTo(url)));
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  if (!focusMissingField(button)) enqueueTask(createSubmitTask(form, button));
});

// The second click of a double click would decide the next finding, which the user has not seen.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("main button")) event.preventDefault();
  },
  { capture: true },
);

document.addEventListener("input", ({ target }) => {
  const form = target.form;
  form.dataset.edited = "";
  if (form.method !== "get") return;
  clearTimeout(searchTimer);
  const delay = target.matches("select") ? 0 : SEARCH_DELAY_MS;
  const task = createSubmitTask(form);
  searchTimer = setTimeout(() => enqueueTask(task), delay);
  // The arrow keys then move through the findings, and not through the options.
  if (target.matches("select:hover")) target.blur();
});

document.addEventListener("pagechange", () => {
  // After a link has changed the filter, its fields must not keep what was last typed.
  const filters = document.getElementById("filters");
  if (filters && !filters.contains(document.activeElement)) filters.reset();
  revealSelection();
  attachGrid();
});

window.addEventListener("popstate", () => enqueueTask(() => navigateTo(location.href)));
announcePage();
watchServer();
