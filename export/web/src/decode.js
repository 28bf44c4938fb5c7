// An audio file to mono samples. The browser decodes.
import { ADTS, BlobSource, FLAC, Input, MATROSKA, MP3, MP4, OGG, QTFF, WAVE, WEBM } from "mediabunny";
import { downmix } from "./channels.js";
import { LOWEST_RATE, requireWholeWav, restateRate } from "./wav.js";

const FORMATS = [WAVE, FLAC, OGG, MP4, QTFF, WEBM, MATROSKA, MP3, ADTS];
const LENGTH_TOLERANCE_SECONDS = 0.25;
const MAX_MINUTES = 30;
const MAX_BYTES = 2 ** 30;
const MAX_AMPLITUDE = 1000;

/** A whole file, as `{ samples, sampleRate }`. An error's message is to follow the file's name. */
export async function decode(file) {
  if (!file.size) throw new Error("is empty");
  if (file.size > MAX_BYTES) throw tooLarge("1 GiB");
  const { sampleRate, seconds, exact } = await probe(file).catch(unreadable);
  if (seconds > 60 * MAX_MINUTES) throw tooLarge(`${MAX_MINUTES} minutes`);
  const bytes = await file.arrayBuffer();
  requireWholeWav(bytes);
  if (sampleRate < LOWEST_RATE && !restateRate(bytes, LOWEST_RATE)) {
    throw new Error(`is at ${sampleRate} Hz; below ${LOWEST_RATE} Hz, this page reads only WAV`);
  }
  const context = new OfflineAudioContext(1, 1, Math.max(sampleRate, LOWEST_RATE));
  const decoded = await context.decodeAudioData(bytes).catch(unreadable);
  if (exact && decoded.duration < seconds - LENGTH_TOLERANCE_SECONDS) {
    throw new Error(`is truncated: expected ${seconds.toFixed(1)} s of audio, found ${decoded.duration.toFixed(1)} s`);
  }
  const channels = Array.from({ length: decoded.numberOfChannels }, (_, index) => decoded.getChannelData(index));
  if (!channels.every((channel) => channel.every((sample) => Math.abs(sample) <= MAX_AMPLITUDE))) {
    throw new Error(`holds NaN, or samples over ${MAX_AMPLITUDE} times full scale`);
  }
  return { samples: channels.length === 1 ? channels[0] : downmix(channels, sampleRate), sampleRate };
}

const tooLarge = (limit) => new Error(`is over ${limit}, too much for this page; sedadapt detect takes any length`);

function unreadable() {
  throw new Error("is damaged, or is not audio that this browser can read");
}

/** The browser does not tell a file's rate, and resamples unless it is asked for that one. */
async function probe(file) {
  const input = new Input({ source: new BlobSource(file), formats: FORMATS });
  try {
    const track = await input.getPrimaryAudioTrack();
    const seconds = (await track.getDurationFromMetadata()) ?? (await track.computeDuration());
    const exact = [FLAC, MP4].includes(await input.getFormat()); // The others' lengths can be guesses.
    return { sampleRate: await track.getSampleRate(), seconds, exact };
  } finally {
    input.dispose();
  }
}
