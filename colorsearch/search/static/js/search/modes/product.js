// Results of "Product", in three grades: this product, like these, or unknown. Staff can file their photo under any product.
import { api } from "../../api.js";
import { $, $$, button, html } from "../../dom.js";
import { toast } from "../../toast.js";
import { searchByPicture, uploadedFile } from "../picture/picture.js";
import * as state from "../state.js";
import { notice, percent } from "../results/tiles.js";

const { csrfToken } = $("#results").dataset; // Present only for staff who may add references.
const ADD = "Add my photo as a reference";
const ALIKE = 0.02; // Of the first product's confidence.
const ADVICE = "Try a closer photo of its front or its barcode, or crop to it.";

const picture = () => state.pairs(state.PICTURE_PARAMETERS).join();

// Cards stay on the page while the next picture is searched for. It must not be filed under them.
state.watch(state.PICTURE_PARAMETERS, () => $$("#results [data-teaches]").forEach((control) => (control.disabled = true)));

async function addReference(product, control) {
  control.disabled = true;
  try {
    const body = new FormData();
    for (const pair of state.pairs(["crop"])) body.append(...pair);
    body.append("shown", $("#show-reference").checked);
    body.append("image", await uploadedFile());
    const { warning } = await api(`/products/${product.id}/references`, {}, { method: "POST", body, headers: { "X-CSRFToken": csrfToken } });
    control.textContent = "Added";
    if (warning) toast(warning);
  } catch (error) {
    control.disabled = false;
    toast(error.message);
  }
}

const addButton = (product) =>
  button({ class: "button small", "data-teaches": "", "aria-live": "polite", onclick: ({ currentTarget }) => addReference(product, currentTarget) }, ADD);

function card(product, { isAnswer, teaches }) {
  return html(
    "li", { class: isAnswer ? "product answer" : "product" },
    product.reference_url && html("img", { src: product.reference_url, alt: `Reference picture of ${product.product}` }),
    html(
      "div", {},
      html("h3", {}, product.product),
      product.code && html("p", { class: "hint" }, product.code),
      "confidence" in product && html("label", { class: "confidence" }, html("progress", { value: product.confidence }), `${percent(product.confidence)} confidence`),
      html(
        "div", { class: "row" },
        /^https?:\/\//i.test(product.link) && html("a", { class: "button small", href: product.link, rel: "noreferrer" }, "Product page"),
        teaches && addButton(product),
      ),
    ),
  );
}

const list = (products, options) => html("ul", { class: "products" }, products.map((product) => card(product, options)));

function teaching() {
  const found = html("div", {});
  async function find({ target: field }) {
    const q = field.value.trim();
    const { products } = q ? await api("/products", { q }).catch((error) => (toast(error.message), {})) : {};
    if (field.disabled || q !== field.value.trim()) return;
    found.replaceChildren(products?.length === 0 ? html("p", { class: "hint" }, "No product has that name or code.") : list(products ?? [], { teaches: true }));
  }
  const controls = html(
    "div", { style: { display: "grid", gap: "12px", "max-width": "32rem", "margin-bottom": "16px" } },
    html("label", { class: "check" }, html("input", { type: "checkbox", id: "show-reference" }), "Also show my photo to visitors, as a picture of that product"),
    html("label", { class: "field" }, "Another product", html("input", { type: "search", placeholder: "Name or code", "data-teaches": "", oninput: find })),
  );
  return [notice("Teach the catalogue", "Your photo helps to recognise the product that you add it to."), controls, found];
}

function sections({ grade, by_barcode: byBarcode, products, message }, teaches) {
  const [answer, ...others] = products;
  if (grade === "similar") {
    const alike = products.filter(({ confidence }) => confidence >= answer.confidence * ALIKE);
    return [notice("Like these", `It is not surely any of them, and may be missing from the catalogue. ${ADVICE}`), list(alike, { teaches })];
  }
  if (grade === "unknown") return [notice("Not recognised", message || `Nothing in the catalogue is like it. ${ADVICE}`)];
  const rivals = byBarcode ? others.filter(({ confidence }) => confidence > 0) : others;
  return [
    notice("Recognised", byBarcode && "By its barcode."),
    list([answer], { isAnswer: true, teaches }),
    ...(rivals.length ? [notice("Less likely"), list(rivals, { teaches })] : []),
  ];
}

export async function search() {
  const asked = picture();
  const reply = await searchByPicture("product");
  return (view) => {
    const teaches = Boolean(csrfToken && state.get("upload")) && asked === picture();
    view.replaceChildren(...sections(reply, teaches), ...(teaches ? teaching() : []));
  };
}
