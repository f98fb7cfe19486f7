// Results of "Same object": each with the found outline, and a side-by-side view of the matching points.
import { api } from "../../api.js";
import { $, button, html, icon, svg } from "../../dom.js";
import { cropBox } from "../picture/crop.js";
import { previewImage, searchByPicture } from "../picture/picture.js";
import * as state from "../state.js";
import { refresh } from "../results/results.js";
import { filterRemedies, grid, notice, photoName, photoUrl, tile } from "../results/tiles.js";

const HEIGHT = 600; // Of both pictures in the comparison, in its own units.
const GAP = 24;
const POLL_MILLISECONDS = 2000;
const WHOLE = { left: 0, top: 0, right: 1, bottom: 1 };

let waiting; // For indexing to end.

state.watch(state.ALL_PARAMETERS, () => {
  $("#compare").close();
  clearInterval(waiting);
});

const evidence = ({ inliers, mirrored }) => `${inliers} points${mirrored ? ", mirrored" : ""}`;

/** The part of a polygon where `depth` is not negative (Sutherland and Hodgman). */
const cut = (polygon, depth) =>
  polygon.flatMap((point, n) => {
    const next = polygon[(n + 1) % polygon.length];
    const [here, there] = [depth(point), depth(next)];
    const crossing = point.map((value, axis) => value + ((next[axis] - value) * here) / (here - there));
    return [...(here >= 0 ? [point] : []), ...(here * there < 0 ? [crossing] : [])];
  });

/** A snapshot often shows more than the photo does. Cut to the frame, its outline is still a closed shape. */
const shownPart = ({ outline, width, height }) =>
  [([x]) => x, ([, y]) => y, ([x]) => width - x, ([, y]) => height - y].reduce(cut, outline);

/** White on a dark edge, so that it shows on any photo. */
const outline = (photo, placement = {}) =>
  svg("svg", { class: "outline", viewBox: `0 0 ${photo.width} ${photo.height}`, "aria-hidden": true, ...placement },
    svg("path", { d: `M${shownPart(photo).join(" ")}z`, fill: "none", stroke: "#000", "stroke-width": 5, "stroke-linejoin": "round", "vector-effect": "non-scaling-stroke" }),
    svg("polygon", { points: shownPart(photo).join(" ") }));

/** The cropped query picture, and the width it takes. The server sends it, cropped, if browsers cannot show its file. */
async function queryPane(sentUrl) {
  const picture = sentUrl ? html("img", { src: sentUrl }) : previewImage;
  await picture.decode().catch(() => {});
  const { left, top, right, bottom } = sentUrl ? WHOLE : cropBox();
  const aspect = picture.naturalWidth / picture.naturalHeight || 1;
  const width = (HEIGHT * aspect * (right - left)) / (bottom - top);
  const stretched = { preserveAspectRatio: "none" };
  const pane = svg("svg", { width, height: HEIGHT, viewBox: [left, top, right - left, bottom - top].join(" "), ...stretched },
    svg("image", { href: picture.src, width: 1, height: 1, ...stretched }));
  return [pane, width];
}

async function compare(photo, queryUrl) {
  const [query, queryWidth] = await queryPane(queryUrl);
  const found = { x: queryWidth + GAP, width: (HEIGHT * photo.width) / photo.height, height: HEIGHT };
  const pairs = photo.points.map(([queryX, queryY, x, y]) => {
    const [x1, y1, x2, y2] = [queryX * queryWidth, queryY * HEIGHT, found.x + x * found.width, y * HEIGHT];
    return svg("g", { class: "pair" }, svg("line", { x1, y1, x2, y2 }), svg("circle", { cx: x1, cy: y1, r: 4 }), svg("circle", { cx: x2, cy: y2, r: 4 }));
  });
  $("#compare-view").replaceChildren(
    svg("svg", { viewBox: `0 0 ${found.x + found.width} ${HEIGHT}`, role: "img", "aria-label": "Your picture and the photo, with lines between matching points" },
      query, svg("image", { href: photo.preview_url, ...found }), outline(photo, found), pairs),
  );
  $("#compare-title").textContent = `${photoName(photo)} · ${evidence(photo)}`;
  $("#compare-open").href = photoUrl(photo);
  $("#compare").showModal();
}

function matchTile(photo, queryUrl) {
  const label = ["Compare", html("span", { class: "evidence" }, evidence(photo))];
  const caption = button({ class: "button quiet small", onclick: () => compare(photo, queryUrl) }, icon("compare"), ...label);
  return tile(photo, { caption, overlay: outline(photo) });
}

function searchAgainOnceIndexed() {
  const timer = setInterval(async () => {
    const { pending } = await api("/status").catch(() => ({}));
    if (pending !== 0 || waiting !== timer || state.mode() !== "match" || $("#compare").open) return;
    clearInterval(timer);
    refresh();
  }, POLL_MILLISECONDS);
  waiting = timer;
}

export async function search() {
  const { results, message, notice: remark, incomplete, query_url: queryUrl } = await searchByPicture("match", state.conditions());
  return (view) => {
    clearInterval(waiting);
    if (incomplete) searchAgainOnceIndexed();
    if (!results.length) return view.replaceChildren(notice("No match", message, filterRemedies()));
    view.replaceChildren(...(remark ? [notice("", remark)] : []), grid(results.map((photo) => matchTile(photo, queryUrl)), "large"));
  };
}
