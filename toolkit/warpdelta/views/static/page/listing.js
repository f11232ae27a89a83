// Sets two sides' samples along the diff that Python made, as views/source/listing.py does for a cell.

const sizeOf = ({ change }) => Math.round(1000 * Math.abs(change)); // so that equal changes tie
const byChange = (a, b) => b.significant - a.significant || sizeOf(b) - sizeOf(a);

// From how many to skip and to take, in turn: [4, 3, 2, 1] -> 4, 5, 6, 9
function placesIn(lengths = []) {
  const places = [];
  let at = 0;
  lengths.forEach((length, turn) => {
    if (turn % 2) for (let step = 0; step < length; step++) places.push(at + step);
    at += length;
  });
  return places;
}

function detailOf({ data, rows, owners }, key) {
  if (!rows.has(key)) return undefined;
  const at = rows.get(key);
  const reasons = data.reasons.map(([name, counts]) => [name, counts[at]]).filter(([, count]) => count > 0);
  return { samples: data.samples[at], instructions: data.instructions[at], reasons: reasons.sort((a, b) => b[1] - a[1]), sass: owners[key] };
}

// Those with instructions, the edits in their functions, and the context of both.
function shownRows({ rows, context }, isSampled) {
  const functions = new Set(rows.filter(isSampled).map((row) => row.function));
  const isEdit = (row) => row.status !== "same" && row.function && functions.has(row.function);
  const centres = new Map(rows.filter((row) => isSampled(row) || isEdit(row)).map((row) => [row.at, row]));
  const steps = Array.from({ length: 2 * context + 1 }, (_, step) => step - context);
  return rows.filter((row) => steps.some((step) => centres.get(row.at + step)?.function === row.function));
}

// The samples of these lines together. An instruction under two of them counts once.
function totalSamples({ data, scale }, details) {
  const places = new Set(details.flatMap(({ sass }) => placesIn(sass)));
  const without = details.filter(({ sass }) => !sass).map(({ samples }) => samples);
  const total = sum([...places].map((place) => data.byInstruction[place])) / data.launches + sum(without);
  return Number((scale * total).toFixed(4)); // as Python rounds it
}

// Null if neither side has lines of this kernel.
async function listingOf(view) {
  const { store } = view;
  const sides = await view.having("lines");
  if (!sides.length) return null;
  const paired = sides.length > 1;
  const scale = sides.at(-1).data.interval / sides[0].data.interval;
  const intervalKnown = known(scale) && scale > 0;
  for (const [place, side] of sides.entries()) {
    side.scale = place && intervalKnown ? scale : 1;
    side.total = (side.data.total ?? NaN) * side.scale;
    side.rows = new Map(side.data.places.map((key, at) => [key, at]));
    side.owners = await store.data("owners", side.number, view.kernel);
    side.blames = await store.data("blames", side.number, view.kernel);
  }

  function figures(samples) {
    const change = paired ? samples[1] - samples[0] : samples[0];
    const variance = sum(sides.map((side, place) => (samples[place] * side.scale) / side.data.launches));
    const significant = !paired || Math.abs(change) > store.noiseSigmas * Math.sqrt(variance);
    const shares = samples.map((count, place) => (count ? count / sides[place].total : 0));
    return { samples, shares, change, significant, tone: !significant ? "soft" : change < 0 ? "good" : "bad" };
  }

  function* rowsOf(diff, file) {
    const keyOf = (row, place) => `${diff.paths[place]}:${row.numbers[place]}`;
    const isSampled = (row) => sides.some(({ rows }, place) => rows.has(keyOf(row, place)));
    const removed = new Set(diff.rows.filter(({ status }) => status === "removed").map(({ at }) => at));
    const last = [0, 0];
    for (const row of shownRows(diff, isSampled)) {
      const cells = sides.map((side, place) => row.numbers[place] != null && {
        side,
        number: row.numbers[place],
        skipped: row.numbers[place] - last[place] - 1,
        code: new Html(row.code[place]),
        detail: detailOf(side, keyOf(row, place)),
        blames: (side.blames ?? []).filter(({ line }) => line === keyOf(row, place)),
      });
      cells.forEach((cell, place) => cell && (last[place] = cell.number));
      const replaces = row.status === "added" && removed.has(row.at - 1);
      const samples = cells.map((cell) => (cell && cell.detail?.samples * cell.side.scale) || 0);
      yield {
        ...figures(samples),
        cells,
        file,
        function: row.function,
        status: row.status,
        sampled: isSampled(row),
        skipped: replaces ? 0 : Math.max(0, Math.min(...cells.filter(Boolean).map(({ skipped }) => skipped))),
        blames: cells.flatMap((cell) => (cell ? cell.blames.map((blame) => ({ ...blame, side: cell.side })) : [])).sort((a, b) => a.order - b.order),
        // What the address calls it: by its number in the candidate, or else in the baseline.
        id: cells.at(-1) ? `${file}:${cells.at(-1).number}` : `${file}:${cells[0].number}:before`,
      };
    }
  }

  const files = await store.data("files", sides[0].number, sides.at(-1).number);
  const diffs = await Promise.all(files.map(({ diff }) => store.data("diff", diff)));
  const functions = files.flatMap(({ name: file }, at) =>
    [...Map.groupBy(rowsOf(diffs[at], file), (row) => row.function)].map(([name, rows]) => {
      rows[0].skipped = 0;
      const details = (place) => rows.map(({ cells }) => cells[place].detail).filter(Boolean);
      return { ...figures(sides.map((side, place) => totalSamples(side, details(place)))), file, function: name, rows };
    }),
  );
  const rows = functions.flatMap((own) => own.rows);
  const hottest = rows.filter(({ sampled }) => sampled).sort(byChange);
  const blamed = rows.filter(({ blames }) => blames.length).sort((a, b) => a.blames[0].order - b.blames[0].order);
  const opening = blamed.find(({ significant }) => significant) ?? hottest[0];
  const excerpts = diffs.some((diff) => diff.excerpts);
  return { sides, paired, functions, hottest, blamed, opening, intervalKnown, excerpts };
}
