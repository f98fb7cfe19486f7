// Keeps the admin's note on the image-text model current, and removes it once the model is ready.

const PAUSE_MS = { failed: 30_000, other: 2000 };

for (let note; (note = document.getElementById("model-status")); ) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS[note.dataset.state] ?? PAUSE_MS.other));
  const reply = await fetch(location.href).catch(() => null);
  if (!reply?.ok) continue;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("model-status");
  note.replaceWith(fresh ?? "");
}
