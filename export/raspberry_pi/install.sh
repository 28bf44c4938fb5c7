#!/bin/sh
# Install sedadapt, without TensorFlow, into a new virtual environment: install.sh FOLDER
set -eu
here=$(cd "$(dirname "$0")" && pwd)
venv=${1:?usage: install.sh FOLDER}
"${PYTHON:-python3}" -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$here/requirements.txt"
"$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps "$here/../.."
