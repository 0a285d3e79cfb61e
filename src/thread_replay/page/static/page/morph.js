// Brings an element's children up to date in place, so that focus, scrolling and whatever is expanded stay.

export function morph(parent, fresh) {
  const byId = new Map([...parent.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const [id, child] of byId) if (!wanted.has(id)) child.remove();
  let cursor = parent.firstChild;
  for (const node of [...fresh.childNodes]) {
    const old = node.id ? byId.get(node.id) : cursor?.id ? null : cursor;
    if (old?.nodeName !== node.nodeName) {
      parent.insertBefore(node, cursor);
      continue;
    }
    byId.delete(node.id);
    // Moving a node loses its focus and scroll position, so clear the way for it instead.
    while (cursor !== old && !cursor.id) cursor = removeAndAdvance(cursor);
    if (cursor === old) cursor = cursor.nextSibling;
    else parent.insertBefore(old, cursor);
    update(old, node);
  }
  while (cursor) cursor = removeAndAdvance(cursor);
}

function removeAndAdvance(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(old, fresh) {
  if (old.dataset?.version ? old.dataset.version === fresh.dataset.version : old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
  } else if (!(old.dataset.view && old.dataset.view === fresh.dataset.view)) {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    morph(old, fresh);
  }
}
