import pytest

from sedadapt.adaptation.methods import chain_of
from sedadapt.training.loop import Job
from sedadapt.workflows.adapt import problem_of


@pytest.fixture(scope="package")
def problem(tone_detector, tone_data):
    return problem_of(tone_detector, tone_data["target"].unlabelled(), tone_data["source"], tone_data["validation"])


@pytest.fixture(scope="package")
def adapted(tone_detector, problem):
    return chain_of("auto", steps=300)(tone_detector, problem, Job())
