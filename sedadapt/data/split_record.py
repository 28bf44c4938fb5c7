"""What a model remembers of its source, so that it is never validated on audio that it was trained on."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sedadapt.data.domain import Recording
from sedadapt.data.splitting import WHOLE, Parts
from sedadapt.errors import InputError

_TELLING_SAMPLES = 1 << 15
_KEY_BYTES = 6


@dataclass(frozen=True)
class Identity:
    """Digests by which a recording is known again: ``sound`` survives renaming, and ``name`` survives re-encoding."""

    sound: str
    name: str

    @classmethod
    def of(cls, recording: Recording, name: str | None = None) -> Self:
        """Reads only the first sound in a recording, with the silence before it."""
        sound, position, wanted = hashlib.blake2b(digest_size=_KEY_BYTES), 0, _TELLING_SAMPLES
        for block in recording.blocks(recording.sample_rate):
            heard = np.flatnonzero(block)[:wanted]
            sound.update(np.stack([heard + position, block[heard]], 1).astype(np.float64).tobytes())
            position, wanted = position + len(block), wanted - len(heard)
            if not wanted:
                break
        named = hashlib.blake2b((name or recording.name).encode(errors="replace"), digest_size=_KEY_BYTES).hexdigest()
        return cls(sound.hexdigest() if wanted < _TELLING_SAMPLES else named, named)


@dataclass(frozen=True)
class SplitRecord:
    """A model's ``history["split"]``. It holds no file's name.

    Attributes:
        trained: The digests of recordings that were trained on, wholly or in part.
        held_out: By digest, what was set aside of a recording.
        validation: Where validation data of its own lay, from the source's folder; None if a part was set aside.
    """

    trained: frozenset[str] = frozenset()
    held_out: dict[str, Parts] = field(default_factory=dict)
    validation: str | None = None

    @classmethod
    def from_json(cls, values: Any) -> Self:
        try:
            held_out = {
                key: Parts(tuple(map(float, each["cuts"])), tuple(map(int, each["held_out"])))
                for key, each in values["held_out"].items()
            }
            place = values["validation"]
            return cls(frozenset(values["trained"].split()), held_out, None if place is None else str(place))
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            raise InputError("the model's record of its validation split is damaged; train it again") from None

    def as_json(self) -> dict[str, Any]:
        held_out = {key: {"cuts": [*each.cuts], "held_out": [*each.held_out]} for key, each in self.held_out.items()}
        return {"trained": " ".join(sorted(self.trained)), "held_out": held_out, "validation": self.validation}

    def after(self, used: Iterable[tuple[Identity, Parts | None]], validation: str | None = None) -> "SplitRecord":
        """The record once these recordings have been trained on, but for the parts given."""
        trained, held_out = set(self.trained), dict[str, Parts]()
        for identity, parts in used:
            if parts != WHOLE:
                trained |= {identity.sound, identity.name}
            if parts:
                held_out |= {identity.sound: parts, identity.name: parts}
        return SplitRecord(frozenset(trained), held_out, validation)

    def parts(self, identity: Identity) -> Parts | None:
        """What was set aside of a recording. A copy of one that was trained on is training audio too."""
        parts = self.held_out.get(key := self._key(identity))
        return None if parts == WHOLE and key in self.trained else parts

    def has_trained_on(self, identity: Identity) -> bool:
        return self._key(identity) in self.trained

    def _key(self, identity: Identity) -> str:
        return identity.sound if identity.sound in self.trained or identity.sound in self.held_out else identity.name
