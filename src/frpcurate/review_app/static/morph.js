// Updates the page in place from a newer rendering, so that focus, scrolling and typed text survive.

/** Make the element `current` match `next`. The script owns the children of a `data-client` element. */
export function morphElement(current, next) {
  // Whether a disclosure is open, and whether a form was edited, is the user's state.
  const isServerAttribute = (name) => name !== "open" && name !== "data-edited";
  for (const name of current.getAttributeNames().filter(isServerAttribute)) {
    if (!next.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const name of next.getAttributeNames().filter(isServerAttribute)) {
    const value = next.getAttribute(name);
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  if (!current.hasAttribute("data-client")) morphChildren(current, next);
}

function morphChildren(current, next) {
  const unmatchedByKey = Map.groupBy(current.childNodes, getKey);
  const children = [...next.childNodes].map((nextChild) => {
    const match = unmatchedByKey.get(getKey(nextChild))?.shift();
    if (!match) return nextChild;
    if (match.nodeType === Node.ELEMENT_NODE) morphElement(match, nextChild);
    else if (match.data !== nextChild.data) match.data = nextChild.data;
    return match;
  });
  for (const node of [...unmatchedByKey.values()].flat()) node.remove();
  // Text is moved in preference to elements, since a moved element loses its focus and its scroll offset.
  let cursor = current.firstChild;
  for (const child of children) {
    while (cursor && cursor !== child && cursor.nodeType === Node.TEXT_NODE) {
      const text = cursor;
      cursor = cursor.nextSibling;
      text.remove();
    }
    if (child === cursor) cursor = cursor.nextSibling;
    else current.insertBefore(child, cursor);
  }
}

/** Return a key that is equal for two nodes if one may be updated into the other. */
function getKey(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return [node.nodeName, ...["id", "name", "data-key"].map((name) => node.getAttribute(name))].join("\n");
}
