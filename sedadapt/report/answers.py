"""What answers changed, from a detector's ``history["answers"]``, in the words of both the report and the terminal."""

from typing import Any

HEADINGS = ("Class", "Yes", "No", "Yes, detected", "No, detected", "Threshold")
NOTE = (
    "Counts are before and after, with each answer held out. Hard cases are asked about most, so this is no accuracy."
)


def summary(record: dict[str, Any]) -> str:
    classes = record["classes"].values()
    count, moved = sum(each["yes"] + each["no"] for each in classes), sum(len({*c["thresholds"]}) > 1 for c in classes)
    learnt = (
        "corrected the network" if record["freedom"] else "left the network as it was, which held-out ones favoured"
    )
    thresholds = f"moved {moved} threshold{'s' * (moved > 1)}" if moved else "gave no reason to move a threshold"
    more = "" if moved or record["freedom"] else " They are kept, and count again with the next ones."
    return f"{count:,} answer{'s' * (count != 1)} {learnt}, and {thresholds}.{more}"


def rows(record: dict[str, Any]) -> list[tuple[str, ...]]:
    """Under ``HEADINGS``."""
    return [
        (
            name,
            *(str(each[key]) for key in ("yes", "no")),
            *(_change(*map(str, each[key])) for key in ("found", "false")),
            _change(*(f"{threshold:.3f}" for threshold in each["thresholds"])),
        )
        for name, each in record["classes"].items()
    ]


def _change(before: str, after: str) -> str:
    return before if before == after else f"{before} to {after}"
