"""Running the command in a process of its own that starts with the libraries imported, which saves seconds."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from clv_pipeline.catalog import catalog

_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "clv_pipeline.cli",
        "clv_pipeline.defs.instance",
        *{table.module for table in catalog().values()} - {None},
    ]
)


def run_forked(words, cwd=None, env=None):
    """Like `subprocess.run` on the command, with its output captured as text."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "out"), Path(folder, "err")]
        process = _PROCESSES.Process(
            target=_main, args=(words, cwd or Path.cwd(), dict(env or os.environ), outputs)
        )
        process.start()
        process.join()
        printed = [path.read_text(encoding="utf-8") for path in outputs]
    return subprocess.CompletedProcess(words, process.exitcode, *printed)


def _main(words, cwd, env, outputs):
    from clv_pipeline.cli import main

    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["clv", *words]
    main()
