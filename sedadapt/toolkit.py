"""The parts from which a network, a method or an experiment of your own is made."""

from sedadapt.audio import stream_audio, write_wav
from sedadapt.data.domain import Domain, LabelledDomain
from sedadapt.data.memory import memory_recording
from sedadapt.metrics import segment_scores
from sedadapt.mixing.synthetic import synthetic_domain
from sedadapt.models.discriminators import acrnn_discriminator, voice_discriminator
from sedadapt.models.streaming import OneWayGRU, Past
from sedadapt.training.augment import Batch, Variation, crops, decibels, mixed, varied
from sedadapt.training.features import Features, LabelledFeatures
from sedadapt.training.loop import Job, fit_rounds
from sedadapt.training.scoring import scores_of
from sedadapt.training.supervised import Supervised, lagged
from sedadapt.workflows.adapt import problem_of
from sedadapt.workflows.inputs import labelled, unlabelled

__all__ = [
    "Batch",
    "Domain",
    "Features",
    "Job",
    "LabelledDomain",
    "LabelledFeatures",
    "OneWayGRU",
    "Past",
    "Supervised",
    "Variation",
    "acrnn_discriminator",
    "crops",
    "decibels",
    "fit_rounds",
    "labelled",
    "lagged",
    "memory_recording",
    "mixed",
    "problem_of",
    "scores_of",
    "segment_scores",
    "stream_audio",
    "synthetic_domain",
    "unlabelled",
    "varied",
    "voice_discriminator",
    "write_wav",
]
