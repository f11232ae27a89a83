// The hardware metrics of a kernel, on one side or two.

// The throughputs first, then by the factor of the change, so that a halving ranks as a doubling.
// A metric that starts or ends at zero follows those, and one that a side lacks comes last.
async function metricRows(view) {
  const rows = new Map();
  for (const [place, { number }] of view.sides.entries()) {
    const own = await view.store.data("metrics", number, view.kernel);
    const names = own?.steps.length ? await view.store.data("metric_names", number) : [];
    let at = 0;
    own?.steps.forEach((step, row) => {
      const [name, unit, lead] = names[(at += step)];
      const key = `${name}\n${unit}`;
      if (!rows.has(key)) rows.set(key, { name, unit, lead, values: view.sides.map(() => NaN) });
      rows.get(key).values[place] = own.values[row] ?? NaN;
    });
  }
  for (const row of rows.values()) {
    const [before, after] = [row.values[0], row.values.at(-1)];
    row.ratio = before === after ? 1 : after / before;
    const factor = Math.abs(Math.log(row.ratio));
    row.size = !known(before + after) ? -1 : known(factor) ? factor : Number.MIN_VALUE;
  }
  return [...rows.values()].sort((a, b) => a.lead - b.lead || b.size - a.size);
}

function gauge(title, { values }, sides) {
  const meter = ({ label, colour }, side) =>
    known(values[side]) && html`<span class="meter" title="${label}"><span><i style="width:${fixed(Math.min(values[side], 100), 1)}%;background:${colour}"></i></span><b>${formatShare(values[side] / 100)}</b></span>`;
  return html`<div class="card gauge"><span>${title} <span class="soft">· share of peak</span></span>${sides.map(meter)}</div>`;
}

async function metricsView(view) {
  const { store, sides } = view;
  const rows = await metricRows(view);
  const rules = await Promise.all(sides.map(async ({ number }) => new Html((await store.text("rules", number, view.kernel)) ?? "")));
  if (!rows.length) return html`${store.wording("METRICS")}${rules}`;
  const paired = sides.length > 1;
  const gauges = store.gauges.map((title, place) => {
    const row = rows.find(({ lead, unit }) => lead === place && unit === "%");
    return row && gauge(title, row, sides);
  });
  const change = ({ ratio, values }) => (ratio === 1 ? "" : values[0] === 0 && known(values[1]) ? "from 0" : formatChange(ratio));
  const line = (row) => html`<tr><td class="name">${row.name}<td class="as-words">${row.unit}${row.values.map((value) => html`<td>${formatValue(value)}`)}${paired && html`<td>${change(row)}`}`;
  return html`<div class="cards">${gauges}</div><section class="box">
    <div class="bar"><input type="search" data-search placeholder="Search ${formatValue(rows.length)} metric${rows[1] && "s"}" aria-label="Search the metrics">
    <span class="caption">Means over the launches that were counted. The throughputs come first${paired && ", then the largest change. A change is not tested against noise"}.</span></div>
    <div class="scroll metrics"><table data-topic="metrics">
    <thead><tr><th>Metric</th><th>Unit</th>${sides.map((side) => html`<th>${variant(side)}</th>`)}${paired && html`<th>Change</th>`}</tr></thead>
    <tbody>${rows.map(line)}</tbody></table></div></section>${rules}`;
}
