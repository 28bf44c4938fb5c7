"""The parts from which a network, a method or an experiment of your own is made."""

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
    "Features",
    "Job",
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
    "mixed",
    "problem_of",
    "scores_of",
    "segment_scores",
    "synthetic_domain",
    "unlabelled",
    "varied",
    "voice_discriminator",
]
