// The page's state and its controls.

const PRINTING = "printing";

// `host` is the explorer's link to Python, with `fetch(key)`. Without one, the page is a report: it
// keeps its view in the address, and lays out the hidden tabs too, to be ready for printing.
function mountPage(root, Plotly, host) {
  const one = (selector) => root.querySelector(selector);
  const all = (selector) => [...root.querySelectorAll(selector)];
  const failingIn = (place) => (error) => place.insertAdjacentHTML("beforeend", failure(error));
  const store = openStore(root, host?.fetch);
  const plots = plotter(Plotly, store.config, (kernel) => choose({ kernel, line: null, tab: "summary" }));
  const pickers = Object.fromEntries(all("[data-pick]").map((picker) => [picker.dataset.pick, picker]));
  const sides = [...pickers.after.options].map(({ textContent, dataset }, number) => ({ number, label: textContent, colour: dataset.colour }));
  const kernels = new Map([...pickers.kernel.options].map((option) => [Number(option.value), option]));
  const labels = new Map(sides.map(({ number, label }) => [number, label]));
  const choices = {
    tab: { key: "tab", names: new Map(all("nav [data-tab]").map(({ dataset }) => [dataset.tab, dataset.tab])) },
    ...(sides[1] && { after: { key: "candidate", names: labels }, before: { key: "baseline", names: labels } }),
    kernel: { key: "kernel", names: new Map([...kernels].map(([number, option]) => [number, option.textContent])) },
    line: { key: "line" },
    unit: { key: "unit" },
  };
  // Until a kernel is chosen, each pair shows the one that matters most to it.
  const opening = { tab: "summary", ...store.opening, kernel: null, line: null, unit: null };
  const state = { ...opening, filter: "", search: "" };
  let view;
  let turn = 0; // of `show`: a later call takes over from one that is still waiting

  async function viewOf({ before, after, unit, kernel: chosen }) {
    const kernel = chosen ?? (await store.data("outcome", before, after).catch(() => null))?.kernel; // its slot says why
    const own = [...new Set([before, after])].map((number) => sides[number]);
    // Colours repeat among many variants. The baseline's is no other's.
    if (own[0].colour === own[1]?.colour) own[0] = { ...own[0], colour: sides[0].colour };
    async function having(name) {
      const filled = own.map(async (side) => ({ ...side, data: await store.data(name, side.number, kernel) }));
      return (await Promise.all(filled)).filter(({ data }) => data);
    }
    const { textContent: name, title: fullName } = kernels.get(kernel) ?? {};
    let listing;
    const made = { store, before, after, unit, kernel, name, fullName, sides: own, having, listing: () => (listing ??= listingOf(made)) };
    return made;
  }

  async function fill(slot, ownTurn) {
    const key = viewKey(slot.dataset.slot, view);
    if (slot.dataset.key === key) return;
    const content = await viewHtml(slot.dataset.slot, view).catch(failure);
    if (ownTurn !== turn) return;
    const focused = slot.contains(document.activeElement) && document.activeElement.dataset.unit;
    plots.clear(slot);
    slot.innerHTML = content;
    slot.dataset.key = key;
    addCsvButtons(slot);
    if (focused) slot.querySelector(`[data-unit="${focused}"]`).focus();
  }

  function markControls() {
    const current = (selector, isCurrent) => {
      for (const control of all(selector)) control.ariaCurrent = isCurrent(control.dataset) ? "true" : null;
    };
    current("nav [data-tab]", ({ tab }) => tab === state.tab);
    current("[data-kernel]", ({ kernel }) => Number(kernel) === view.kernel);
    current("tr[data-candidate]", ({ candidate }) => Number(candidate) === state.after);
    current(".card[data-candidate]", ({ candidate }) => Number(candidate) === state.after && !state.before);
    current("[data-against]", ({ against }) => state.before === (against === "first" ? 0 : state.after - 1));
    for (const button of all("[data-against]")) button.disabled = !state.after;
    for (const [field, picker] of Object.entries(pickers)) picker.value = view[field];
    pickers.kernel.title = view.fullName ?? "";
  }

  function hideRows(filter, search) {
    const hide = (element, hidden) => element.toggleAttribute("hidden", hidden);
    const [wanted, found] = [matcher(filter), matcher(search)];
    for (const option of kernels.values()) hide(option, !wanted(option.title));
    for (const row of all("tr[data-kernel]")) hide(row, !wanted(row.cells[0].title));
    for (const row of all(".metrics tbody tr")) hide(row, !found(row.cells[0].textContent));
    for (const box of all("[data-search]")) if (box.value !== search) box.value = search;
  }

  // Marks the chosen line, or else the listing's first, and scrolls there unless it was clicked.
  function markLine({ scroll = true } = {}) {
    const chosen = all("[data-line]").find(({ dataset }) => dataset.line === state.line);
    const line = chosen ?? one("[data-first]");
    if (!line || line.matches(".opening")) return;
    one(".opening")?.classList.remove("opening");
    line.classList.add("opening");
    if (!scroll) return;
    if (chosen && !line.nextElementSibling?.matches(".blamed")) line.open = true;
    scrollListing(line, 130);
  }

  function drawPlots() {
    if (view) plots.drawIn(root, view.sides, store.wording("LAUNCHES"), { atOnce: root.classList.contains(PRINTING) });
  }

  function showTabs(isShown) {
    for (const part of all("[data-tabs]")) part.hidden = !isShown(part.dataset.tabs.split(" "));
  }

  async function show() {
    const ownTurn = ++turn;
    root.ariaBusy = "true";
    showTabs((tabs) => tabs.includes(state.tab));
    const next = await viewOf(state);
    if (ownTurn !== turn) return;
    view = next;
    const slots = all("[data-slot]");
    await Promise.all(slots.filter((slot) => !slot.closest("[hidden]")).map((slot) => fill(slot, ownTurn)));
    if (ownTurn !== turn) return;
    markControls();
    hideRows(state.filter, state.search);
    if (state.tab === "source") markLine();
    drawPlots();
    root.ariaBusy = "false";
    if (host) return;
    await new Promise((done) => setTimeout(done, 200));
    for (const slot of slots) if (ownTurn === turn) await fill(slot, ownTurn);
  }

  function choose(changes, { replace = false } = {}) {
    // A side cannot stand against itself, so choosing the other's variant swaps the two.
    const { before = state.before, after = state.after } = changes;
    const swapped = before === after && { before: state.after, after: state.before };
    Object.assign(state, changes, swapped);
    if (!host) remember(addressOf(state, choices), { replace });
    return show();
  }

  function followAddress() {
    Object.assign(state, opening, stateIn(location.hash, choices));
    if (sides[1] && state.before === state.after) state.before = state.after ? 0 : 1;
    show();
  }

  async function goToCause({ cause, side }) {
    await choose({ tab: "source", kernel: view.kernel, line: null });
    const line = all("[data-line]").find(({ dataset }) => JSON.parse(dataset.causes).includes(`${side} ${cause}`));
    if (line) choose({ line: line.dataset.line }, { replace: true });
  }

  async function saveTable(table) {
    const { topic } = table.dataset;
    // Python has these two with their figures unrounded.
    const key = { steps: "ladder_csv", kernels: `csv/${state.before}/${state.after}` }[topic];
    saveCsv(topic, (key && (await store.text(key))) || tableAsCsv(table));
  }

  function switchTheme() {
    const { style } = document.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  }

  // By the attribute that a control has. The nearest control acts, with the first that fits it.
  const actions = {
    cause: (_, control) => goToCause(control.dataset),
    tab: (tab) => choose({ tab }),
    unit: (unit) => choose({ unit }),
    step: (after) => choose({ before: after - 1, after: Number(after), line: null }),
    candidate: (after) => choose({ before: 0, after: Number(after), line: null }),
    against: (which) => choose({ before: which === "first" ? 0 : state.after - 1, line: null }),
    kernel: (kernel) => choose({ kernel: Number(kernel), line: null }),
    go(line) {
      one(".opening")?.classList.remove("opening"); // to scroll there even if it is the chosen one
      choose({ tab: "source", kernel: view.kernel, line });
    },
    jump: (place) => scrollListing(one(`[data-place="${place}"]`), 30),
    csv: (_, control) => saveTable(control.closest("[data-topic]")).catch(failingIn(control.closest(".box"))),
    theme: switchTheme,
  };
  const controls = Object.keys(actions).map((name) => `.wd [data-${name}]`).join();

  root.addEventListener("click", ({ target }) => {
    const line = target.closest("[data-line] > summary")?.parentElement;
    if (line && !line.open) {
      state.line = line.dataset.line;
      markLine({ scroll: false });
      choose({ kernel: view.kernel });
    }
    const control = target.closest(controls);
    const name = Object.keys(actions).find((own) => control && own in control.dataset);
    if (name) actions[name](control.dataset[name], control);
  });
  // The parts of a bar have no <title>, whose text would spill out where a notebook strips SVG.
  root.addEventListener("pointerover", ({ target }) => {
    if (target.matches("rect[aria-label]")) target.closest("td").title = target.ariaLabel;
  });
  root.addEventListener("keydown", (event) => {
    if (["Enter", " "].includes(event.key) && event.target.matches("[tabindex='0']")) {
      event.preventDefault();
      event.target.click();
    }
  });
  root.addEventListener("toggle", ({ target }) => target.open && unfoldLine(target, view).catch(failingIn(target)), { capture: true });
  root.addEventListener("input", ({ target }) => {
    if (target.dataset.pick) choose({ [target.dataset.pick]: Number(target.value), line: null });
    if (target.matches("[data-search]")) hideRows(state.filter, (state.search = target.value));
    if (target.matches("[data-filter]")) {
      const fitting = [...kernels.keys()].filter((number) => matcher(target.value)(kernels.get(number).title));
      const other = fitting.length && !fitting.includes(view.kernel) && { kernel: fitting[0], line: null };
      choose({ filter: target.value, ...other }, { replace: true });
    }
  });

  function preparePrinting() {
    const folded = all("details:not([open], [data-line])");
    for (const part of folded) part.open = true;
    root.classList.add(PRINTING);
    showTabs(() => true);
    hideRows("", "");
    plots.fitIn(root);
    drawPlots();
    const restore = () => {
      for (const part of folded) part.open = false;
      root.classList.remove(PRINTING);
      show();
    };
    addEventListener("afterprint", restore, { once: true });
  }

  // JupyterLab builds an output before it has a size, and a plot cannot be drawn until it has.
  const appearing = new ResizeObserver(() => root.ariaBusy === "false" && drawPlots());
  appearing.observe(root);
  root.classList.add("running");
  addCsvButtons(root);
  if (host) show();
  else {
    addEventListener("popstate", followAddress);
    addEventListener("beforeprint", preparePrinting);
    followAddress();
  }
  return {
    unmount() {
      turn++;
      appearing.disconnect();
      plots.clear(root);
    },
  };
}
