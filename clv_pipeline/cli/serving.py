"""The commands that start a server on this machine: the app, and Dagster's UI and daemon."""

import gc
import os
import runpy
import signal
import socket
import sys
import warnings
from contextlib import suppress
from typing import Annotated

import typer

from clv_pipeline.cli.options import ProjectOption
from clv_pipeline.cli.terminal import say
from clv_pipeline.errors import ClvError
from clv_pipeline.project import PROJECT_VARIABLE, Project

LOOPBACK = "127.0.0.1"

PortOption = Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port on this machine.")]


def serve(port: PortOption = 8050, project: ProjectOption = None) -> None:
    """Open the app, in which anyone on this machine can look up a customer, take a list or try a budget.

    \b
    clv serve
    clv serve --project retail --port 8051
    """
    with _listening(port) as listener, suppress(KeyboardInterrupt):
        import uvicorn

        from clv_pipeline.app.server import application

        gc.freeze()  # a server lives long, so it must collect often, but need not walk the libraries
        gc.set_threshold(10_000)
        app = application(Project.at(project))
        say(f"The app is at http://{LOOPBACK}:{port}. Stop it with Ctrl+C.")
        # Addresses name customers, so they are not logged.
        config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False, ws="none")
        uvicorn.Server(config).run([listener])


def ui(port: PortOption = 3000, project: ProjectOption = None) -> None:
    """Open the Dagster UI on this project, with the daemon that runs its schedule and backfills.

    \b
    clv ui
    clv ui --project retail --port 3001
    """
    from clv_pipeline.defs.instance import project_instance
    from clv_pipeline.defs.pictures import add_pictures
    from clv_pipeline.report.gallery import DRAW_VARIABLE

    target = Project.at(project)
    target.settings()  # a mistake in clv.toml gets a plain message here, not a failed code location
    _listening(port).close()
    target.inbox.mkdir(parents=True, exist_ok=True)
    home = target.prepare_dagster_home()
    os.environ |= {
        PROJECT_VARIABLE: str(target.folder),
        DRAW_VARIABLE: "1",
        "DAGSTER_HOME": str(home),
        "DAGSTER_DISABLE_TELEMETRY": "1",  # whatever has become of the instance's dagster.yaml
    }
    say(f"Starting the UI at http://{LOOPBACK}:{port}. Stop it with Ctrl+C.")
    if target.warehouse.exists():
        with project_instance(target) as instance:
            add_pictures(target, instance)
    # Dagster imports from its working folder and reads the .env there, so give it the project's.
    os.chdir(target.folder)
    # `dg dev`, its successor, runs the same code but brings the client of Dagster's cloud with it.
    arguments = ["dev", "--module-name", "clv_pipeline.definitions", "--host", LOOPBACK, "--port", str(port)]
    # Started with `&`, Dagster would inherit "ignore" and never stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.simplefilter("ignore")
    # In this process, so that whatever stops the command reaches Dagster, which then stops all that it started.
    sys.argv = ["dagster", *arguments]
    runpy.run_module("dagster", run_name="__main__")


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise ClvError(f"Port {port} cannot be used ({reason}). Choose another with --port.") from None
