// The microphone, as blocks of mono samples.
import libsamplerate from "@alexanderolsen/libsamplerate-js";

// By default, browsers treat a microphone for speech, which removes other sounds.
const UNTREATED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false, channelCount: 1 };
const MAX_LAG_SECONDS = 20;
const MAX_SAMPLE_RATE = 192_000;
const CAUSES = {
  NotAllowedError: "was refused; allow it in the browser's settings for this site",
  NotFoundError: "none was found",
  NotReadableError: "cannot be opened; another program may be using it",
};

/** Yields blocks at `sampleRate` until `signal` aborts. An error's message is to follow the word "Microphone". */
export async function* listen(sampleRate, signal) {
  if (!isSecureContext) throw new Error("browsers offer one only to pages from https:// or localhost");
  const context = new AudioContext(); // At its own rate: Firefox will not connect a microphone at any other.
  let stream, resampler, awake;
  try {
    const rate = Math.max(context.sampleRate, sampleRate);
    if (rate > MAX_SAMPLE_RATE) throw new Error(`expected a rate of at most ${MAX_SAMPLE_RATE} Hz, got ${rate}`);
    await context.audioWorklet.addModule("tap.js");
    resampler = await libsamplerate.create(1, context.sampleRate, sampleRate, {
      converterType: libsamplerate.ConverterType.SRC_SINC_MEDIUM_QUALITY,
    });
    stream = await navigator.mediaDevices.getUserMedia({ audio: UNTREATED }).catch((error) => {
      throw new Error(CAUSES[error.name] ?? error.message);
    });
    awake = await navigator.wakeLock?.request().catch(() => null); // A phone that sleeps stops listening.
    await context.resume();
    const blocks = tapped(context, stream, signal).getReader();
    let first = context.currentTime;
    for (let block; (block = (await blocks.read()).value); first += block.length / context.sampleRate) {
      if (context.currentTime - first > MAX_LAG_SECONDS) throw new Error("this device is too slow for the detector");
      yield resampler.full(block);
    }
  } finally {
    stream?.getTracks().forEach((track) => track.stop());
    resampler?.destroy();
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
