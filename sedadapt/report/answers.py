"""What answers changed, from a detector's ``history["answers"]``, in the words of both the report and the terminal."""

from typing import Any

HEADINGS = ("Class", "Yes", "No", "Yes, detected", "No, detected", "Threshold")
NOTE = (
    "Each answer was held out for its count. One number means no change. Hard cases are asked about most, so these "
    "counts do not measure accuracy."
)


def summary(record: dict[str, Any]) -> str:
    moved = sum(before != after for before, after in (each["thresholds"] for each in record["classes"].values()))
    thresholds = f"moved {moved} threshold{'s' * (moved > 1)}" if moved else "gave no reason to move a threshold"
    if record["network_changed"]:
        return f"The answers taught the network, and {thresholds}."
    return f"The answers {thresholds}. Teaching them to the network did not help on held-out ones; more answers may."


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
