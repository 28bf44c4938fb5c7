"""Sonic Visualiser's ``.svl`` layers. Its text exports are read as tables."""

from xml.etree import ElementTree

from sedadapt.errors import InputError
from sedadapt.formats.entries import LabelFile, value_of
from sedadapt.formats.text import located


def read_svl(file: LabelFile, text: str) -> None:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{file.path}: not valid XML: {error}") from None
    models = [model for model in root.iter("model") if model.get("type") == "sparse"]
    if len(models) != 1 or not (rate := models[0].get("sampleRate", "")).isdecimal() or not float(rate):
        raise InputError(f"{file.path}: expected one layer of regions, boxes or instants, with its sample rate")
    file.add("")
    for index, point in enumerate(root.iter("point"), 1):
        with located(file.path, place := f"point {index}"):
            first, length = value_of(point.get("frame"), "frame"), value_of(point.get("duration", 0), "duration")
            file.add_event(place, "", first / float(rate), (first + length) / float(rate), point.get("label"))
