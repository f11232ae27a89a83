// Figures as text, spelled as in model/units.py and views/text.py, and HTML that escapes its values.

class Html extends String {}

function escaped(value) {
  if (value instanceof Html) return value;
  if (Array.isArray(value)) return value.map(escaped).join("");
  if (value === false || value == null) return "";
  return String(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function html(pieces, ...values) {
  return new Html(pieces.reduce((text, piece, at) => text + escaped(values[at - 1]) + piece));
}

const MISSING = "–";
const COUNT_UNITS = [[1e12, " T"], [1e9, " G"], [1e6, " M"], [1e3, " k"]];
const known = Number.isFinite;
const sum = (values) => values.reduce((total, value) => total + (value || 0), 0);
const largest = (values) => values.reduce((most, value) => (value > most ? value : most), 0);
const sign = (value) => (value > 0 ? "+" : value < 0 ? "-" : "");
const grouped = (text) => text.replace(/\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));

// As Python rounds: an exact half goes to the even digit.
function fixed(value, decimals) {
  const [, head, last] = value.toFixed(decimals + 20).match(/^(.*(\d))\.?50{19}$/) ?? [];
  return head && last % 2 === 0 ? head : value.toFixed(decimals);
}

function significant(value, digits) {
  const power = Number(value.toExponential(digits - 1).split("e")[1]);
  if (power >= -4 && power < digits) return String(Number(fixed(value, digits - 1 - power)));
  return value.toExponential(digits - 1).replace(/\.?0*e(.)(\d+)/, (_, s, n) => `e${s}${n.padStart(2, 0)}`);
}

function formatCount(count) {
  if (!known(count)) return MISSING;
  const [size, symbol] = COUNT_UNITS.find(([size]) => Math.abs(count) >= 0.9995 * size) ?? [1, ""];
  return significant(count / size, 3) + symbol;
}

function formatShare(share) {
  if (!known(share)) return MISSING;
  return share > 0 && share < 0.0005 ? "<0.1%" : `${fixed(100 * share, 1)}%`;
}

function formatSamples(computed) {
  const samples = Number(computed?.toFixed(6));
  if (!known(samples) || samples >= 999.5) return formatCount(samples);
  return String(Number(fixed(samples, samples >= 10 ? 0 : 1)));
}

function signedSamples(change) {
  return sign(Number(fixed(Number(change.toFixed(6)), 1))) + formatSamples(Math.abs(change));
}

function formatValue(value) {
  if (!known(value)) return MISSING;
  return Math.abs(value) >= 1000 ? grouped(fixed(value, 0)) : significant(value, 4);
}

function formatChange(ratio) {
  if (!known(ratio)) return MISSING;
  const percent = Math.abs(100 * (ratio - 1));
  return `${ratio < 1 ? "-" : "+"}${grouped(fixed(percent, percent < 2 ? 2 : 1))}%`;
}

function variant({ label, colour }) {
  return html`<span class="variant" title="${label}"><i style="background:${colour}"></i>${label}</span>`;
}

function failure(error) {
  return html`<p class="notice" role="alert">${error.message}</p>`;
}

function onlyOneSide(having, sides, what) {
  return having.length < sides.length && html`<p class="note">Only ${having[0].label} has ${what} for this kernel, so there is nothing to compare them with.</p>`;
}

function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}
