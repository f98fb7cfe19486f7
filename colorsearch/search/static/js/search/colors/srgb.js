// Mixing and painting sRGB colours, written as "#rrggbb".

const channels = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));

export function mix(hex, other, amount) {
  const target = channels(other);
  const mixed = channels(hex).map((value, index) => Math.round(value + (target[index] - value) * amount));
  return `#${mixed.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

/** CSS properties for a patch of colour: --ink is black or white, whichever has more WCAG contrast on it. */
export function paint(hex) {
  const [red, green, blue] = channels(hex).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
  return { "--color": hex, "--ink": 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff" };
}
