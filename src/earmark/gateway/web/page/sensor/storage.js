// Keeps the sensor's identity, and its spool of encrypted packets, in IndexedDB.

const VERSION = 1;
const MAX_PACKETS = 100_000; // This is 69 hours of unbroken sound. Beyond it, the oldest are dropped.

const LIVE = 32; // A request starts with this many of the newest packets, so that a backlog delays no alert.
// Gateways below different prefixes of one proxy share an origin, so the name includes the path.
export const NAME = `earmark ${location.pathname}`;

const answer = (request) => new Promise((resolve, reject) => {
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

export async function openStorage() {
  const opening = indexedDB.open(NAME, VERSION);
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore("settings");
    opening.result.createObjectStore("spool", { keyPath: "id", autoIncrement: true });
  };
  const database = await answer(opening);
  const read = (name) => database.transaction(name).objectStore(name);

  // Makes a change in one transaction, and resolves once it is committed.
  const write = (change) => new Promise((resolve, reject) => {
    const transaction = database.transaction(["settings", "spool"], "readwrite");
    Object.assign(transaction, { oncomplete: resolve, onabort: () => reject(transaction.error) });
    change(transaction.objectStore("spool"), transaction.objectStore("settings"));
  });

  return {
    identity: await answer(read("settings").get("identity")),
    waiting: await answer(read("spool").count()),
    // Returns at most `count` packets to send next.
    async nextRequest(count) {
      const spool = read("spool"), oldest = await answer(spool.getAll(null, count));
      if (oldest.length < count) return oldest;
      const walk = spool.openKeyCursor(null, "prev");
      (await answer(walk)).advance(LIVE - 1);
      const newest = await answer(spool.getAll(IDBKeyRange.lowerBound((await answer(walk)).key)));
      return [...newest, ...oldest.slice(0, -LIVE)];
    },

    // Packets that were made with an earlier key are dropped, since the new one cannot check their receipts.
    async setIdentity(identity) {
      await write((spool, settings) => (spool.clear(), settings.put(identity, "identity")));
      Object.assign(this, { identity, waiting: 0 });
    },
    async add(envelope) {
      await write((spool) => {
        spool.add(envelope).onsuccess = ({ target }) => spool.delete(IDBKeyRange.upperBound(target.result - MAX_PACKETS));
      });
      this.waiting = Math.min(MAX_PACKETS, this.waiting + 1);
    },
    async remove(envelopes) {
      await write((spool) => envelopes.forEach(({ id }) => spool.delete(id)));
      this.waiting = Math.max(0, this.waiting - envelopes.length);
    },
  };
}
