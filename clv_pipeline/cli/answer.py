"""Printing a run's answer, and where to go next."""

import shlex
import sys
from pathlib import Path

from clv_pipeline.cli.terminal import say
from clv_pipeline.periods import Timeline
from clv_pipeline.project import Project
from clv_pipeline.report.summary import Heading, summary
from clv_pipeline.warehouse.connection import published, read_by_key


def print_answer(project: Project, timeline: Timeline) -> None:
    with published(project) as con:
        for line in summary(read_by_key(con), project.settings(), timeline):
            say(line, bold=isinstance(line, Heading))
    here = Path.cwd()
    folder = project.folder.relative_to(here) if project.folder.is_relative_to(here) else project.folder
    say(f"\nThe report: {folder / project.report_file.name}")
    option = f"--project {shell_word(str(folder))}"
    say(f"The app: clv serve {option}")
    say(f"Every customer: clv export customer_value --output customers.xlsx {option}")


def shell_word(text: str) -> str:
    """As it can be pasted into a shell. Windows' Command Prompt knows only double quotes."""
    word = shlex.quote(text)
    return f'"{text}"' if sys.platform == "win32" and word != text else word
