import pytest

from sedadapt import Adversarial, Match, Remix
from sedadapt.adaptation.methods import chain_of
from sedadapt.errors import InputError


def test_settings_reach_their_own_stage():
    chain = chain_of("match()+ remix (steps=7) +adversarial(learning_rate=1e-5, label_weight=1e+1,remix=True)")
    assert list(chain.stages) == [Match(), Remix(steps=7), Adversarial(learning_rate=1e-5, label_weight=10, remix=True)]


def test_a_method_of_ones_own_takes_any_literal():
    (stage,) = chain_of("types:SimpleNamespace(name='mine', bands=(1, -2))").stages
    assert vars(stage) == {"name": "mine", "bands": (1, -2)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((f"remix({rest}", "plain values") for rest in ("3)", "steps=3", "steps=x)", "steps=1)(steps=2)", "**{})")),
        ("remix(steps=1, steps=2)", "plain values"),
        ("remix(steps=int('3'))", "plain values"),
        *((f"remix(steps={value})", "whole number") for value in ("0", "1.5", "'3'", "True")),
        *((f"adversarial(label_weight={value})", "a number") for value in ("-1", "1e999", "None")),
        ("adversarial(rate=1)", "no setting 'rate'.*learning_rate"),
        ("auto(guarded=False)", "no setting"),
        ("remiks(steps=1)", "among auto"),
    ],
)
def test_bad_settings_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        chain_of(text)
