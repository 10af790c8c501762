// Writes figures for people, and reads those that they type. It takes what the command line takes.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

const short = value => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });
const count = value => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const micros = value => value < 1e3 ? short(value) + " µs" : value < 1e6 ? short(value / 1e3) + " ms" : short(value / 1e6) + " s";
const moment = time => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const plural = (amount, noun) => `${amount} ${noun}${amount === 1 ? "" : "s"}`;
const sentence = text => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
const words = text => text.split(/[\s,]+/).filter(Boolean);

function bytes(value) {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return short(value / 1024 ** power) + " " + UNITS[power];
}

function copying({ bytes: done, total, seconds_left }) {
  const left = seconds_left == null ? "" : `, ${seconds_left < 120 ? seconds_left + " s" : Math.round(seconds_left / 60) + " min"} left`;
  return `copying: ${bytes(done)} of ${bytes(total)}${left}`;
}

// For a field that is sent back, and so must not round.
function exactBytes(value) {
  const power = UNITS.findLastIndex((_, candidate) => value % 1024 ** candidate === 0);
  return value / 1024 ** power + " " + UNITS[power];
}

function parseNumber(text, pattern, factorOf, example) {
  const [, digits, unit] = pattern.exec(text.trim()) ?? [];
  const value = Math.ceil(digits * factorOf(unit?.toUpperCase()));
  if (!Number.isSafeInteger(value)) throw new Error(`'${text}' is not ${example}`);
  return value;
}

const parseSize = text => parseNumber(text, /^(\d+(?:\.\d+)?) *(?:([KMGTP])I?)?B?$/i,
  unit => 1024 ** (1 + "KMGTP".indexOf(unit)), "a size: write it like 512M or 1.5GiB");
const parseCount = text => parseNumber(text, /^(\d+(?:\.\d+)?) *([KM])?$/i,
  unit => 1000 ** (1 + "KM".indexOf(unit)), "a count: write it like 500 or 10k");

const labelWords = labels => Object.entries(labels).map(([key, value]) => `${key}=${value}`);
const parseLabels = text => Object.fromEntries(words(text.toLowerCase()).map(word => {
  const [key, ...value] = word.split("=");
  if (!value.length) throw new Error(`'${word}' is not a label: write it like tier=gold`);
  return [key, value.join("=")];
}));

function parseBandwidth(text) {
  if (/[MGT]i?(b\/s|bps|bit\/s)$/.test(text.trim())) throw new Error(`'${text}' looks like bits a second: give bytes, as in 200MB/s`);
  return parseSize(text.trim().replace(/ *\/ *s(ec)?$/i, ""));
}
