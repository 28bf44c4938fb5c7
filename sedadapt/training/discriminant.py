"""A classifier for a pretrained network, solved for in one step: a linear discriminant, and what the network knows.

The freer a classifier is, the more false alarms it learns from a few clips. This one uses only each class's mean.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import linalg
from scipy.special import expit, logit

from sedadapt.models.backbone import EVIDENCE_LOGIT, linear_classifier, usual_spectrum
from sedadapt.models.decision import Decision
from sedadapt.models.detector import Detector
from sedadapt.training.features import LabelledFeatures
from sedadapt.training.loop import Job
from sedadapt.training.pasting import Site, Sounds, flattening, limited

FEWEST_SHARES, FEWEST_EXAMPLES = 4, 100
"""The classes share the examples as if there were at least so many of them, but each gets at least so many."""

LIKENESSES = 3
"""How many of the network's known classes stand for a class: those that its clips raise, and nothing else does."""

EVENT_WEIGHT, NOISE_WEIGHT = 2, 0.1
"""How much the events, and steady noise, count in the covariance, against the site."""

HEARD_SHARES, BARS = (0.07, 0.18), (0.88, 0.2)
"""Where a class turns on, from the site's mean score at 0 to its examples' at 1, by the share of the site that is
nearer to the examples. A rare class must be plain to be believed; a common one need not."""

NAMED_PROBABILITY = 0.1
"""The network's own probability at which a class that is only named turns on."""

LOGIT_SPAN = 5
"""The logits between the site's mean score and the examples'."""

_BATCH = 128


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What a classifier is solved from.

    Attributes:
        site: Where it will listen.
        events: The sounds of each class that has some.
        others: Sounds of no class. They are pasted too, or whatever is pasted would be taken for an event.
        examples: About how many patches to use of the events, and as many of the site.
        known_share: The weight of the network's known classes in a score, from 0 to 1.
    """

    site: Site
    events: Mapping[str, Sounds]
    others: Sequence[Sounds]
    examples: int
    known_share: float


def source_sounds(detector: Detector, source: LabelledFeatures) -> tuple[dict[str, Sounds], list[Sounds]]:
    """A source's events by class, and its other sounds. One that has a background is equalised, as a site is."""
    front, frames = detector.front_end, -(-detector.backbone.patch_hops // detector.hops_per_frame)
    plain = source.clean or source.silent
    gains = 1 / usual_spectrum(front) if plain else limited(flattening(source, front), front)
    events = {name: Sounds.of_class(source, gains, column, frames) for column, name in enumerate(detector.classes)}
    others = [] if plain else [Sounds.between_events(source, gains, frames)]
    return {name: own for name, own in events.items() if own.chances.any()}, [o for o in others if o.chances.any()]


def solved(detector: Detector, lesson: Lesson, job: Job) -> Detector:
    """A copy with a new classifier and decision. ``history["likenesses"]`` has the known classes that each draws on."""
    detector, rng = detector.copy(), np.random.default_rng([job.seed, job.key])
    detector.mapping.layers[-1].scales.assign(np.ones(detector.backbone.width))
    backbone, named = detector.backbone, detector.history.get("named", {})
    kernel, centres, bars = np.zeros((backbone.width, len(detector.classes))), *np.zeros((2, len(detector.classes)))
    bars += 1
    if lesson.events:
        columns = [detector.classes.index(name) for name in lesson.events]
        statistics = _Statistics.of(detector, lesson, rng, job)
        likenesses = statistics.likenesses([[backbone.column(n) for n in named.get(c, [])] for c in lesson.events])
        kernel[:, columns], centres[columns], bars[columns] = statistics.scores(likenesses, lesson.known_share)
    for column, name in enumerate(detector.classes):
        if name in named and name not in lesson.events:
            kernel[[backbone.column(each) for each in named[name]], column] = 1 / LOGIT_SPAN
            bars[column] = np.logaddexp(0, logit(NAMED_PROBABILITY) - EVIDENCE_LOGIT) / LOGIT_SPAN
    classifier = linear_classifier(*kernel.shape)
    classifier.get_layer("sums").set_weights([LOGIT_SPAN * kernel, -LOGIT_SPAN * centres])
    classifier.get_layer("average").bias.assign(-LOGIT_SPAN * bars)
    known = kernel[backbone.width - len(backbone.known) :].T
    drawn_on = [[backbone.known[i] for i in np.argsort(-own)[: np.count_nonzero(own)]] for own in known]
    detector = detector.with_head(classifier, Decision([1] * len(bars), smoothing_frames=1))
    return detector.noting(likenesses=dict(zip(detector.classes, drawn_on, strict=True)))


@dataclass(frozen=True, kw_only=True)
class _Statistics:
    """What is kept of the examples' features.

    Attributes:
        heard: The site's frames, ``[examples, features]``.
        negatives: Those, and the other sounds pasted.
        noise: Steady noise and silence.
        means: Of each class's pasted events, ``[classes, features]``.
        scatter: The mean over classes of their second moments about the negatives' mean, without the known classes.
        raised: The mean probability of each known class on each class's own clips, ``[classes, known]``.
    """

    heard: np.ndarray
    negatives: np.ndarray
    noise: np.ndarray
    means: np.ndarray
    scatter: np.ndarray
    raised: np.ndarray

    @classmethod
    def of(cls, detector: Detector, lesson: Lesson, rng: Generator, job: Job) -> "_Statistics":
        site, backbone = lesson.site, detector.backbone
        own = backbone.width - len(backbone.known)
        each = max(lesson.examples // max(len(lesson.events), FEWEST_SHARES), min(FEWEST_EXAMPLES, lesson.examples))
        frames = rng.permutation(len(site.features))[: lesson.examples]
        other, plain = lesson.examples // 2 // max(len(lesson.others), 1) + 1, each // 5 + 1
        done, total = 0, len(frames) + other * len(lesson.others) + (each + plain) * len(lesson.events)

        def embedded(make: Callable[[int], np.ndarray], count: int) -> np.ndarray:
            nonlocal done
            parts = []
            for first in range(0, count, _BATCH):
                parts.append(backbone.embedded(make(size := min(_BATCH, count - first))))
                job.progress(job.task, done := done + size, total)
            return np.concatenate(parts)

        remaining = iter(frames)
        heard = embedded(lambda size: site.patches(np.fromiter(remaining, int, size)), len(frames))
        negatives = np.concatenate([heard, *(embedded(partial(site.pasted, s, rng), other) for s in lesson.others)])
        centre, means, raised, scatter = negatives.mean(0), [], [], np.zeros((own, own), np.float32)
        for sounds in lesson.events.values():
            clips = embedded(partial(sounds.drawn, rng, hops=site.hops), plain)
            pasted = embedded(partial(site.pasted, sounds, rng), each)
            pasted = (pasted if len(pasted) else clips) - centre
            means.append(pasted.mean(0) + centre)
            scatter += pasted[:, :own].T @ pasted[:, :own] / len(pasted) / len(lesson.events)
            raised.append(_probabilities(clips[:, own:]).mean(0))
        noise = backbone.embedded(site.eventless(detector, rng))
        return cls(
            heard=heard,
            negatives=negatives,
            noise=noise,
            means=np.array(means),
            scatter=scatter,
            raised=np.array(raised),
        )

    def likenesses(self, named: Sequence[Sequence[int]]) -> np.ndarray:
        """Weights ``[features, classes]`` on the known classes that are named for each class, or are most like it."""
        own, weights = len(self.scatter), np.zeros(self.means.shape)
        elsewhere = self.raised.sum(0) + 10 * _probabilities(self.negatives[:, own:]).mean(0)
        merits = np.sqrt(self.raised) * self.raised / (elsewhere + 1e-9)
        for row, merit, columns in zip(weights, merits, named, strict=True):
            best = np.argsort(-merit)[:LIKENESSES]
            row[columns or own + best] = 1 if columns else merit[best]
        return weights.T

    def scores(self, likenesses: np.ndarray, known_share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A kernel, centres and bars. ``features @ kernel - centres`` is 0 for the site and 1 for a class's events."""
        own, negatives = len(self.scatter), self.negatives
        covariance = np.cov(negatives[:, :own].T, bias=True, dtype=np.float32) + EVENT_WEIGHT * self.scatter
        noise = (self.noise - negatives.mean(0))[:, :own]
        covariance += NOISE_WEIGHT * noise.T @ noise / len(noise)
        covariance += (np.trace(covariance) / own + 1e-9) * np.eye(own)
        factor, direction = linalg.cho_factor(covariance), np.zeros_like(likenesses)
        kept = np.ones((len(negatives), len(self.means)), np.float32)
        for _ in range(8):  # The site may hold the classes too. What a pass takes for them, the next leaves out.
            shares = kept / kept.sum(0)
            gaps = self.means.T - (centres := negatives.T @ shares)
            direction[:own] = linalg.cho_solve(factor, gaps[:own])
            kernel = np.zeros_like(likenesses)
            for part, weight in ((direction, 1 - known_share), (likenesses, known_share)):
                values = negatives @ part.astype(np.float32)
                spread = np.sqrt((shares * np.square(values - (shares * values).sum(0))).sum(0))
                kernel += weight * part / (spread + 1e-9)
            kernel /= np.maximum((kernel * gaps).sum(0), 1e-9)
            values = negatives @ kernel.astype(np.float32) - (centre := (kernel * centres).sum(0))
            kept = (values < 0.5).astype(np.float32)
        bars = np.interp(1 - kept[: len(self.heard)].mean(0), HEARD_SHARES, BARS)
        return kernel, centre, np.maximum(bars, (self.noise @ kernel - centre).max(0))


def _probabilities(evidence: np.ndarray) -> np.ndarray:
    return expit(np.log(np.expm1(evidence) + 1e-9) + EVIDENCE_LOGIT)


def fit_pretrained(detector: Detector, source: LabelledFeatures, job: Job, *, examples: int) -> Detector:
    """A detector for no site in particular. Having heard no other sounds, it leans on what the network knows."""
    site = Site.of_noise(detector, detector.backbone.patch_hops, np.random.default_rng(job.seed))
    events, others = source_sounds(detector, source)
    detector = solved(
        detector, Lesson(site=site, events=events, others=others, examples=examples, known_share=0.5), job
    )
    detector.log_mel.set_gains(next(iter(events.values())).gains if events else site.gains)
    return detector
