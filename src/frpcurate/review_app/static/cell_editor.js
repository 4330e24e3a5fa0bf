// Connects the grid to the form above it, in which the selected cell is corrected.

import { SheetGrid } from "./grid.js";
import { enqueueTask, navigateTo, page } from "./navigation.js";
import { fetchJson, showAlert } from "./requests.js";

let grid = null;
let revealedPosition = null;
// The selected cell's details, or null until they arrive.
let details = null;

const getForm = () => document.getElementById("cell-editor");

/** Create or update the grid, if the page has one. */
export function attachGrid() {
  const element = document.getElementById("grid");
  if (!element) return;
  if (grid?.element !== element) createGrid(element);
  grid.update(page.dataset.revision);
  const position = JSON.parse(element.dataset.position);
  const isNewPosition = position && String(position) !== revealedPosition && String(position) !== String(grid.selection);
  revealedPosition = String(position);
  if (isNewPosition) grid.reveal(...position);
  else if (grid.selection) loadDetails(false).catch(showAlert);
  else getForm().querySelector("fieldset").disabled = true;
}

function createGrid(element) {
  const form = getForm();
  revealedPosition = null;
  grid = new SheetGrid(element, (isByPointer) => {
    const [row, column] = grid.selection;
    details = null;
    form.reset();
    delete form.dataset.edited;
    form.querySelector("fieldset").disabled = false;
    for (const [name, value] of Object.entries({ sheet: grid.sheet, row, column })) form.elements[name].value = value;
    loadDetails(isByPointer).catch(showAlert);
  });
  element.addEventListener("dblclick", () => getForm().elements.new_value.select());
  element.addEventListener("keydown", startEditing);
  form.addEventListener("saved", returnToGrid);
  form.addEventListener("keydown", (event) => event.key === "Escape" && returnToGrid());
  form.addEventListener("submit", (event) => {
    // As in a spreadsheet, Enter on a value that was not edited changes nothing.
    const isEdited = details ? form.elements.new_value.value !== details.text : "edited" in form.dataset;
    if (isEdited || details?.corrected_text != null || event.submitter?.value !== "correct") return;
    event.preventDefault();
    event.stopPropagation();
    returnToGrid();
  });
}

function returnToGrid() {
  grid.element.focus();
  grid.select(...grid.selection);
}

/** Move to the value field, as a spreadsheet does: a character replaces the text, and F2 or Enter edits it. */
function startEditing(event) {
  if (!grid.selection || event.ctrlKey || event.metaKey || event.altKey) return;
  const replacesText = event.key.length === 1 || event.key === "Delete" || event.key === "Backspace";
  if (!replacesText && event.key !== "F2" && event.key !== "Enter") return;
  event.preventDefault();
  if (details?.header_of && event.key === "Enter") return openColumn(details.header_of);
  const form = getForm();
  const field = form.elements.new_value;
  if (field.matches(":disabled")) return;
  field.focus();
  if (!replacesText) return;
  field.value = event.key.length === 1 ? event.key : "";
  form.dataset.edited = "";
}

function openColumn(name) {
  enqueueTask(() => navigateTo(`reading?${new URLSearchParams({ sheet: grid.sheet, column: name })}`));
}

async function loadDetails(isByPointer) {
  const { selection, sheet } = grid;
  const nextDetails = await fetchJson("cell", { sheet, row: selection[0], column: selection[1] });
  const form = getForm();
  if (selection !== grid.selection || !form) return;
  details = nextDetails;
  form.querySelector("fieldset").disabled = !details.cell;
  form.elements.address.value = details.address;
  form.elements.context.value = describeCell();
  if (!("edited" in form.dataset)) form.elements.new_value.value = details.corrected_text ?? details.text;
  const link = form.querySelector("a");
  link.hidden = !details.finding_id;
  link.href = `findings?${new URLSearchParams({ item: details.finding_id })}`;
  link.textContent = link.title = details.finding_message;
  if (isByPointer && details.header_of) openColumn(details.header_of);
}

function describeCell() {
  if (details.header_of) return `The header of ${details.header_of}.`;
  if (!details.cell) return "This cell is outside the table, and is not read.";
  const column = details.cell[1] + (details.unit ? ` (${details.unit})` : "");
  const sentences = [`${[column, details.specimen, details.study].filter(Boolean).join(" · ")}.`];
  if (details.corrected_text !== null) {
    sentences.push(`Corrected from ${details.text || "empty"}${details.reason ? `: ${details.reason}` : ""}.`);
  }
  if (details.is_excluded) sentences.push("The row is excluded.");
  return sentences.join(" ");
}
