// The two buttons that every result carries. site.js makes them work, wherever they are on a page.
import { button, icon, named } from "../js/dom.js";
import { isPicked } from "./lightboxes.js";

export const pickButton = ({ id }) => button({ ...named("Save to lightbox"), "data-pick": id, "aria-pressed": isPicked(id) }, icon("bookmark"));

export const downloadButton = ({ id }) => button({ ...named("Download"), "data-download": id, "aria-haspopup": "dialog" }, icon("download"));
