// What Python packed into the page, by key. In the explorer, `fetch` asks Python for the rest.

async function inflate(blob) {
  const characters = atob(blob);
  const bytes = new Uint8Array(characters.length).map((_, at) => characters.charCodeAt(at));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function openStore(root, fetch) {
  const { places, blobs, ...settings } = JSON.parse(root.querySelector("[data-store]").textContent);
  const opened = new Map();
  const fetched = new Map();
  const parsed = new Map();
  const once = (known, key, make) => known.get(key) ?? known.set(key, make()).get(key);
  const packed = (...parts) => parts.join("/") in places;

  // Undefined for what the page does not hold.
  async function text(...parts) {
    const key = parts.join("/");
    if (!packed(key)) return once(fetched, key, () => fetch?.(key));
    const [blob, place] = places[key];
    return (await once(opened, blob, () => inflate(blobs[blob])))[place];
  }

  return {
    ...settings,
    packed,
    text,
    has: (...parts) => Boolean(fetch) || packed(...parts),
    data: (...parts) => once(parsed, parts.join("/"), async () => JSON.parse((await text(...parts)) ?? null)),
    wording: (name) => new Html(root.querySelector(`[data-text="${name}"]`).innerHTML),
  };
}
