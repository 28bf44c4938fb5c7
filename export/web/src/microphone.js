// The microphone, as blocks of mono samples.

// By default, browsers treat a microphone for speech, which removes other sounds.
const UNTREATED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false, channelCount: 1 };
const MAX_LAG_SECONDS = 20;
const CAUSES = {
  NotAllowedError: "was refused; allow it in the browser's settings for this site",
  NotFoundError: "none was found",
  NotReadableError: "cannot be opened; another program may be using it",
};

/** Yields `{ samples, sampleRate }` until `signal` aborts. An error's message is to follow the word "Microphone". */
export async function* listen(signal) {
  if (!isSecureContext) throw new Error("browsers offer one only to pages from https:// or localhost");
  const context = new AudioContext();
  let stream, awake;
  try {
    await context.audioWorklet.addModule("tap.js");
    stream = await navigator.mediaDevices.getUserMedia({ audio: UNTREATED }).catch((error) => {
      throw new Error(CAUSES[error.name] ?? error.message);
    });
    awake = await navigator.wakeLock?.request().catch(() => null); // A phone that sleeps stops listening.
    await context.resume();
    const blocks = tapped(context, stream, signal).getReader();
    let first = context.currentTime;
    for (let block; (block = (await blocks.read()).value); first += block.length / context.sampleRate) {
      if (context.currentTime - first > MAX_LAG_SECONDS) throw new Error("this device is too slow for the detector");
      yield { samples: block, sampleRate: context.sampleRate };
    }
  } finally {
    stream?.getTracks().forEach((track) => track.stop());
    awake?.release();
    context.close();
  }
}

function tapped(context, stream, signal) {
  const tap = new AudioWorkletNode(context, "tap", { channelCount: 1, channelCountMode: "explicit" });
  context.createMediaStreamSource(stream).connect(tap).connect(context.destination); // The tap's output is silent.
  const [track] = stream.getAudioTracks();
  return new ReadableStream({
    start(queue) {
      const end = (cause) => {
        tap.port.onmessage = track.onended = context.onstatechange = signal.onabort = null;
        cause ? queue.error(new Error(cause)) : queue.close();
      };
      tap.port.onmessage = ({ data }) => queue.enqueue(data);
      track.onended = () => end("was disconnected");
      context.onstatechange = () => context.state === "running" || end("was interrupted by the system");
      signal.onabort = () => end();
      if (signal.aborted) end();
    },
  });
}
