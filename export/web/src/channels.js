// From any number of channels to one, by the rule of sedadapt/audio/channels.py, judged once for the whole file.

const FRAME_SECONDS = 0.1; // Whole cycles of mains hum, at 50 Hz and at 60.
const FEWEST_FRAMES = 8;
const STEADY_DB = 2;
const SILENT_POWER = 10 ** (-70 / 10);
const FAINT_SHARE = 10 ** (-25 / 10);
const MIRRORED = -0.95;

/** Averages the channels that hear something, and turns over one that mirrors the first. */
export function downmix(channels, sampleRate) {
  const rises = risesOf(channels, Math.round(FRAME_SECONDS * sampleRate));
  const lively = channels.filter((_, index) => rises[index] >= STEADY_DB || Math.max(...rises) < 2 * STEADY_DB);
  const powers = new Map(lively.map((channel) => [channel, covariance(channel, channel)]));
  const least = Math.min(SILENT_POWER, FAINT_SHARE * Math.max(...powers.values()));
  const kept = lively.filter((channel) => powers.get(channel) >= least);
  const mono = new Float32Array(channels[0].length);
  for (const channel of kept) {
    const mirrored = covariance(channel, kept[0]) < MIRRORED * Math.sqrt(powers.get(channel) * powers.get(kept[0]));
    const weight = (mirrored ? -1 : 1) / kept.length;
    for (let sample = 0; sample < mono.length; sample++) mono[sample] += weight * channel[sample];
  }
  return mono;
}

/** How far each channel's level rises above its background: as it is, or with high frequencies stressed. */
function risesOf(channels, frameSamples) {
  const powers = channels.map((channel) => framePowers(channel, frameSamples));
  const sounding = (_, frame) => powers.some(([plain]) => plain[frame] > 0);
  const rise = (frames) => {
    const levels = frames.filter(sounding).map((power) => 10 * Math.log10(power + 1e-10));
    return levels.length < FEWEST_FRAMES ? 0 : levels.sort().at(-1) - levels[levels.length >> 2];
  };
  return powers.map((both) => Math.max(...both.map(rise)));
}

function framePowers(channel, frameSamples) {
  const [plain, stressed] = [0, 0].map(() => new Float64Array(Math.floor(channel.length / frameSamples)));
  for (let frame = 0; frame < plain.length; frame++) {
    const samples = channel.subarray(frame * frameSamples, (frame + 1) * frameSamples);
    for (let at = 0; at < frameSamples; at++) {
      plain[frame] += samples[at] ** 2 / frameSamples;
      if (at) stressed[frame] += (samples[at] - samples[at - 1]) ** 2 / frameSamples;
    }
  }
  return [plain, stressed];
}

function covariance(a, b) {
  let [sumA, sumB, products] = [0, 0, 0];
  for (let sample = 0; sample < a.length; sample++) {
    const x = a[sample] - a[0]; // So that a constant's power is exactly 0.
    const y = b[sample] - b[0];
    sumA += x;
    sumB += y;
    products += x * y;
  }
  return (products - (sumA * sumB) / a.length) / a.length;
}
