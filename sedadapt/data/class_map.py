"""Bringing label sets that name their classes differently into one."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from sedadapt.data.domain import LabelledDomain
from sedadapt.errors import InputError
from sedadapt.events import Mark


@dataclass(frozen=True)
class ClassMap:
    """New names for some classes, and classes whose sounds are to count as background. Both go by the old names."""

    rename: Mapping[str, str] = field(default_factory=dict)
    ignore: Collection[str] = ()

    def __call__(self, label: str) -> str | None:
        return None if label in self.ignore else self.rename.get(label, label)

    def check(self, labels: Iterable[str]) -> None:
        """Refuse a name that is none of ``labels``: it is most likely mistyped."""
        known = set(labels)
        if strangers := sorted({*self.rename, *self.ignore} - known):
            raise InputError(
                f"cannot rename or ignore {', '.join(strangers)}: the classes are {', '.join(sorted(known))}"
            )

    def applied(self, domain: LabelledDomain) -> LabelledDomain:
        labels = {
            name: [replace(event, label=label) for event in events if (label := self(event.label))]
            for name, events in domain.labels.items()
        }
        joined = Counter(map(self, domain.classes))

        def holds(mark: Mark) -> bool:
            """That one class is absent says nothing of another that it is joined with."""
            return mark.label is None or (bool(new := self(mark.label)) and (mark.value != 0 or joined[new] == 1))

        marks = {
            name: [replace(mark, label=mark.label and self(mark.label)) for mark in filter(holds, own)]
            for name, own in domain.marks.items()
        }
        return replace(domain, labels=labels, marks=marks)
