// Results of "Similar look".
import { searchByPicture } from "../picture/picture.js";
import { drawResults } from "../results/listing.js";
import * as state from "../state.js";

export async function search() {
  const reply = await searchByPicture("look", [...state.conditions(), ["limit", 100]]);
  return (view) => drawResults(view, reply);
}
