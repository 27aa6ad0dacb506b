// Names are only ever set as text or as attribute values, never as HTML.
function make(tag, properties = {}, ...children) {
  const { aria = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  for (const [name, value] of Object.entries(aria)) element.setAttribute(`aria-${name}`, value);
  element.append(...children.filter(Boolean));
  return element;
}

// Ticks are kept by picture, so they outlast a redraw or a turn of the page.
const memory = (window.protolensBoards ??= {});

export default function ({ data, parentElement, setTriggerValue }) {
  const kept = (memory[data.name] ??= {});
  if (kept.scope !== data.scope) Object.assign(kept, { scope: data.scope, ticked: new Set(), typed: "" });
  const { ticked } = kept;
  const send = (action, details) => setTriggerValue("event", { action, ...details });
  const button = (text, onclick, more) => make("button", { type: "button", onclick, ...more }, text);
  const selectable = data.actions.length > 0;

  const pictures = new Map();
  const needTicks = [];
  const count = make("span", { className: "count" });
  const allTicked = () => data.items.length > 0 && data.items.every((item) => ticked.has(item.id));
  const all = button("", () => {
    if (allTicked()) ticked.clear();
    else data.items.forEach((item) => ticked.add(item.id));
    refresh();
  });

  function refresh() {
    for (const [id, picture] of pictures) picture.setAttribute("aria-pressed", ticked.has(id));
    for (const control of needTicks) control.disabled = ticked.size === 0;
    count.textContent = `${ticked.size} selected`;
    all.textContent = allTicked() ? "Select none" : "Select all";
  }

  function act(action, details) {
    if (ticked.size) send(action, { ids: [...ticked], ...details });
    ticked.clear();
    refresh();
  }

  let lastTicked = 0;
  function tick(index, event) {
    const on = !ticked.has(data.items[index].id);
    const from = event.shiftKey ? lastTicked : index;
    for (const { id } of data.items.slice(Math.min(from, index), Math.max(from, index) + 1)) {
      if (on) ticked.add(id);
      else ticked.delete(id);
    }
    lastTicked = index;
    refresh();
  }

  function tile(item, index) {
    const one = (action) => () => send(action, { ids: [item.id] });
    const face = item.image
      ? make("img", { src: item.image, alt: item.name, draggable: false })
      : make("span", {}, `${item.name} is not at hand`);
    const click = selectable ? (event) => tick(index, event) : one("open");
    const picture = button(face, click, { className: "picture", title: item.name });
    if (selectable) pictures.set(item.id, picture);
    const tools = data.tools.map(([action, sign, title]) =>
      button(sign, one(action), { title, aria: { label: title } }));
    const [row, column] = data.cells[index] ?? [];
    const style = row === undefined ? "" : `grid-area: ${row + 1} / ${column + 1}`;
    return make("figure", { className: "tile", style, aria: { current: item.id === data.chosen } }, picture,
      selectable && make("span", { className: "tick" }, "✓"),
      make("div", { className: "tools" }, ...tools),
      item.caption && make("figcaption", {}, item.caption));
  }

  function bar() {
    const actions = data.actions.map(([action, title], index) =>
      button(title, () => act(action), { className: index ? "" : "main" }));
    const name = make("input", {
      placeholder: "Another or a new name", value: kept.typed, required: true, aria: { label: "Name" },
      oninput: () => (kept.typed = name.value),
    });
    name.setAttribute("list", "names");
    const apply = make("button", {}, "Apply");
    const onsubmit = (event) => {
      event.preventDefault();
      act("name", { name: name.value });
      kept.typed = name.value = "";
    };
    needTicks.push(...actions, apply);
    const names = make("datalist", { id: "names" }, ...data.names.map((value) => make("option", { value })));
    return make("div", { className: "bar" }, all, count, ...actions,
      make("form", { onsubmit }, name, names, apply),
      button("Undo", () => send("undo"), { className: "undo", disabled: !data.undo }));
  }

  function pager() {
    const turn = (text, page) => button(text, () => {
      send("page", { page });
      parentElement.host.scrollIntoView({ block: "start" });
      parentElement.host.closest("[data-testid=stMain]")?.scrollBy(0, -240);
    }, { disabled: page < 1 || page > data.pages });
    return make("nav", { className: "pager" }, turn("Previous", data.page - 1),
      `Page ${data.page} of ${data.pages}`, turn("Next", data.page + 1));
  }

  const groups = data.groups.map(([group, title, size]) => {
    const chip = button(title, () => send("group", { group }), { aria: { pressed: group === data.group } });
    if (size !== null) chip.append(" ", make("small", {}, size.toLocaleString("en")));
    return chip;
  });
  const old = parentElement.querySelector(".board");
  const { scrollTop = 0, scrollLeft = 0 } = old?.querySelector(".groups") ?? {};
  const chips = make("div", { className: "groups", hidden: !groups.length }, ...groups);
  const board = make("div", { className: selectable ? "board selectable" : "board" }, chips,
    selectable && bar(),
    make("div", { className: data.cells.length ? "grid map" : "grid" }, ...data.items.map(tile)),
    !data.items.length && make("div", { className: "empty" }, data.empty),
    data.pages > 1 && pager());
  if (old) old.replaceWith(board);
  else parentElement.append(board);
  chips.scrollTo(scrollLeft, scrollTop);
  refresh();
}
