"""Praat's TextGrid, in its long and its short form."""

from sedadapt.errors import InputError
from sedadapt.formats.entries import LabelFile
from sedadapt.formats.names import listing
from sedadapt.formats.text import located, shown


def read_textgrid(file: LabelFile, text: str) -> str:
    """Add the labelled intervals or points of one tier, or of tiers that each hold one class. Returns their names."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    try:
        tiers = parseTextgridStr("\n".join([*text.splitlines(), ""]), includeEmptyIntervals=True)["tiers"]
        for tier in tiers:  # Intervals fill a tier, so a file that was cut off shows.
            if tier["class"] == "IntervalTier" and float(tier["entries"][-1][1]) < float(tier["xmax"]) - 1e-3:
                raise ValueError
    except (PraatioException, ValueError, LookupError, AttributeError):
        raise InputError(f"{file.path}: not a whole TextGrid; open it in Praat and save it as a text file") from None
    names = listing(shown(tier["name"]) for tier in tiers)
    if wanted := file.options.label_column:
        if not (tiers := [tier for tier in tiers if tier["name"].casefold() == wanted.casefold()]):
            raise InputError(f"{file.path}: no tier {wanted!r}; it has {names}")
    elif not tiers:
        raise InputError(f"{file.path}: has no tiers")
    labels = [{entry[-1].strip().casefold() for entry in tier["entries"]} - {""} for tier in tiers]
    if sum(map(bool, labels)) > 1 and any(own - {t["name"].casefold()} for t, own in zip(tiers, labels, strict=True)):
        raise InputError(f"{file.path}: the classes could be in any of the tiers {names}; choose with --label-column")
    file.add("")
    for tier in tiers:
        for index, (*times, label) in enumerate(tier["entries"], 1):
            if label.strip():
                with located(file.path, place := f"tier {shown(tier['name'])}, entry {index}"):
                    file.add_event(place, "", times[0], times[-1], label)
    return listing(shown(tier["name"]) for tier in tiers)
