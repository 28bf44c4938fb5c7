// The microphone, as blocks of mono samples.

// By default, browsers treat a microphone for speech, which removes other sounds.
const UNTREATED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false, channelCount: 1 };
const MAX_LAG_SECONDS = 20;
const SILENT_SECONDS = 1.5; // A switch on the microphone gives zeros, and the browser does not know of it.
const CAUSES = {
  NotAllowedError: "was refused; allow it in the browser's settings for this site",
  NotFoundError: "none was found",
  NotReadableError: "cannot be opened; another program may be using it",
};

/**
 * Yields `{ samples, sampleRate }` until `signal` aborts. `onMuted` is told at the start whether the microphone is
 * muted, and then of each change. An error's message is to follow the word "Microphone".
 */
export async function* listen(signal, onMuted) {
  if (!isSecureContext) throw new Error("browsers offer one only to pages from https:// or localhost");
  const context = new AudioContext();
  const aborted = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  aborted.catch(() => {});
  const unlessStopped = (promise) => Promise.race([promise, aborted]);
  let opening, awake;
  try {
    await unlessStopped(context.audioWorklet.addModule("tap.js"));
    opening = navigator.mediaDevices.getUserMedia({ audio: UNTREATED }).catch((error) => {
      throw new Error(CAUSES[error.name] ?? error.message);
    });
    const stream = await unlessStopped(opening);
    awake = navigator.wakeLock?.request().catch(() => null); // A phone that sleeps stops listening.
    await unlessStopped(context.resume());
    const blocks = tapped(context, stream, signal, onMuted).getReader();
    let first = context.currentTime;
    for (let block; (block = (await blocks.read()).value); first += block.length / context.sampleRate) {
      if (context.currentTime - first > MAX_LAG_SECONDS) throw new Error("this device is too slow for the detector");
      yield { samples: block, sampleRate: context.sampleRate };
    }
  } finally {
    // A request for permission cannot be withdrawn, so a microphone that is granted later is closed then.
    opening?.then((stream) => stream.getTracks().forEach((track) => track.stop())).catch(() => {});
    awake?.then((lock) => lock?.release());
    context.close();
  }
}

function tapped(context, stream, signal, onMuted) {
  const tap = new AudioWorkletNode(context, "tap", { channelCount: 1, channelCountMode: "explicit" });
  context.createMediaStreamSource(stream).connect(tap).connect(context.destination); // The tap's output is silent.
  const [track] = stream.getAudioTracks();
  let [muted, zeros, told] = [track.muted, 0, undefined];
  const tell = () => {
    const now = muted || zeros > SILENT_SECONDS * context.sampleRate;
    if (now !== told) onMuted((told = now));
  };
  return new ReadableStream({
    start(queue) {
      const end = (cause) => {
        tap.port.onmessage = context.onstatechange = signal.onabort = null;
        track.onended = track.onmute = track.onunmute = null;
        cause ? queue.error(new Error(cause)) : queue.close();
      };
      tap.port.onmessage = ({ data }) => {
        zeros = data.some(Boolean) ? 0 : zeros + data.length;
        tell();
        queue.enqueue(data);
      };
      track.onmute = track.onunmute = ({ type }) => {
        muted = type === "mute";
        tell();
      };
      track.onended = () => end("was disconnected");
      context.onstatechange = () => context.state === "running" || end("was interrupted by the system");
      signal.onabort = () => end();
      tell();
      if (track.readyState === "ended") track.onended();
    },
  });
}
