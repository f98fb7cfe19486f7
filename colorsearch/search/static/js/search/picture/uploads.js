// Query pictures, kept in this browser so that Back and Reload find them. The URL holds only a key.

const KEPT_MILLISECONDS = 60 * 60 * 1000;
const files = new Map();

const finished = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** Run `action` on the stored uploads, after dropping old ones. Gives undefined where storage is refused. */
async function withStore(action) {
  try {
    const opening = indexedDB.open("colorsearch");
    opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
    const store = (await finished(opening)).transaction("uploads", "readwrite").objectStore("uploads");
    store.delete(IDBKeyRange.upperBound(Date.now() - KEPT_MILLISECONDS));
    return await finished(action(store));
  } catch {
    return undefined; // Private windows may refuse; the picture then lasts as long as the page.
  }
}

export function keepUpload(file) {
  const key = Date.now();
  files.set(key, file);
  withStore((store) => store.put(file, key));
  return key;
}

export const findUpload = async (key) => files.get(key) ?? withStore((store) => store.get(key));
