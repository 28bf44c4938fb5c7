"""The default's choice between YAMNet, which knows what else the world sounds like, and ``compact``."""

import logging

from sedadapt.data.domain import LabelledDomain
from sedadapt.errors import InputError
from sedadapt.models import yamnet
from sedadapt.models.architectures import Architecture, architecture, built_on
from sedadapt.progress import Progress, no_progress
from sedadapt.training.tailoring import Choice, Traits

log = logging.getLogger(__name__)

SHORTEST_EVENT_SECONDS = 0.1
"""A class whose usual event is shorter is lost in YAMNet's patches."""


def chosen_architecture(
    choice: Choice, source: LabelledDomain, *, clips: bool, stepwise: str = "", progress: Progress = no_progress
) -> Architecture:
    """What a choice comes to for a source. With ``auto``, one line says which network it is, and why.

    Args:
        choice: What was asked for.
        source: The labelled audio.
        clips: Whether it was mixed from clips, so that its events' times were not the user's.
        stepwise: Anything that was asked for and needs training step by step.
        progress: Told of a download.
    """
    plain = choice == Choice(choice.arch)
    if choice.arch == yamnet.NAME:
        return built_on(yamnet.yamnet(progress)) if plain else choice.made_for(source)
    if choice.arch != "auto":
        return choice.made_for(source)
    if stepwise or not plain:
        why = f"{stepwise or 'a front end of your own'} was asked for"
    elif not clips and sum(map(len, source.labels.values())) * 2 >= source.examples().total():
        why = "the source's events are timed, and it times them more finely than --arch yamnet"
    elif not (why := _beyond_yamnet(Traits.of(source))):
        try:
            backbone = yamnet.yamnet(progress)
        except InputError as error:
            log.warning("using compact, which raises more false alarms, as YAMNet cannot be had: %s", error)
            return choice.made_for(source)
        log.info("using yamnet: the source is clips that it can hear, and it knows what else a site may sound like")
        return architecture(backbone)
    log.info("using compact: %s", why)
    return choice.made_for(source)


def _beyond_yamnet(traits: Traits) -> str:
    top = yamnet.FRONT_END.mel_max_hz
    if traits.centre_hz > 0.8 * top:
        return f"a class lies around {traits.centre_hz:,.0f} Hz, and YAMNet hears nothing above {top:,.0f} Hz"
    if traits.high_hz < top / 8 or traits.sample_rate < top:
        return f"the sounds lie below {traits.high_hz:,.0f} Hz, in only the lowest of YAMNet's bands"
    if traits.event_seconds < SHORTEST_EVENT_SECONDS:
        return f"a class's events last about {1000 * traits.event_seconds:.0f} ms, too short for YAMNet"
    return ""
