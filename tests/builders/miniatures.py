"""Miniature data sets in the published layouts, quirks included. Each class is a tone of its own over noise.

``install(manual_dir, ...)`` writes them unpacked, which is enough for ``tfds:`` with ``TFDS_MANUAL_DIR`` set and
needs neither a download nor a matching hash. ``publish`` packs them as their authors did.
"""

import hashlib
import shutil
import tarfile
import zipfile
import zlib
from dataclasses import replace

import numpy as np
import py7zr
import soundfile
from scipy import signal

VOICE_CLASSES = ["babycry", "glassbreak", "gunshot"]
TUT_CLASSES = ["brakes squeaking", "car", "children", "large vehicle", "people speaking", "people walking"]
DEVELOPMENT, EVALUATION = "TUT-sound-events-2017-development", "TUT-sound-events-2017-evaluation"
TUT_HELD_OUT = {1: ["a010", "b008"], 2: ["a003", "b009"], 3: ["a008", "b003"], 4: ["a001", "b005"]}
PAIRED_LAGS = [0.73, -0.41, 0.0, 0.25, -0.12, 0.5, -0.3, 0.1, 0.2, -0.6]


def events_of(name, classes, seconds):
    """One ``(onset, offset, label)`` for each class, the same for the same name."""
    onsets = np.random.default_rng(zlib.crc32(name.encode())).uniform(0.2, 0.6, len(classes)) * seconds
    return sorted((round(t, 3), round(t + seconds / 5, 3), c) for t, c in zip(onsets.tolist(), classes, strict=True))


def scene(name, classes, seconds, rate, noise=0.01):
    time = np.arange(round(seconds * rate)) / rate
    audio = np.random.default_rng(zlib.crc32(name.encode())).normal(0, noise, len(time))
    for onset, offset, label in events_of(name, classes, seconds):
        hz = 400 + 450 * (TUT_CLASSES if label in TUT_CLASSES else classes).index(label)
        audio += 0.1 * np.sin(2 * np.pi * hz * time) * ((onset <= time) & (time < offset))
    return audio


def _wav(path, audio, rate, subtype="PCM_16", channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.tile(audio[:, None], channels), rate, subtype)


def _table(path, rows, newline="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join("\t".join(map(str, row)) + newline for row in rows).encode())


def voice(root, seconds=1):
    """Clean in the nested layout, -3 dB flat and -9 dB nested, with the same file names. Splits of 2, 1 and 1."""
    scenes = ["vehicle", "outdoor", "indoor"]
    for top, prefixes, noise in [("clean", ["synthetic"], 0), ("3dB", scenes, 0.02), ("9dB", scenes, 0.04)]:
        audio, annotation, source = (
            root / "voice" / top / ("" if top == "3dB" else part) for part in ("audio", "annotation", "source")
        )
        for prefix in prefixes:
            for word, numbers in {"training": [8, 14], "validation": [21], "test": [207]}.items():
                names = [f"{prefix}_{number:03d}" for number in numbers]
                _table(source / f"{prefix}_source_{word}.txt", [[f"{name}.wav"] for name in names])
                for name in names:
                    _wav(audio / f"{name}.wav", scene(name, VOICE_CLASSES, seconds, 44100, noise), 44100, channels=2)
                    _table(annotation / f"{name}.txt", events_of(name, VOICE_CLASSES, seconds))


def tut_sound_events_2017(root, seconds=1):
    """Eight and two recordings, 24-bit stereo, with CRLF and rows of 2, 3, 5 and 7 columns."""
    development = sorted(name for names in TUT_HELD_OUT.values() for name in names)
    for top, names in [(DEVELOPMENT, development), (EVALUATION, ["a002", "b002"])]:
        for name in names:
            file, events = f"audio/street/{name}.wav", events_of(name, TUT_CLASSES, seconds)
            _wav(root / top / file, scene(name, TUT_CLASSES, seconds, 44100), 44100, "PCM_24", 2)
            if top == DEVELOPMENT:
                _table(root / top / f"non_verified/meta/street/{name}.ann", [*events, (0, 0.1, "children")], "\r\n")
                events = [(file, "street", *event, "mixture", name) for event in events]
            _table(root / top / f"meta/street/{name}.ann", events, "\r\n")
    for fold, held_out in TUT_HELD_OUT.items():
        stem = root / DEVELOPMENT / f"evaluation_setup/street_fold{fold}"
        _table(stem.with_name(f"{stem.name}_test.txt"), [(f"audio/street/{n}.wav", "street") for n in held_out], "\r\n")
        for word, names in {"train": sorted(set(development) - set(held_out)), "evaluate": held_out}.items():
            rows = [(f"audio/street/{n}.wav", "street", *e) for n in names for e in events_of(n, TUT_CLASSES, seconds)]
            _table(stem.with_name(f"{stem.name}_{word}.txt"), rows, "\r\n")


def paired_devices(root, seconds=5):
    """Ten scenes. The low device has another rate, band, level and start; odd scenes are rainy."""
    folder, classes = root / "paired_devices", TUT_CLASSES[1:]
    rows = [("filename", "onset", "offset", "event_label")]
    for index, lag in enumerate(PAIRED_LAGS):
        name, rng = f"scene{index}", np.random.default_rng(index)
        audio = scene(name, classes, seconds, 16000)
        _wav(folder / f"high/{name}.wav", audio, 16000, "PCM_24", 2)
        shift = round(lag * 16000)
        low = np.concatenate([rng.normal(0, 0.01, max(0, shift)), audio[max(0, -shift) :]])
        low = signal.lfilter([0.3, -0.2], 1, low) + rng.normal(0, 0.0005, len(low))
        _wav(folder / f"low/{name}.flac", signal.resample_poly(low, 3, 1), 48000)
        rows += [(f"{name}.wav", *event) for event in events_of(name, classes, seconds)]
    _table(folder / "high/labels.tsv", rows)
    _table(folder / "rain.txt", [[f"scene{index}"] for index in range(1, 10, 2)], "\r\n")


def desed(root, seconds=1):
    """With a clip that has no events, an offset past the end, dots in names and two clips of each video."""
    header, classes = ("filename", "onset", "offset", "event_label"), ["Dog", "Speech"]

    def part(audio, table, names, extra=()):
        for name in names:
            _wav(audio / name, scene(name, classes, seconds, 44100), 44100)
        _table(table, [header, *((n, *e) for n in names[1:] for e in events_of(n, classes, seconds)), *extra])
        table.write_text(table.read_text() + f"{names[0]}\t\t\t\n")

    for split, names in {"train": ["0.wav", "1.wav", "2.wav"], "validation": ["3.wav", "4.wav"]}.items():
        at = f"{split}/synthetic21_{split}/soundscapes"
        part(root / "dcase_synth/audio" / at, root / f"dcase_synth/metadata/{at}.tsv", names)
    names = [f"{video}_{start}.000_{start + 10}.000.wav" for video in ("a_1", "b-2", "c3", "d4") for start in (0, 30)]
    real = root / "DESED_public_eval/dataset"
    part(real / "audio/eval/public", real / "metadata/eval/public.tsv", names, [(names[1], 0.5, seconds + 1, "Cat")])


def urban_sed(root, seconds=1):
    for split, count in {"train": 2, "validate": 1, "test": 1}.items():
        for name in (f"soundscape_{split}_uniform{index}" for index in range(count)):
            top, classes = root / "URBAN-SED_v2.0.0", ["gun_shot", "siren"]
            _wav(top / f"audio/{split}/{name}.wav", scene(name, classes, seconds, 44100), 44100)
            _table(top / f"annotations/{split}/{name}.txt", events_of(name, classes, seconds))
            (top / f"annotations/{split}/{name}.jams").write_text("{}")


def sed_folder(root, seconds=1):
    """The folder ``garden``: five recordings with Audacity labels."""
    for name in "abcde":
        _wav(root / f"garden/{name}.flac", scene(name, ["owl", "wren"], seconds, 22050), 22050)
        _table(root / f"garden/{name}.txt", events_of(name, ["owl", "wren"], seconds))


def install(manual_dir, *generators, **options):
    """Write some of the data sets, or all. ``seconds`` sets the length of each recording."""
    for generate in generators or (voice, tut_sound_events_2017, paired_devices, desed, urban_sed, sed_folder):
        generate(manual_dir, **options)
    return manual_dir


def pack(archive, base, files):
    """An archive of the kind that its name says, with ``files`` under their paths relative to ``base``."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    kinds = {".zip": (zipfile.ZipFile, "w"), ".gz": (tarfile.open, "w:gz"), ".7z": (py7zr.SevenZipFile, "w")}
    opener, mode = kinds[archive.suffix]
    options = {"filters": [{"id": py7zr.FILTER_LZMA2, "preset": 0}]} if archive.suffix == ".7z" else {}
    with opener(archive, mode, **options) as opened:
        for file in files:
            (opened.add if archive.suffix == ".gz" else opened.write)(file, file.relative_to(base).as_posix())


def publish(archives, manual_dir, out):
    """Move what a builder's ``ARCHIVES`` stand for into archives in ``out``. Returns them with their new hashes."""
    published = {}
    for key, archive in archives.items():
        folder = manual_dir / archive.folder
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        audio = [file for file in files if file.suffix == ".wav"]
        parts = {"audio.1": audio[::2], "audio.2": audio[1::2], "audio": audio, "meta": sorted({*files} - {*audio})}
        pack(out / archive.name, folder.parent, parts.get(key.partition(".")[2], files))
        published[key] = replace(
            archive, md5=archive.md5 and hashlib.md5((out / archive.name).read_bytes()).hexdigest()
        )
    for folder in {archive.folder for archive in archives.values()}:
        shutil.rmtree(manual_dir / folder)
    return published
