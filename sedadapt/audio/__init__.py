"""Finding, decoding, resampling and writing audio. Samples are mono float32 with full scale at 1."""

from sedadapt.audio.bandwidth import bandwidth_hz, watch_bandwidth
from sedadapt.audio.channels import chosen_channel, using_channel
from sedadapt.audio.containers import AUDIO_SUFFIXES
from sedadapt.audio.finding import find_audio, walk
from sedadapt.audio.limits import MAX_AMPLITUDE, MAX_CHANNELS, MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, require_supported
from sedadapt.audio.notices import Notice, held_notices, say
from sedadapt.audio.reading import AudioInfo, OpenAudio, open_audio, probe, read_audio, stream_audio
from sedadapt.audio.samples import from_pcm16, resample, resample_blocks, to_pcm16, write_wav

__all__ = [
    "AUDIO_SUFFIXES",
    "MAX_AMPLITUDE",
    "MAX_CHANNELS",
    "MAX_SAMPLE_RATE",
    "MIN_SAMPLE_RATE",
    "AudioInfo",
    "Notice",
    "OpenAudio",
    "bandwidth_hz",
    "chosen_channel",
    "find_audio",
    "from_pcm16",
    "held_notices",
    "open_audio",
    "probe",
    "read_audio",
    "require_supported",
    "resample",
    "resample_blocks",
    "say",
    "stream_audio",
    "to_pcm16",
    "using_channel",
    "walk",
    "watch_bandwidth",
    "write_wav",
]
