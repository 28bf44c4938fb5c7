"""A source as training and validation data, divided as it was when the model was trained."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sedadapt.data.domain import LabelledDomain
from sedadapt.data.memory import memory_recording
from sedadapt.data.split_record import Identity, SplitRecord
from sedadapt.data.splitting import TRAINING_SHARES, WHOLE, divided, parts_to_set_aside
from sedadapt.data.tfds import is_tfds
from sedadapt.errors import InputError
from sedadapt.events import Mark
from sedadapt.formats.names import listing
from sedadapt.label_options import USUAL, LabelOptions
from sedadapt.mixing.clip_domains import ClipSource
from sedadapt.mixing.clips import split_clips
from sedadapt.workflows.inputs import Data, is_clip_folder, labelled

log = logging.getLogger(__name__)

MAX_CLASSES = 1000


class Split(NamedTuple):
    """``record`` is for the ``history["split"]`` of a model that is trained on ``training``."""

    training: LabelledDomain
    validation: LabelledDomain
    record: dict[str, Any]


def split_source(
    data: Data | None,
    validation: Data | None = None,
    *,
    seed: int,
    options: LabelOptions = USUAL,
    history: Mapping[str, Any] | None = None,
    named: bool = False,
) -> Split:
    """Training and validation data. Without ``validation``, about a fifth of ``data`` is set aside.

    Given the ``history`` of a trained model, that is the same audio as before, whatever has been added since.
    Where classes are ``named``, there may be no ``data``, and both are then a moment of silence.
    """
    if data is None:
        if not named or validation is not None:
            raise InputError("expected a labelled source, or only --audioset classes and no --validation")
        nothing = LabelledDomain("no clips", (memory_recording("silence", np.zeros(16000), 16000),), {"silence": []})
        return Split(nothing, nothing, SplitRecord().as_json())
    earlier = SplitRecord()
    if history is not None and "split" in history:
        earlier = SplitRecord.from_json(history["split"])
    elif history is not None and validation is None:
        log.warning(
            "this model does not record its validation split, so that is worked out again; if the source has changed, "
            "or the model was trained with --validation, give --validation"
        )
    if validation is None and earlier.validation is not None:
        validation = _found_again(earlier.validation, data)
    if validation is not None:
        return _as_given(labelled(data, options.for_several()), labelled(validation, options.for_several()), earlier)
    seed = (history or {}).get("seed", seed)
    if is_clips(data, options):
        return _by_clip(ClipSource.read(Path(str(data))), earlier, seed)
    return _by_recording(labelled(data, options), earlier, seed)


def is_clips(data: Data | None, options: LabelOptions) -> bool:
    return isinstance(data, str | Path) and is_clip_folder(data, options)


def _as_given(source: LabelledDomain, validation: LabelledDomain, earlier: SplitRecord) -> Split:
    _require_usable(source)
    record = earlier.after(((Identity.of(each), None) for each in source.recordings), _place(validation, source))
    # Two sets often number their files alike, so only the sound counts here.
    if seen := [each.name for each in validation.recordings if Identity.of(each).sound in record.trained]:
        unseen = validation.only(validation.labels.keys() - seen)
        if unseen.examples():
            log.warning("%s: leaving out what is also trained on: %s", validation.name, listing(seen))
            validation = unseen
        else:
            log.warning("%s: is also trained on, so its scores flatter; give other --validation", validation.name)
    return Split(source, validation, record.as_json())


def _by_recording(source: LabelledDomain, earlier: SplitRecord, seed: int) -> Split:
    _require_usable(source)
    identities = {each.name: Identity.of(each) for each in source.recordings}
    aside = {name: parts for name, identity in identities.items() if (parts := earlier.parts(identity))}
    if not divided(source, aside)[1].examples():
        fresh = source.only({name for name, each in identities.items() if not earlier.has_trained_on(each)})
        if source.examples() and not fresh.examples():
            raise _lost(source.name)
        aside = parts_to_set_aside(fresh, seed=seed)
    record = earlier.after((identity, aside.get(name)) for name, identity in identities.items())
    return Split(*divided(source, aside), record.as_json())


def _by_clip(source: ClipSource, earlier: SplitRecord, seed: int) -> Split:
    identities = [
        (clip, Identity.of(clip.audio, f"{clip.label}/{Path(clip.audio.name).name}")) for clip in source.clips
    ]
    if not (aside := {clip.audio for clip, identity in identities if earlier.parts(identity)}):
        if not (fresh := [clip for clip, identity in identities if not earlier.has_trained_on(identity)]):
            raise _lost(source.folder.root)
        aside = {clip.audio for clip in split_clips(fresh, TRAINING_SHARES, seed=seed)["validation"]}
    splits = {
        split: [clip for clip in source.clips if (clip.audio in aside) == (split == "validation")]
        for split in TRAINING_SHARES
    }
    if not splits["train"]:
        raise InputError(f"{source.folder.root}: holds only the clips that were set aside for validation")
    training, validation = source.domains(splits, TRAINING_SHARES, seed=seed)
    record = earlier.after((identity, WHOLE if clip.audio in aside else None) for clip, identity in identities)
    return Split(training, validation, record.as_json())


def _place(validation: LabelledDomain, source: LabelledDomain) -> str:
    """Relative to the source, so that both can move, and a shared model tells nothing of its maker's folders."""
    if _is_folder(validation.name) and _is_folder(source.name):
        return Path(os.path.relpath(Path(validation.name).resolve(), Path(source.name).resolve())).as_posix()
    return validation.name if is_tfds(validation.name) else ""


def _found_again(place: str, data: Data) -> str:
    source = str(data) if isinstance(data, str | Path) else data.name
    if place and not is_tfds(place) and _is_folder(source):
        place = os.path.normpath(Path(source).resolve() / place)
    if not (is_tfds(place) or (_is_folder(source) and _is_folder(place))):
        where = f", which is no longer at {place}" * bool(place)
        raise InputError(
            f"the model was trained on all of {source}, with other validation data{where}; give --validation"
        )
    log.info("validating on %s, as in training", place)
    return place


def _is_folder(name: str) -> bool:
    return os.path.isdir(name)  # noqa: PTH112 (a domain's name may be empty, or no path at all)


def _lost(source: object) -> InputError:
    return InputError(f"{source}: lacks the audio that was set aside when the model was trained; give --validation")


def require_classes(name: str, count: int) -> None:
    if not 1 <= count <= MAX_CLASSES:
        raise InputError(f"{name}: expected events of 1 to {MAX_CLASSES} classes, got {count}")


def _require_usable(source: LabelledDomain) -> None:
    """What can be refused before any audio is read."""
    if source.classes:
        require_classes(source.name, len(source.classes))
    own = (source.marks.get(name, []) for name in source.labels)
    if source.examples() and all(Mark() in marks and all(mark.value != 0 for mark in marks) for marks in own):
        raise InputError(
            f"{source.name}: only some events are marked, so nothing shows where a class is absent; label a few "
            "stretches in full, each with a row called checked"
        )
