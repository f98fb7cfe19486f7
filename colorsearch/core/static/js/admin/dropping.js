// Lists the files of a drop or a file picker as {name, file}, with whole folders opened.

// From the server, which has the same rules for folders and zips.
const skipping = () => JSON.parse(document.getElementById("skipping-rules").textContent);
const whole = (pattern) => new RegExp(`^(${pattern})$`, "is");
const baseName = (name) => name.slice(name.lastIndexOf("/") + 1);

export const isSidecar = ({ name }) => /\.(xmp|json)$/i.test(name);

export function pickedFiles(input) {
  return [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
}

export async function droppedFiles(transfer) {
  // The items expire with the event, so all are taken before the first wait.
  const items = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const files = [];
  const rules = compiled(skipping());
  for (const { entry, file } of items) {
    if (entry?.isDirectory) await collect(entry, files, rules);
    else files.push({ name: file.name, file });
  }
  return files;
}

/** Leaves out clutter, and puts one empty stand-in, which the server reports, in place of each skipped folder. */
export function withoutSkipped(files) {
  const rules = compiled(skipping());
  const inside = new Map(); // From each folder, with its last slash, to the names in it. Parents come first.
  for (const { name } of files) {
    let folder = "";
    for (const part of name.split("/")) {
      inside.set(folder, (inside.get(folder) ?? new Set()).add(part));
      folder += `${part}/`;
    }
  }
  const parentOf = (name) => name.slice(0, name.lastIndexOf("/", name.length - 2) + 1);
  const wanted = new Set();
  const standIns = [];
  for (const [folder, names] of inside) {
    if (folder && !wanted.has(parentOf(folder))) continue;
    const marked = (marks) => marks.some((mark) => mark.every((name) => names.has(name)));
    const file = new File([], "");
    if (rules.skips(folder, inside.get(parentOf(folder))) || marked(rules.stores)) {
      standIns.push({ name: folder || "The dropped files/", file });
    } else if (marked(rules.libraries)) {
      standIns.push({ name: folder.slice(0, -1) || "The dropped files", file, library: true });
    } else if (!rules.clutter.test(baseName(folder.slice(0, -1)))) {
      wanted.add(folder);
    }
  }
  const kept = ({ name }) => !name.endsWith("/") && wanted.has(parentOf(name)) && !rules.clutter.test(baseName(name));
  return [...standIns, ...files.filter(kept)];
}

function compiled({ rules, clutter, libraries, stores }) {
  const patterns = rules.map(({ path, beside }) => [new RegExp(`/(${path})/$`, "i"), beside && whole(beside)]);
  const skips = (folder, siblings = []) =>
    patterns.some(([path, beside]) => path.test(`/${folder}`.normalize()) && (!beside || [...siblings].some((name) => beside.test(name))));
  return { skips, clutter: whole(clutter), libraries, stores };
}

async function collect(entry, files, rules) {
  const name = entry.fullPath.slice(1);
  // Another program's store may hold a million files, so it is not opened.
  if (entry.isDirectory && rules.skips(`${name}/`)) files.push({ name: `${name}/`, file: new File([], "") });
  else if (rules.clutter.test(entry.name)) return;
  else if (entry.isFile) files.push({ name, file: await new Promise(entry.file.bind(entry)) });
  else {
    const reader = entry.createReader();
    for (;;) {
      const children = await new Promise(reader.readEntries.bind(reader)); // At most 100 at a time.
      if (!children.length) return;
      for (const child of children) await collect(child, files, rules);
    }
  }
}
