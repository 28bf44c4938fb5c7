from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="sedadapt",
    version="0.1.0",
    description="Sound event detectors that adapt to a new microphone or site, from unlabelled audio",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.11",
    packages=find_packages(include=["sedadapt*", "tfds_builders*"]),
    package_data={"": ["py.typed", "*.html", "*.css", "*.md", "*.bib", "*.txt"]},
    install_requires=[
        "ai-edge-litert>=2.3",
        "av>=17",
        "filelock>=3.12",
        "importlib_resources",
        "keras>=3.13",
        "matplotlib>=3.8",
        "numpy>=2",
        "py7zr>=1",
        "pyyaml>=6",
        "rich>=13",
        "scipy>=1.13",
        "sounddevice>=0.5",
        "soxr>=0.5",
        "tensorflow>=2.21,<2.23",
        "tensorflow-datasets>=4.9.10",
        "typer>=0.16",
        "webencodings>=0.5",
    ],
    extras_require={
        "test": [
            "dill",
            "hypothesis",
            "librosa",
            "mypy",
            "pytest",
            "ruff",
            "sed_eval",
            "setuptools<82",
            "soundfile",
        ],
    },
    entry_points={"console_scripts": ["sedadapt = sedadapt.cli:main"]},
)
