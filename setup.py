import os
from pathlib import Path

from setuptools import find_packages, setup

# What `listen` and `detect` need to run a .tflite. With SEDADAPT_RUNTIME_ONLY set, only this is installed.
TO_RUN = [
    "ai-edge-litert>=2.3",
    "av>=17",
    "filelock>=3.12",
    "flatbuffers>=24",
    "loky>=3.5",
    "numpy>=2",
    "rich>=13",
    "sounddevice>=0.5",
    "soxr>=0.5",
    "typer>=0.16",
    "tzdata",
    "webencodings>=0.5",
]
TO_TRAIN = [
    "importlib_resources",
    "jinja2>=3.1",
    "keras>=3.13.2",
    "matplotlib>=3.8",
    "openpyxl>=3.1",
    "pooch>=1.8",
    "praatio>=6",
    "psutil>=5",
    "py7zr>=1",
    "pydantic>=2.7",
    "pyyaml>=6",
    "requests>=2.30",
    "scipy>=1.13",
    "tensorflow>=2.21,<2.23",
    "tensorflow-datasets>=4.9.10",
    "threadpoolctl>=3.5",
]

setup(
    name="sedadapt",
    version="0.3.0",
    description="Sound event detectors that adapt to a new microphone or site, from unlabelled audio",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11,<3.15",  # TensorFlow and LiteRT have no later wheels.
    platforms=["Linux x86-64", "Linux arm64", "macOS 14 or later on Apple silicon", "Windows x86-64"],
    packages=find_packages(include=["sedadapt*", "tfds_builders*"]),
    package_data={"": ["py.typed", "*.html", "*.css", "*.js", "*.md", "*.bib", "*.txt"]},
    install_requires=TO_RUN if os.environ.get("SEDADAPT_RUNTIME_ONLY") else TO_RUN + TO_TRAIN,
    extras_require={
        "dask": ["dask[distributed]"],
        "mqtt": ["paho-mqtt>=2.1"],
        "tfds-build": ["apache-beam", "mlcroissant"],
        "test": [
            "dask[distributed]",
            "dill",
            "hypothesis",
            "import-linter",
            "ipykernel",
            "librosa",
            "mkdocs>=1.6,<2",
            "mkdocstrings[python]",
            "mypy",
            "nbclient",
            "paho-mqtt>=2.1",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
            "sed_eval",
            "setuptools<82",
            "soundfile",
            "websockets>=15",
        ],
    },
    entry_points={
        "console_scripts": ["sedadapt = sedadapt.cli:main"],
        "sedadapt.tfds_builders": ["built-in = tfds_builders"],
    },
)
