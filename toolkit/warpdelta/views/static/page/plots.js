// Draws the plots that Python specified, once they have a width, and keeps them at that width.

const DOUBLE_CLICK_MS = 400;
const AFTER_FIRST_FRAME_MS = 50;
const NARROW_PLOT = 700; // below this, a plot takes its narrow layout, if Python gave it one
const LEAST_FOR_LONG_NAMES = 520;

function plotter(Plotly, config, kernelClicked) {
  const resizer = new ResizeObserver((entries) => entries.forEach(({ target }) => fit(target)));
  const drawn = new WeakMap();
  let later;

  function plot(element) {
    const { data, layout, narrow } = drawn.get(element);
    const fitted = layoutAt(element.clientWidth, layout, narrow);
    element.style.height = `${fitted.height}px`;
    Plotly.react(element, data, fitted, { ...config, doubleClickDelay: DOUBLE_CLICK_MS });
  }

  function fit(element) {
    if (element.clientWidth && element.layout && element.layout.width !== element.clientWidth) plot(element);
  }

  function draw(element, figure) {
    drawn.set(element, figure);
    element.replaceChildren();
    plot(element);
    // A click waits, since it may be the first half of the double click that resets the zoom.
    let click;
    let clicks = 0;
    element.addEventListener("mousedown", ({ detail }) => (clearTimeout(click), (clicks = detail)), true);
    element.on("plotly_doubleclick", () => clearTimeout(click));
    element.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (customdata >= 0 && clicks < 2) click = setTimeout(kernelClicked, DOUBLE_CLICK_MS, customdata);
    });
    resizer.observe(element);
  }

  return {
    // `sides` are the two whose traces to keep, where a plot has those of all. Unless `atOnce`, the
    // plots outside the window follow one by one, so that those in it appear sooner.
    drawIn(root, sides, noTraces, { atOnce }) {
      clearTimeout(later);
      const waiting = [...root.querySelectorAll(".plot:has(> script)")].filter((plot) => plot.clientWidth);
      const figures = waiting.map((plot) => JSON.parse(plot.firstElementChild.textContent));
      shareTimeAxis(figures.map(({ layout }) => layout).filter((layout) => layout.meta?.unit_ns));
      const drawAt = (at) => {
        const { data } = figures[at];
        const own = data.some((trace) => "side" in trace) ? tracesOf(sides, data) : data;
        if (own.length) draw(waiting[at], { ...figures[at], data: own });
        else waiting[at].outerHTML = noTraces;
      };
      // Timelines share an axis, which a later call could not work out from those that are left.
      const isDue = (at) => atOnce || figures[at].layout.meta?.unit_ns || isWithin(waiting[at], 0, innerHeight);
      const { now = [], rest = [] } = Object.groupBy(waiting.keys(), (at) => (isDue(at) ? "now" : "rest"));
      const drawNext = () => {
        const at = rest.shift();
        if (waiting[at].clientWidth) drawAt(at);
        if (rest.length) later = setTimeout(drawNext);
      };
      now.forEach(drawAt);
      if (rest.length) later = setTimeout(drawNext, AFTER_FIRST_FRAME_MS);
    },
    fitIn: (root) => root.querySelectorAll(".js-plotly-plot").forEach(fit),
    clear(within) {
      for (const plot of within.querySelectorAll(".js-plotly-plot")) {
        resizer.unobserve(plot);
        Plotly.purge(plot);
      }
    },
  };
}

// A copy, since plotly.js edits it. With `uirevision`, a reader's zoom outlasts a change of width.
function layoutAt(width, wide, narrow) {
  const layout = { ...structuredClone(wide), width, uirevision: true };
  if (width < NARROW_PLOT) {
    for (const [key, own] of Object.entries(structuredClone(narrow))) {
      layout[key] = own.constructor === Object ? { ...layout[key], ...own } : own;
    }
  }
  if (layout.yaxis?.ticks === "outside" && layout.yaxis.showticklabels !== false) fitRowNames(layout);
  return layout;
}

// Long names are cut, since they would leave no room for the data. Their margin is set beforehand:
// plotly.js draws everything twice if it has to find one.
function fitRowNames(layout) {
  const { width, font, margin, xaxis, yaxis } = layout;
  const most = width < LEAST_FOR_LONG_NAMES ? 16 : Math.floor(width / 15);
  const names = yaxis.ticktext.map((name) => {
    const letters = name.match(/&#?\w+;|./gsu) ?? [];
    const tail = Math.floor(most / 2);
    return letters.length <= most ? letters : [...letters.slice(0, most - tail - 1), "…", ...letters.slice(-tail)];
  });
  const pen = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font: `${font.size}px ${font.family}` });
  const widths = names.map((letters) => pen.measureText(letters.map((own) => (own[0] === "&" ? "W" : own)).join("")).width);
  Object.assign(yaxis, { ticktext: names.map((letters) => letters.join("")), automargin: false });
  const forLegend = layout.showlegend === false ? 0 : 12;
  Object.assign(margin, { l: Math.ceil(largest(widths)) + yaxis.ticklen + 10, t: margin.t + forLegend });
  layout.height += forLegend;
  xaxis.automargin = width < LEAST_FOR_LONG_NAMES || "tickvals" in xaxis; // these may be set aslant
}

function isWithin(element, from, to) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > from && top < to;
}

function afterFirstFrame(work) {
  requestAnimationFrame(() => setTimeout(work, AFTER_FIRST_FRAME_MS));
}

function tracesOf(sides, data) {
  return sides.flatMap(({ number, colour }) =>
    data.filter(({ side }) => side === number).map((trace) => ({
      ...trace,
      line: { ...trace.line, color: colour },
      marker: { ...trace.marker, color: colour },
      fillcolor: `${colour}33`,
    })),
  );
}

function shareTimeAxis(layouts) {
  const end = largest(layouts.map(({ xaxis, meta }) => xaxis.range[1] * meta.unit_ns));
  for (const { xaxis, meta } of layouts) xaxis.range[1] = end / meta.unit_ns;
}
