// The colours of the search, read from and written to its `c` and `not` parameters.
// Each is a colour of names.js with {share, range, position}. Share and range are per cent, and at most one is set.
// The functions named with... give state changes. All go through withColors, so that every edit makes a valid search.
import { toast } from "../../toast.js";
import * as state from "../state.js";
import { colorOf, shade } from "./names.js";

const MAX_COLORS = 8;
const LEAST_SHARE = 0.1;
const PLACED_SHARE = 35; // The most that the server gives a colour that has a place but no share.
const TERM = /^([^:@]+)(?::([\d.]+)%?(?:[-–]([\d.]+)%?)?)?(?:@(\w+))?$/;

export const rounded = (percent) => Math.round(percent * 10) / 10;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function parse(term) {
  const [, spelling = "", first, second, position] = term.match(TERM) ?? [];
  const amount = second ? { range: [+first, +second] } : { share: first && +first };
  return { ...(spelling && colorOf(spelling)), ...amount, position: position?.toLowerCase().replace("centre", "center") };
}

function format({ id, share, range, position }) {
  const amount = range?.join("-") ?? share;
  return id + (amount ? `:${amount}` : "") + (position ? `@${position}` : "");
}

export const parseTerms = (terms) => terms.map(parse).filter(({ id }) => id);
export const chosenColors = () => parseTerms(state.getAll("c"));
export const excludedColors = () => parseTerms(state.getAll("not"));

/** Whether the colours are still those taken from the picture, unedited. */
export const areFromPicture = () => state.hasPicture() && state.notes().taken?.colors === state.getAll("c").join();

const askedShare = ({ share, range }) => (range ? sum(range) / 2 : share);

/** Per cent of the picture for each colour, followed by what is left for anything. */
export function portions(colors) {
  const asked = colors.map(askedShare);
  const open = asked.filter((share) => !share).length;
  const left = Math.max(0, 100 - sum(asked.filter(Boolean)));
  const sizes = colors.map(({ position }, at) => asked[at] || Math.min(left / open, position ? PLACED_SHARE : 100));
  return [...sizes, Math.max(0, 100 - sum(sizes))];
}

export const amountLabel = ({ range }, portion) =>
  `${range ? range.join("–") : portion < 1 ? rounded(portion) : Math.round(portion)}%`;

/** `color`, with its amount cut if it would leave the `others` no room. */
function capped(color, others) {
  const most = Math.max(LEAST_SHARE, rounded(100 - sum(others.map(({ range }) => Math.max(range?.[0] ?? 0, 1)))));
  if ((color.range?.[0] ?? color.share ?? 0) <= most) return color;
  toast(`The other colours need some room, so this one gets ${most}%.`);
  return color.range ? { ...color, range: [most, color.range[1]] } : { ...color, share: most };
}

/** Shrink the shares of all colours but `kept`, until the whole fits in the picture. */
function fitted(colors, kept) {
  const flexible = colors.filter((color) => color !== kept && color.share);
  const taken = sum(colors.filter((color) => !flexible.includes(color)).map((color) => askedShare(color) || 1));
  const scale = (100 - taken) / sum(flexible.map(({ share }) => share));
  if (scale >= 1) return colors;
  const shrunk = ({ share }) => Math.max(LEAST_SHARE, Math.floor(share * scale * 10) / 10);
  return colors.map((color) => (flexible.includes(color) ? { ...color, share: shrunk(color) } : color));
}

/** Blue at the top and blue at the bottom are two conditions. */
const repeats = (one, other) => one.id === other.id && !(one.position && other.position && one.position !== other.position);
const distinct = (colors) => colors.filter((color, at) => colors.findIndex((other) => repeats(color, other)) === at);
const apartFrom = (colors, others) => colors.filter(({ id }) => !others.some((other) => other.id === id));

export function withColors(colors, excluded = excludedColors()) {
  const lists = [distinct(colors), distinct(apartFrom(excluded, colors))];
  if (lists.some(({ length }) => length > MAX_COLORS)) toast(`A search takes up to ${MAX_COLORS} colours. Remove one first.`);
  const [c, not] = lists.map((list) => list.slice(0, MAX_COLORS).map(format));
  // A picture would bring its colours back, so it goes with the last one.
  return { c, not, ...(!c.length && state.mode() === "color" && state.without(state.PICTURE_PARAMETERS)) };
}

/** Alter the colour at `index`, or add one there. It takes the place of any other that it now repeats. */
export function withEdit(index, edit) {
  const colors = chosenColors();
  const wanted = { ...colors[index], ...edit };
  const [before, after] = [colors.slice(0, index), colors.slice(index + 1)].map((some) => some.filter((other) => !repeats(other, wanted)));
  const edited = capped(wanted, [...before, ...after]);
  return withColors(fitted([...before, edited, ...after], edited));
}

/** Add a colour, or give `details` to one already chosen. */
export function withColor(id, details = {}) {
  const colors = chosenColors();
  const index = colors.findIndex((color) => color.id === id);
  if (index >= 0) return withEdit(index, details);
  if (colors.length >= MAX_COLORS) return withColors([...colors, { id }]);
  // Once every share has been set by hand, a newcomer needs one too, or it might be left nothing.
  const share = colors.length && colors.every(askedShare) ? Math.round(100 / (colors.length + 2)) : undefined;
  return withEdit(colors.length, { id, share, ...details });
}

/** Both are {c, not}. Where they disagree, `added` wins. */
export function withMerged(kept, added) {
  const colors = [...apartFrom(kept.c, [...added.c, ...added.not]), ...added.c];
  return withColors(fitted(colors), [...kept.not, ...added.not]);
}

export const withExcluded = (id) => withMerged({ c: chosenColors(), not: excludedColors() }, { c: [], not: [{ id }] });
export const withoutExcluded = (id) => ({ not: apartFrom(excludedColors(), [{ id }]).map(format) });
export const withoutColor = (id) => withColors(apartFrom(chosenColors(), [{ id }]));
export const withoutColorAt = (index) => withColors(chosenColors().toSpliced(index, 1));

/** Search for a picture's palette, whose shares are fractions. */
export const withPalette = (palette) =>
  withColors(palette.map((swatch) => ({ ...shade(swatch), share: Math.max(1, Math.floor(swatch.share * 100)) })));

/** For a search that the server refuses: without what is no colour, or else without the amounts. */
export function colorRepair() {
  const strays = ["c", "not"].flatMap(state.getAll).filter((term) => !parse(term).id);
  if (strays.length) return [`Search without “${strays.join("”, “")}”`, withColors(chosenColors())];
  return ["Give the colours equal shares", withColors(chosenColors().map(({ id }) => ({ id })))];
}

/** A link may have a colour twice, or both ask for it and exclude it. */
export function tidyColors() {
  const [colors, excluded] = [chosenColors(), excludedColors()];
  const untidy = distinct([...colors, ...excluded]).length < colors.length + excluded.length;
  if (untidy) state.update(withColors(colors), { replace: true });
}
