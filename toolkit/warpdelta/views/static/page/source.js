// A listing as HTML, with the markup of templates/source.html.

const STATUS_MARKS = { removed: "−", added: "+", changed: "~" };
const ROWS_IN_A_STRETCH = 8;

const lineFigures = (item, place) => html`<b>${formatShare(item.shares[place])}</b> <span class="samples">${formatSamples(item.samples[place])}</span>`;
const lineChange = (item) => html`<span class="delta ${item.tone}">${signedSamples(item.change)}</span>`;
const functionTitle = (own) => html`${own.function || own.file} <span class="soft">${own.function ? own.file : "functions unknown"}</span>`;

function halfRow(row, place, widest) {
  const cell = row.cells[place];
  if (!cell) return html`<span class="absent">${row.sampled && "none"}</span>`;
  const text = html`<span class="no">${cell.number}${STATUS_MARKS[row.status]}</span><code class="v${place}">${cell.code}</code>`;
  if (!cell.detail) return html`${text}<span class="heat">${row.sampled && html`<small>no instructions</small>`}</span>`;
  const [reason] = cell.detail.reasons.slice(0, 2).find(([name]) => name !== "selected") ?? [];
  return html`${text}<span class="heat v${place}" style="--w:${Math.round((100 * row.samples[place]) / widest)}%">${lineFigures(row, place)}<small>${reason && `${reason} · `}<span>${cell.detail.instructions} instr</span></small></span>`;
}

function sourceRow(row, listing, widest) {
  const change = row.sampled ? lineChange(row) : html`<span class="delta"></span>`;
  const halves = html`${halfRow(row, 0, widest)}${listing.paired && [change, halfRow(row, 1, widest)]}`;
  const blame = (own) => html`<p><b>${own.words}: ${own.worth}</b> · ${own.evidence} <span class="advice">${own.advice}</span></p>`;
  const causes = row.blames.map(({ side, place }) => `${side.number} ${place}`);
  return [
    row.skipped > 0 && html`<div class="gap" title="${formatValue(row.skipped)} line${row.skipped > 1 && "s"} without instructions">⋯</div>`,
    row.sampled
      ? html`<details data-line="${row.id}" data-causes="${JSON.stringify(causes)}"${row === listing.opening && html` data-first`}><summary class="row ${row.status}">${halves}</summary>
        <div class="unfolded"></div></details>`
      : html`<div class="row ${row.status}">${halves}</div>`,
    row.blames.length > 0 && html`<div class="blamed">${row.cells.map((cell) => html`<div>${cell && cell.blames.map(blame)}</div>`)}</div>`,
  ];
}

// The browser lays out only the stretches in view. A whole listing would take a quarter of a second.
function stretches(rows) {
  const groups = Object.values(Object.groupBy(rows, (_, at) => Math.floor(at / ROWS_IN_A_STRETCH)));
  return groups.map((own) => html`<div class="stretch" style="--rows:${own.length}">${own}</div>`);
}

async function sourceView(view) {
  const listing = await view.listing();
  if (!listing) return view.store.wording("LINES");
  const { sides, paired, functions, blamed } = listing;
  const widest = largest([0.001, ...listing.hottest.flatMap(({ samples }) => samples)]);
  const across = (half, middle) => sides.map((side, place) => [place > 0 && middle, half(side, place)]);
  const guideRow = (own) => html`<tr data-jump="${functions.indexOf(own)}" tabindex="0"><td class="name">${functionTitle(own)}</td>${sides.map((_, place) => html`<td class="n">${lineFigures(own, place)}</td>`)}${paired && html`<td class="n">${lineChange(own)}</td>`}</tr>`;
  const jumps = blamed.flatMap((row) => row.blames.map(({ side, share, words, place }) =>
    html`<button type="button" data-go="${row.id}" title="${side.label}">${paired && html`<span class="variant"><i style="background:${side.colour}"></i></span>`}<b>${share}</b> ${words} <span class="soft">${place}</span></button>`));
  const heading = (own, at) => html`<div class="row function" data-place="${at}">${across((_, place) => html`<span class="title">${functionTitle(own)}</span><span class="heat">${lineFigures(own, place)}</span>`, lineChange(own))}</div>`;
  const rows = functions.flatMap((own, at) => [heading(own, at), ...own.rows.map((row) => sourceRow(row, listing, widest))]);
  return html`${onlyOneSide(sides, view.sides, "source lines")}
    <div class="source ${paired && "paired"}" style="--v0:${sides[0].colour};--v1:${sides.at(-1).colour}">
    <div class="guide"><section class="box scroll functions"><table data-topic="functions">
    <thead><tr><th class="name">Functions of <span title="${view.fullName}">${view.name}</span></th>${sides.map((side) => html`<th class="n">${variant(side)}</th>`)}${paired && html`<th class="n">Change</th>`}</tr></thead>
    <tbody>${functions.toSorted(byChange).map(guideRow)}</tbody></table></section>
    ${view.store.wording(paired ? `legend ${listing.excerpts} ${listing.intervalKnown}` : "legend")}</div>
    ${jumps.length > 0 && html`<p class="jumps">${jumps}</p>`}
    ${sides.some(({ blames }) => !blames) && view.store.wording("CAUSES_LEFT_OUT")}
    <div class="listing"><div class="row top">${across((side) => html`<span class="title">${variant(side)}</span><span class="heat">${formatSamples(side.total)} samples</span>`, html`<span class="delta">Change</span>`)}</div>
    ${stretches(rows)}</div></div>`;
}

// The leading lines, beside the summary.
async function hotView(view) {
  const listing = await view.listing();
  const title = !listing ? "Source lines" : listing.paired ? "Lines that changed most" : "Lines with most samples";
  const heading = html`<h4>${title} <button type="button" class="link" data-tab="source">Source</button></h4>`;
  if (!listing) return html`${heading}${view.store.wording("LINES")}`;
  const line = (row) => {
    const cell = row.cells.filter(Boolean).reduce((a, b) => (row.samples[1] > row.samples[0] ? b : a));
    return html`<div class="hot" data-go="${row.id}" role="link" tabindex="0"><span class="soft">${row.file}:${cell.number}${row.function && ` · ${row.function}`}</span>
      <span class="n">${row.shares.map(formatShare).join(" → ")} <span class="soft">of samples</span></span><code>${cell.code}</code>
      <span class="n strong ${listing.paired && row.tone}">${(listing.paired ? signedSamples : formatSamples)(row.change)}</span></div>`;
  };
  const rows = listing.hottest.slice(0, 3).filter(({ significant }) => significant);
  return html`${heading}${rows.length ? rows.map(line) : html`<p class="caption">No line changed by more than sampling noise.</p>`}`;
}

async function sassOf({ side, detail }, { store, kernel }, scale) {
  if (!store.has("sass", side.number, kernel)) return html`<p class="caption">The report had no room for this SASS.</p>`;
  const { steps, texts } = await store.data("sass", side.number, kernel);
  let address = 0;
  const addresses = steps.map((step) => (address += step));
  const count = (at) => formatSamples((side.data.byInstruction[at] ?? NaN) * scale);
  const row = (at) => `${addresses[at].toString(16).padStart(7)} ${count(at).padStart(7)}  ${texts[at]}`;
  return html`<pre>${placesIn(detail.sass).map(row).join("\n")}</pre>`;
}

async function unfoldedCell(cell, view) {
  if (!cell.detail) return html`<div></div>`;
  const scale = cell.side.scale / cell.side.data.launches; // of a count over all the launches
  const reasons = cell.detail.reasons.map(([name, count]) => html`<span>${name} <b>${formatSamples(count * scale)}</b></span> `);
  return html`<div><p>${reasons}</p>${view.store.code && cell.detail.sass && (await sassOf(cell, view, scale))}</div>`;
}

// A line's reasons and SASS are laid out only when the line is opened.
async function unfoldLine(line, view) {
  const box = line.querySelector(":scope > .unfolded:empty");
  const row = box && (await view.listing()).hottest.find(({ id }) => id === line.dataset.line);
  if (row) box.innerHTML = html`${await Promise.all(row.cells.map((cell) => unfoldedCell(cell, view)))}`;
}

// Stretches get their true heights only as they come into view, which moves the target for a moment.
function scrollListing(target, fromTop) {
  const listing = target.closest(".listing");
  const align = (frames) => {
    listing.scrollTop += target.getBoundingClientRect().top - listing.getBoundingClientRect().top - fromTop;
    if (frames) requestAnimationFrame(() => align(frames - 1));
  };
  target.closest(".stretch")?.classList.add("now"); // so that it has its true height at once
  align(2);
  // The browser would lay out several screens of lines before it showed one.
  const { top, bottom } = listing.getBoundingClientRect();
  const outside = [...listing.querySelectorAll(".stretch")].filter((stretch) => !isWithin(stretch, top, bottom));
  for (const stretch of outside) stretch.classList.add("later");
  afterFirstFrame(() => {
    for (const stretch of outside) stretch.classList.remove("later");
    align(2);
  });
}
