// The tray of notices, which stays from one view to the next, and the question that guards what cannot be undone.

const tray = document.getElementById("tray");
const dialog = document.getElementById("question");
const create = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** The controller puts commands and names in backticks. */
export function prose(text, properties) {
  const paragraph = create("p", properties);
  paragraph.append(...text.split("`").map((part, index) => (index % 2 ? create("code", { textContent: part }) : part)));
  return paragraph;
}

/** Show a notice, in place of an earlier one of the same id. `choices` maps labels to functions. */
export function notify(id, tone, heading, { about = "", text = "", choices = { Dismiss: () => dismiss(id) } }) {
  const actions = create("div", { className: "actions" });
  actions.append(...Object.entries(choices).map(([textContent, onclick]) => create("button", { textContent, onclick })));
  const notice = find(id) ?? tray.appendChild(create("li", { id: `notice-${id}` }));
  notice.className = tone;
  notice.replaceChildren(
    create("strong", { textContent: heading }),
    create("p", { textContent: about, className: "clip muted" }),
    prose(text),
    actions,
  );
}

export const dismiss = (id) => find(id)?.remove();

const find = (id) => document.getElementById(`notice-${id}`);

export function confirmed(question, yes) {
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
