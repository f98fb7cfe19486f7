// Writes the time left beside each progress bar, from how far the bar has moved in the last minute.

const WINDOW_MS = 60_000;
const samples = new Map();

export function showTimeLeft(bars) {
  const now = performance.now();
  for (const bar of bars) {
    const recent = (samples.get(bar.id) ?? []).filter(({ at }) => now - at < WINDOW_MS);
    samples.set(bar.id, [...recent, { at: now, value: bar.value }]);
    const moved = recent.length ? bar.value - recent[0].value : 0;
    const seconds = ((bar.max - bar.value) * (now - recent[0]?.at)) / moved / 1000;
    bar.nextElementSibling.querySelector(".time-left").textContent = moved > 0 ? `, ${inWords(seconds)} left` : "";
  }
}

function inWords(seconds) {
  if (seconds < 60) return `about ${Math.ceil(seconds / 5) * 5} s`;
  return seconds < 5400 ? `about ${Math.round(seconds / 60)} min` : `about ${(seconds / 3600).toFixed(1)} h`;
}
