"""Giving a pretrained network its classifier: examples are made, heard once, and solved for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit

from sedadapt.models.backbone import EVIDENCE_LOGIT, linear_classifier, usual_spectrum
from sedadapt.models.decision import Decision
from sedadapt.models.detector import Detector
from sedadapt.training.discriminant import Discriminant, Moments, discriminant, likenesses
from sedadapt.training.features import LabelledFeatures
from sedadapt.training.loop import Job, one_blas_thread
from sedadapt.training.pasting import Site, Sounds, flattening, limited
from sedadapt.training.scoring import summarised

FEWEST_SHARES, FEWEST_EXAMPLES = 4, 100
"""The classes share the examples as if there were at least so many of them, but each gets at least so many."""

NAMED_PROBABILITY = 0.07
"""The network's own probability at which a class that is only named turns on."""

LOGIT_SPAN = 5
"""The logits between the site's mean score and the examples'."""

UNADAPTED_KNOWN_SHARE = 0.9
"""A detector that has heard no site's other sounds leans on what the network knows."""

_BATCH = 128


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """What a classifier is solved from.

    Attributes:
        site: Where it will listen.
        events: The sounds of each class that has some.
        others: Sounds of no class. They are pasted too, or whatever is pasted would be taken for an event.
        examples: About how many patches to use of the events, and as many of the site.
        known_share: The trust in the network's known classes, against that in its other features, from 0 to 1.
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


def fit_pretrained(detector: Detector, source: LabelledFeatures, job: Job, *, examples: int) -> Detector:
    """A detector for no site in particular, which expects the source's channel."""
    site = Site.of_noise(detector, detector.backbone.patch_hops, np.random.default_rng(job.seed))
    events, others = source_sounds(detector, source)
    lesson = Lesson(site=site, events=events, others=others, examples=examples, known_share=UNADAPTED_KNOWN_SHARE)
    detector = solved(detector, lesson, job)
    detector.log_mel.set_gains(next(iter(events.values())).gains if events else site.gains)
    return detector


def solved(detector: Detector, lesson: Lesson, job: Job) -> Detector:
    """A copy with a new classifier and decision. ``history["likenesses"]`` has the known classes that each draws on."""
    detector, classes = detector.copy(), detector.classes
    backbone, named = detector.backbone, detector.history.get("named", {})
    detector.mapping.layers[-1].scales.assign(np.ones(backbone.width))
    kernel, centres, bars = np.zeros((backbone.width, len(classes))), np.zeros(len(classes)), np.ones(len(classes))
    event_scores = {}
    if lesson.events:
        fit, samples = _discriminant(detector, lesson, job)
        columns = [classes.index(name) for name in lesson.events]
        kernel[:, columns], centres[columns], bars[columns] = fit.kernel, fit.centres, fit.bars
        for name, column, sample in zip(lesson.events, columns, samples, strict=True):
            scores = expit(LOGIT_SPAN * (sample @ kernel[:, column] - centres[column] - bars[column]))
            event_scores[name] = summarised(scores)
    for column, name in enumerate(classes):
        if name in named and name not in lesson.events:
            kernel[[backbone.column(each) for each in named[name]], column] = 1 / LOGIT_SPAN
            bars[column] = np.logaddexp(0, logit(NAMED_PROBABILITY) - EVIDENCE_LOGIT) / LOGIT_SPAN
    classifier = linear_classifier(*kernel.shape)
    classifier.get_layer("sums").set_weights([LOGIT_SPAN * kernel, -LOGIT_SPAN * centres])
    classifier.get_layer("average").bias.assign(-LOGIT_SPAN * bars)
    known = kernel[backbone.own_features :].T
    drawn_on = [[backbone.known[index] for index in np.argsort(-own)[: np.count_nonzero(own)]] for own in known]
    detector = detector.with_head(classifier, Decision(gap_frames=[1] * len(classes), smoothing_frames=1))
    return detector.noting(likenesses=dict(zip(classes, drawn_on, strict=True)), event_scores=event_scores)


def _discriminant(detector: Detector, lesson: Lesson, job: Job) -> tuple[Discriminant, list[np.ndarray]]:
    """The discriminant of the classes that have events, and the features of a few of each one's examples."""
    site, backbone, rng = lesson.site, detector.backbone, np.random.default_rng([job.seed, job.key])
    own, frames = backbone.own_features, rng.permutation(len(site.features))[: lesson.examples]
    each = max(lesson.examples // max(len(lesson.events), FEWEST_SHARES), min(FEWEST_EXAMPLES, lesson.examples))
    other, plain = lesson.examples // 2 // max(len(lesson.others), 1) + 1, each // 5 + 1
    done, total = 0, len(frames) + other * len(lesson.others) + (each + plain) * len(lesson.events)

    def embedded(make: Callable[[int], np.ndarray], count: int) -> np.ndarray:
        nonlocal done
        parts = []
        with one_blas_thread():
            for first in range(0, count, _BATCH):
                parts.append(backbone.embedded(make(size := min(_BATCH, count - first))))
                job.progress(job.task, done := done + size, total)
        return np.concatenate(parts)

    def raised(features: np.ndarray) -> np.ndarray:
        return expit(np.log(np.expm1(features[:, own:]) + 1e-9) + EVIDENCE_LOGIT).mean(0)

    remaining = iter(frames)
    heard = embedded(lambda size: site.patches(np.fromiter(remaining, int, size)), len(frames))
    negatives = np.concatenate([heard, *(embedded(partial(site.pasted, s, rng), other) for s in lesson.others)])
    centre, scatter = negatives[:, :own].mean(0), np.zeros((own, own), np.float32)
    means, probabilities, samples = [], [], []
    for sounds in lesson.events.values():
        clips = embedded(partial(sounds.drawn, rng, hops=site.hops), plain)
        pasted = embedded(partial(site.pasted, sounds, rng), each)
        pasted = pasted if len(pasted) else clips
        scatter += (apart := pasted[:, :own] - centre).T @ apart / len(pasted) / len(lesson.events)
        means.append(pasted.mean(0))
        probabilities.append(raised(clips))
        samples.append(pasted[:FEWEST_EXAMPLES].astype(np.float16))
    noise, named = backbone.embedded(site.eventless(detector, rng)), detector.history.get("named", {})
    chosen = [[backbone.column(known) - own for known in named.get(name, [])] for name in lesson.events]
    moments = Moments(negatives=negatives, heard=len(heard), noise=noise, means=np.array(means), scatter=scatter)
    like = likenesses(np.array(probabilities), raised(negatives), chosen)
    return discriminant(moments, like, lesson.known_share), samples
