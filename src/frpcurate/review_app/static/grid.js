// A spreadsheet grid that renders only the cells in view, and fetches them in blocks.

import { fetchJson, showAlert } from "./requests.js";

// app.py has the same block size, and grid.css the same dimensions.
const BLOCK_ROW_COUNT = 100;
const BLOCK_COLUMN_COUNT = 40;
const ROW_HEIGHT = 26;
const HEADER_HEIGHT = 40;
const ROW_NUMBER_WIDTH = 52;
const CHARACTER_WIDTH = 8.2;
const CELL_PADDING = 14;
const MIN_COLUMN_WIDTH = 56;
const MAX_COLUMN_WIDTH = 220;
// A name widens its column by at most this many characters.
const MAX_NAME_LENGTH = 12;
// The rows that are rendered, and those that are fetched, on each side of the view.
const RENDERED_MARGIN_ROWS = 6;
const FETCHED_MARGIN_ROWS = 60;
// Columns are rendered in groups of this many, so that scrolling sideways seldom renders the rows again.
const COLUMN_GROUP_SIZE = 4;
// While the scroll bar is dragged, blocks that are passed over are not requested.
const MAX_PENDING_REQUESTS = 2;
const MAX_CACHED_BLOCKS = 200;

function createElement(className, text = "") {
  return Object.assign(document.createElement("div"), { className, textContent: text });
}

function clamp(value, min, max) {
  return Math.max(min, Math.min(value, max));
}

export class SheetGrid {
  #blocks = new Map();
  #pendingKeys = new Set();
  #rowElements = new Map();
  #columnRange = [0, 0];
  #offsets = [];
  #columns = [];
  #revision;
  /** The zero-based `[row, column]` of the selected cell, or null. */
  selection = null;

  /** Render into `element`. `onSelect` gets whether the selection was made with the pointer. */
  constructor(element, onSelect) {
    this.element = element;
    this.onSelect = onSelect;
    this.header = createElement("grid-header");
    this.canvas = createElement("grid-canvas");
    this.canvas.append(this.header);
    element.replaceChildren(this.canvas);
    element.addEventListener("scroll", () => this.#render(), { passive: true });
    element.addEventListener("keydown", (event) => this.#moveSelection(event));
    element.addEventListener("pointerdown", (event) => {
      const { row, column } = event.target.dataset;
      if (row) this.select(Number(row), Number(column), true);
    });
    element.addEventListener("pointerover", ({ target }) => {
      if (target.dataset.row && target.scrollWidth > target.clientWidth) target.title = target.textContent;
    });
    new ResizeObserver(() => this.#render()).observe(element);
  }

  /** Adopt the element's sheet and columns. Blocks of an earlier `revision` are shown until they are replaced. */
  update(revision) {
    const { sheet, columns } = this.element.dataset;
    if (sheet !== this.sheet) {
      this.sheet = sheet;
      this.selection = null;
      this.#blocks.clear();
      this.element.scrollTo(0, 0);
    }
    this.#revision = revision;
    this.rowCount = Number(this.element.ariaRowCount);
    this.#columns = JSON.parse(columns);
    this.#offsets = [ROW_NUMBER_WIDTH];
    for (const [, name, textLength] of this.#columns) {
      const length = Math.max(textLength, Math.min(name.length, MAX_NAME_LENGTH));
      const width = clamp(Math.round(length * CHARACTER_WIDTH) + CELL_PADDING, MIN_COLUMN_WIDTH, MAX_COLUMN_WIDTH);
      this.#offsets.push(this.#offsets.at(-1) + width);
    }
    this.canvas.style.width = `${this.#offsets.at(-1)}px`;
    this.canvas.style.height = `${HEADER_HEIGHT + this.rowCount * ROW_HEIGHT}px`;
    this.#render(true);
  }

  /** Select the cell at `row` and `column`, and scroll it into view. */
  select(row, column, isByPointer = false) {
    row = clamp(row, 0, this.rowCount - 1);
    column = clamp(column, 0, this.#columns.length - 1);
    this.selection = [row, column];
    const { element } = this;
    const top = row * ROW_HEIGHT;
    element.scrollTop = clamp(element.scrollTop, top + HEADER_HEIGHT + ROW_HEIGHT - element.clientHeight, top);
    const minLeft = this.#offsets[column + 1] - element.clientWidth;
    element.scrollLeft = clamp(element.scrollLeft, minLeft, this.#offsets[column] - ROW_NUMBER_WIDTH);
    this.#render();
    this.#markSelection();
    this.onSelect(isByPointer);
  }

  /** Select the cell at `row` and `column`, and scroll it to the middle of the view. */
  reveal(row, column) {
    const { clientWidth, clientHeight } = this.element;
    this.element.scrollTo(this.#offsets[column] - clientWidth / 2, row * ROW_HEIGHT - clientHeight / 2);
    this.select(row, column);
  }

  #moveSelection(event) {
    const step = event.ctrlKey || event.metaKey ? Infinity : 1;
    const pageRowCount = Math.floor((this.element.clientHeight - HEADER_HEIGHT) / ROW_HEIGHT);
    const move = {
      ArrowUp: [-step, 0],
      ArrowDown: [step, 0],
      ArrowLeft: [0, -step],
      ArrowRight: [0, step],
      PageUp: [-pageRowCount, 0],
      PageDown: [pageRowCount, 0],
      Home: [step > 1 ? -step : 0, -Infinity],
      End: [step > 1 ? step : 0, Infinity],
    }[event.key];
    if (!move) return;
    event.preventDefault();
    const [row, column] = this.selection ?? [0, 0];
    this.select(row + move[0], column + move[1]);
  }

  #render(isOutdated = false) {
    const { scrollTop, scrollLeft, clientHeight, clientWidth } = this.element;
    const firstRow = Math.floor(scrollTop / ROW_HEIGHT);
    const lastRow = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT);
    const findGroup = (offset) => this.#offsets.findLastIndex((start) => start <= offset) / COLUMN_GROUP_SIZE;
    const columnRange = [
      Math.max(0, Math.floor(findGroup(scrollLeft)) * COLUMN_GROUP_SIZE),
      Math.min(this.#columns.length, (Math.floor(findGroup(scrollLeft + clientWidth)) + 1) * COLUMN_GROUP_SIZE),
    ];
    isOutdated ||= String(columnRange) !== String(this.#columnRange);
    this.#columnRange = columnRange;
    if (isOutdated) this.#renderHeader();

    const start = Math.max(0, firstRow - RENDERED_MARGIN_ROWS);
    const stop = Math.min(this.rowCount, lastRow + RENDERED_MARGIN_ROWS);
    for (const [row, element] of this.#rowElements) {
      if (isOutdated || row < start || row >= stop) {
        element.remove();
        this.#rowElements.delete(row);
      }
    }
    for (let row = start; row < stop; row += 1) {
      if (!this.#rowElements.has(row)) this.#rowElements.set(row, this.canvas.appendChild(this.#createRow(row)));
    }
    this.#markSelection();
    this.#fetchBlocks(start, stop);
    this.#fetchBlocks(Math.max(0, start - FETCHED_MARGIN_ROWS), Math.min(this.rowCount, stop + FETCHED_MARGIN_ROWS));
  }

  #positionCell(element, column) {
    element.style.left = `${this.#offsets[column]}px`;
    element.style.width = `${this.#offsets[column + 1] - this.#offsets[column]}px`;
    return element;
  }

  #extendCell(element, lastColumn) {
    element.style.width = `${this.#offsets[lastColumn + 1] - this.#offsets[element.dataset.column]}px`;
    element.style.zIndex = 1;
  }

  #renderHeader() {
    this.header.replaceChildren(createElement("row-number"));
    for (let column = this.#columnRange[0]; column < this.#columnRange[1]; column += 1) {
      const [letters, name] = this.#columns[column];
      const heading = createElement("column-heading", letters);
      heading.append(createElement("column-name", name));
      heading.title = name;
      this.header.append(this.#positionCell(heading, column));
    }
  }

  #createRow(row) {
    const element = Object.assign(createElement("grid-row"), { role: "row", ariaRowIndex: row + 1 });
    element.style.top = `${HEADER_HEIGHT + row * ROW_HEIGHT}px`;
    element.append(Object.assign(createElement("row-number", row + 1), { role: "rowheader" }));
    let spillingCell = null;
    for (let column = this.#columnRange[0]; column < this.#columnRange[1]; column += 1) {
      const block = this.#blocks.get(this.#getBlockKey(row, column));
      const [text, marks] = block?.cells[row % BLOCK_ROW_COUNT]?.[column % BLOCK_COLUMN_COUNT] ?? ["", "loading"];
      const cell = Object.assign(createElement(`cell ${marks}`, text), { role: "gridcell" });
      cell.id = `cell-${this.#columns[column][0]}${row + 1}`;
      Object.assign(cell.dataset, { row, column });
      element.append(this.#positionCell(cell, column));
      // As in a spreadsheet, a title or a header runs on over the empty cells to its right.
      if (text) spillingCell = /header|unread/.test(marks) && !marks.includes("number") ? cell : null;
      else if (spillingCell && cell.className === spillingCell.className) this.#extendCell(spillingCell, column);
      else spillingCell = null;
    }
    return element;
  }

  #markSelection() {
    this.canvas.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const [row, column] = this.selection ?? [];
    const cell = this.#rowElements.get(row)?.querySelector(`[data-column="${column}"]`);
    if (cell) cell.ariaSelected = "true";
    this.element.ariaActiveDescendantElement = cell ?? null;
  }

  #getBlockKey(row, column) {
    return `${row - (row % BLOCK_ROW_COUNT)},${column - (column % BLOCK_COLUMN_COUNT)}`;
  }

  /** Request the blocks of the rows from `start` to `stop` that are absent or outdated. */
  #fetchBlocks(start, stop) {
    const [firstColumn, stopColumn] = this.#columnRange;
    for (let row = start - (start % BLOCK_ROW_COUNT); row < stop; row += BLOCK_ROW_COUNT) {
      for (let column = firstColumn - (firstColumn % BLOCK_COLUMN_COUNT); column < stopColumn; column += BLOCK_COLUMN_COUNT) {
        const key = this.#getBlockKey(row, column);
        const isNeeded = this.#blocks.get(key)?.revision !== this.#revision && !this.#pendingKeys.has(key);
        if (isNeeded && this.#pendingKeys.size < MAX_PENDING_REQUESTS) this.#fetchBlock(key, row, column);
      }
    }
  }

  async #fetchBlock(key, row, column) {
    const { sheet } = this;
    const revision = this.#revision;
    this.#pendingKeys.add(key);
    const cells = await fetchJson("block", { sheet, row, column }).catch(showAlert);
    this.#pendingKeys.delete(key);
    if (!cells) return;
    if (sheet === this.sheet) {
      if (this.#blocks.size >= MAX_CACHED_BLOCKS) this.#blocks.delete(this.#blocks.keys().next().value);
      this.#blocks.set(key, { cells, revision });
    }
    const isInView = this.#rowElements.keys().some((index) => index >= row && index < row + BLOCK_ROW_COUNT);
    this.#render(isInView);
  }
}
