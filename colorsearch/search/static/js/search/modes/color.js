// The main search, by subject and colours. A picture only lends it a palette.
import { api } from "../../api.js";
import { areFromPicture, withPalette } from "../colors/chosen.js";
import { searchByPicture } from "../picture/picture.js";
import { appendResults, drawResults } from "../results/listing.js";
import { notice } from "../results/tiles.js";
import * as state from "../state.js";

const PAGE_SIZE = 60;

const paletteOptions = () => state.pairs(["not", "background", "tolerance"]);
const paletteSource = () => [...paletteOptions(), ...state.pairs(state.PICTURE_PARAMETERS)].join();

/** Until they are edited, a picture's colours follow its crop and the options: excluding red drops its reds. */
const paletteIsStale = () => areFromPicture() && state.notes().taken.source !== paletteSource();

/** Turn the query picture into colours, which start the search proper. */
async function takePalette() {
  const asked = state.queryWith();
  const { palette, colors } = await searchByPicture("palette", [...paletteOptions(), ["limit", 1]]);
  if (!colors.length) {
    const why = palette.length
      ? notice("All of this picture’s colours are excluded", "", [["Allow them", () => state.update({ not: "" })]])
      : notice("This picture has no colours", "All of it is transparent.");
    return (view) => view.replaceChildren(why);
  }
  if (state.queryWith() !== asked) return () => {};
  const changes = withPalette(colors);
  state.update(changes, { replace: true, noted: { taken: { colors: changes.c.join(), source: paletteSource() } } });
  return state.queryWith() === asked ? search() : () => {}; // A change starts its own search.
}

export async function search() {
  if (state.hasPicture() && (!state.get("c") || paletteIsStale())) return takePalette();
  const parameters = [...state.conditions(), ["limit", PAGE_SIZE]];
  const pageAfter = ({ next }) =>
    next &&
    (async () => {
      const page = await api("/search/color", [...parameters, ["cursor", next]]);
      return (view) => {
        appendResults(view, page.results);
        return pageAfter(page);
      };
    });

  const first = state.takeSentReply() ?? (await api("/search/color", parameters));
  return (view) => {
    drawResults(view, first);
    return pageAfter(first);
  };
}
