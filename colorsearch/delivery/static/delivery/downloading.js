// The download dialog: a size, a crop with its preview, and the photo's restrictions.
import { api } from "../js/api.js";
import { $, button, html, icon } from "../js/dom.js";
import { openDialog } from "./dialogs.js";

const SHAPES = ["1:1", "4:5", "3:2", "4:3", "16:9", "9:16"];

/** As the server works it out. */
function cropped({ width, height }, shape) {
  const [across, down] = shape ? shape.split(":") : [width, height];
  const side = (most, wanted) => Math.max(Math.min(most, Math.floor(wanted)), 1);
  return { width: side(width, (height * across) / down), height: side(height, (width * down) / across) };
}

const pixels = ({ width, height }) => `${width} × ${height}`;

function switcher(legend, name, choices) {
  const choice = ([value, label], index) => html("label", {}, html("input", { type: "radio", name, value, ...(!index && { checked: "" }) }), label);
  return html("fieldset", {}, html("legend", {}, legend), html("div", { class: "segmented" }, choices.map(choice)));
}

function rights(offer, id) {
  const link = (href, text) => html("a", { href, rel: "noreferrer" }, text);
  const enquire = button({ class: "link", "data-enquire": id }, "send an enquiry");
  const remarks = [
    offer.watermarked && ["With a watermark. "],
    offer.withheld && [`For the full ${offer.withheld}, `, enquire, ". "],
    offer.original_url && [link(offer.original_url, "Original file"), ", with all that the camera recorded. "],
    offer.terms_url && [link(offer.terms_url, "Terms of use"), " apply."],
  ];
  return [
    offer.restrictions.length && html("ul", { class: "restrictions", "aria-label": "Restrictions" }, offer.restrictions.map((text) => html("li", {}, text))),
    html("p", { class: "hint" }, offer.credit_line),
    html("p", { class: "hint" }, remarks.flat()),
  ];
}

/** The frame follows the pointer along the one side on which it has room. */
function dragWithin(picture, frame, slider) {
  frame.addEventListener("pointerdown", (down) => {
    const [across, along] = [picture.clientWidth - frame.offsetWidth, picture.clientHeight - frame.offsetHeight];
    const start = slider.valueAsNumber;
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = ({ clientX, clientY }) => {
      slider.value = start + (across > along ? (clientX - down.clientX) / across : (clientY - down.clientY) / (along || 1));
      slider.dispatchEvent(new Event("input", { bubbles: true }));
    };
    frame.onlostpointercapture = () => (frame.onpointermove = null);
  });
}

export async function open(id) {
  const { link } = $("main").dataset;
  const offer = await api(`/photos/${id}/offer`, link && { link });
  const { width, height } = offer.sizes[0];
  const frame = html("div", { class: "crop-frame" });
  const picture = html("div", { class: "crop-picture", style: { "--aspect": width / height } }, html("img", { src: offer.preview_url, alt: offer.name, draggable: false }), frame);
  const slider = html("input", { type: "range", name: "position", min: 0, max: 1, step: 0.005, value: 0.5 });
  const placing = html("label", { class: "field" }, "Position of the crop", slider);
  const label = html("span", { class: "pixels" });
  const download = html("a", { class: "button primary", autofocus: "" }, icon("download"), "Download ", label);
  const form = html(
    "form", { class: "dialog-form", oninput: show },
    offer.sizes.length > 1 && switcher("Size", "size", offer.sizes.map((size, index) => [index, size.label])),
    switcher("Crop", "shape", [["", "None"], ...SHAPES.map((shape) => [shape, shape])]),
    placing, download, rights(offer, id),
  );

  function show() {
    const { size = 0, shape, position } = Object.fromEntries(new FormData(form));
    const whole = offer.sizes[size];
    const part = cropped(whole, shape);
    const url = new URL(whole.url, location.href);
    if (shape) Object.entries({ shape, position }).forEach((entry) => url.searchParams.set(...entry));
    download.href = url;
    label.textContent = pixels(part);
    frame.hidden = !shape;
    placing.hidden = pixels(part) === pixels(whole);
    const box = { "--width": part.width / whole.width, "--height": part.height / whole.height, "--position": position };
    Object.entries(box).forEach((entry) => frame.style.setProperty(...entry));
  }

  show();
  dragWithin(picture, frame, slider);
  openDialog(offer.name, html("div", { class: "download" }, html("div", { class: "crop-stage" }, picture), form), "wide");
}
