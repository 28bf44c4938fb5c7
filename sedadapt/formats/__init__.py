"""One reader and writer per label format, and the files of frame scores."""

from sedadapt.formats.reading import read_labels
from sedadapt.formats.scores import FrameScores, read_scores, score_files, score_writer
from sedadapt.formats.writing import FORMATS, AudioFile, format_of, require_format, write_labels

__all__ = [
    "FORMATS",
    "AudioFile",
    "FrameScores",
    "format_of",
    "read_labels",
    "read_scores",
    "require_format",
    "score_files",
    "score_writer",
    "write_labels",
]
