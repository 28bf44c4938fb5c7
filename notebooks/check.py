"""Run the notebooks, each in a kernel and an empty folder of its own. The files themselves are not changed."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from traitlets.config import Config


def fault(path: Path, *, keep: Path | None) -> str | None:
    """What is wrong with a notebook, if anything."""
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if any(cell.outputs or cell.execution_count for cell in cells):
        return "was saved with outputs; clear them"
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "TMPDIR": folder, "TFDS_DATA_DIR": folder}
        no_ports = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
        client = NotebookClient(notebook, config=no_ports, timeout=1800, startup_timeout=300)
        try:
            client.execute(cwd=folder, env=environment)
        except CellExecutionError as error:
            return str(error)
        finally:
            if keep:
                nbformat.write(notebook, keep / path.name)
    shown = [output.get("data", {}) for cell in cells for output in cell.outputs]
    if not any("image/png" in data for data in shown):
        return "shows no plot"
    if not any("<audio" in data.get("text/html", "") for data in shown):
        return "shows no audio player"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, default=sorted(Path(__file__).parent.glob("*.ipynb")))
    parser.add_argument("--full", action="store_true", help="run at the size that readers get")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a folder to make, for copies with their outputs")
    options = parser.parse_args()
    os.environ["SEDADAPT_SMALL"] = "" if options.full else "1"
    if options.keep:
        options.keep.mkdir(parents=True)
    failed = False
    with ThreadPoolExecutor(2) as pool:
        faults = pool.map(partial(fault, keep=options.keep), options.notebooks)
        for path, found in zip(options.notebooks, faults, strict=True):
            print(f"{path.name}: {found or 'passed'}", flush=True)
            failed |= found is not None
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
