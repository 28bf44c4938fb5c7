"""The kinds of file that hold audio, by name and by content."""

import re

_AUDIO = {
    "wav": "wav wave bwf rf64",
    "w64": "w64",
    "aiff": "aif aiff aifc",
    "caf": "caf",
    "au": "au snd",
    "flac": "flac",
    "wv": "wv",
    "ape": "ape",
    "tta": "tta",
    "tak": "tak",
    "shn": "shn",
    "mp3": "mp3 mp2 mpa mpga",
    "aac": "aac adts",
    "loas": "loas latm",
    "ac3": "ac3",
    "eac3": "eac3 ec3",
    "dts": "dts",
    "amr": "amr awb",
    "ogg": "ogg oga opus spx",
    "mov": "m4a m4b m4r 3ga",
    "matroska": "mka weba",
    "asf": "wma",
    "mpc": "mpc",
    "mpc8": "mpc",
    "nistsphere": "sph nist",
    "ircam": "ircam",
    "sox": "sox",
    "voc": "voc",
    "dsf": "dsf",
    "dss": "dss",
    "oma": "oma aa3",
    "qcp": "qcp",
    "rm": "ra",
    "gsm": "gsm",
    "g722": "g722",
}
_VIDEO = {
    "mov": "mp4 m4v mov qt 3gp 3gpp 3g2 f4v",
    "matroska": "mkv webm",
    "asf": "wmv asf",
    "ogg": "ogv",
    "avi": "avi",
    "flv": "flv",
    "mpegts": "ts mts m2ts",
    "mpeg": "mpg mpeg vob",
    "mxf": "mxf",
    "nut": "nut",
    "dv": "dv",
    "dhav": "dav",
    "rm": "rm rmvb",
}


def _suffixes(*groups: str) -> frozenset[str]:
    return frozenset(f".{suffix}" for group in groups for suffix in group.split())


DEMUXERS = ",".join(_AUDIO | _VIDEO)
"""FFmpeg picks one of these by content. Those left out include playlists, which open other files and URLs."""

VIDEO_SUFFIXES = _suffixes(*_VIDEO.values())
AUDIO_SUFFIXES = _suffixes(*_AUDIO.values()) | VIDEO_SUFFIXES
UNREADABLE_SUFFIXES = _suffixes("w4v wac zc sud x3a ds2 msv dvf m4p aax raw pcm aup aup3 m3u m3u8 pls")
"""Recorders' own formats, samples with no header, editors' projects and playlists."""

SIGNATURE_BYTES = 1024
SIGNATURE = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....(WAVE|AVI )|riff\x2e\x91|FORM....AIF|caff\0|\.snd\0|fLaC|OggS|wvpk|TTA1|ID3[\2-\4]\0"
    rb"|....ftyp(?!hei|avi|mif|crx)|\x1aE\xdf\xa3|FLV\x01|\x30\x26\xb2\x75|#!AMR|nut/mul|\0\0\x01\xba"
    rb"|Creative Voice|MAC .\x0f|NIST_1A|G@.{186}(G.{187}){4}",
    re.DOTALL,
)
"""Matches the start of a file that says what it is."""
