// Sends files to the server in chunks, going on from whatever the server already holds.

import { isSidecar } from "./dropping.js";

const CHUNK_BYTES = 8 * 1024 * 1024;
const FILES_PER_ANNOUNCEMENT = 1000;
const PARALLEL_FILES = 2;
const LONGEST_PAUSE_SECONDS = 30;
// 429, 502, 503 and 504 come from a busy or restarting server: 20 attempts span 8 minutes.
const TRANSIENT_STATUSES = [429, 502, 503, 504];
const MAX_TRANSIENT_ATTEMPTS = 20;
const MAX_ERROR_ATTEMPTS = 3;
const RESUME_ADVICE = "drop the same files again: the upload goes on where it stopped.";
const FLICKR_RECORD = /^photo_\d+.*\.json$/i;

class Refusal extends Error {}

export class Uploader {
  /** `form` holds the CSRF token and the import's options; `show` is told {url, sent, total, trouble}. */
  constructor(form, show) {
    this.form = form;
    this.show = show;
    this.status = { url: null, sent: 0, total: 0, trouble: "" };
  }

  /** `files` is a list of {name, file}, where the name includes the dropped folders. */
  async upload(files) {
    const queue = await this.announce(files);
    this.update({
      total: queue.reduce((sum, { file }) => sum + file.size, 0),
      sent: queue.reduce((sum, { received }) => sum + received, 0),
    });
    // A picture must find its sidecar there, or a rejected one would be public for a moment.
    await this.sendAll(queue.filter(isSidecar));
    await this.sendAll(queue.filter((each) => !isSidecar(each)));
  }

  async sendAll(queue) {
    const sendNext = async () => {
      while (queue.length) await this.send(queue.shift());
    };
    // Wait for every sender, or the progress of one would replace the error message of another.
    const outcomes = await Promise.allSettled(Array.from({ length: PARALLEL_FILES }, sendNext));
    const failure = outcomes.find(({ status }) => status === "rejected");
    if (failure) throw failure.reason;
  }

  async announce(files) {
    const queue = [];
    const withRecords = files.some(({ file }) => FLICKR_RECORD.test(file.name));
    for (let start = 0; start < files.length; start += FILES_PER_ANNOUNCEMENT) {
      const some = files.slice(start, start + FILES_PER_ANNOUNCEMENT);
      const reply = await this.request(this.form.dataset.uploadUrl, "POST", JSON.stringify({
        import_id: Number(this.form.dataset.importId) || null,
        publish: this.form.elements.publish?.checked,
        restore: this.form.elements.restore?.checked,
        albums: this.form.elements.albums?.checked,
        with_records: withRecords,
        files: some.map(({ name, file, library }) => ({ name, size: file.size, modified: file.lastModified, library })),
      }));
      this.form.dataset.importId = reply.import_id;
      this.update({ url: reply.url });
      queue.push(...reply.uploads.map((upload, index) => ({ ...upload, ...some[index] })));
    }
    return queue;
  }

  async send({ url, name, file, received }) {
    while (received < file.size) {
      const chunk = await file.slice(received, received + CHUNK_BYTES).arrayBuffer().catch(() => {
        throw new Refusal(`${name} was moved or changed during its upload.`);
      });
      const reply = await this.request(`${url}?offset=${received}`, "PUT", chunk);
      this.update({ sent: this.status.sent + reply.received - received });
      received = reply.received;
    }
  }

  /** Outlasts a lost connection or a restarting server. Both kinds of request are safe to repeat. */
  async request(url, method, body) {
    const headers = { "X-CSRFToken": this.form.elements.csrfmiddlewaretoken.value };
    let errorCount = 0;
    for (let pause = 1; ; pause = Math.min(pause * 2, LONGEST_PAUSE_SECONDS)) {
      const response = await fetch(url, { method, body, headers, redirect: "manual" }).catch(() => null);
      const reply = await response?.json().catch(() => null);
      if (response?.ok && reply) {
        this.update({ trouble: "" });
        return reply;
      }
      if (response?.type === "opaqueredirect" || [401, 403].includes(response?.status)) {
        throw new Refusal(`You are logged out. Log in and ${RESUME_ADVICE}`);
      }
      let trouble = "The connection was lost.";
      if (response) {
        const isTransient = TRANSIENT_STATUSES.includes(response.status);
        if (response.status >= 400 && response.status < 500 && !isTransient) {
          throw new Refusal(reply?.message ?? `The server refused the upload (HTTP ${response.status}).`);
        }
        trouble = reply?.message ?? `The server ${response.ok ? "sent an invalid response" : "failed"} (HTTP ${response.status}).`;
        if (++errorCount >= (isTransient ? MAX_TRANSIENT_ATTEMPTS : MAX_ERROR_ATTEMPTS)) {
          throw new Refusal(`${trouble} The upload stopped after ${errorCount} attempts. Check the server's log, then ${RESUME_ADVICE}`);
        }
      }
      this.update({ trouble: `${trouble} Trying again…` });
      await new Promise((resolve) => setTimeout(resolve, pause * 1000));
    }
  }

  update(changes) {
    this.show(Object.assign(this.status, changes));
  }
}
