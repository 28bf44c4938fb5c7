#!/bin/sh
# Install sedadapt, without TensorFlow, into a new virtual environment: install.sh FOLDER
set -eu
here=$(cd "$(dirname "$0")" && pwd)
venv=$(realpath -m "${1:?usage: install.sh FOLDER}")
"${PYTHON:-python3}" -m venv "$venv"
cd "$here/../.."
SEDADAPT_RUNTIME_ONLY=1 "$venv/bin/pip" install --quiet --disable-pip-version-check ".[mqtt]"
