"""Options that several commands share."""

from collections.abc import Callable
from datetime import date
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from clv_pipeline.settings import Settings

Command = Callable[..., None]

ProjectOption = Annotated[
    Path | None,
    typer.Option(
        "--project", metavar="DIR", help="The project folder.", show_default="$CLV_PROJECT or ./clv-project"
    ),
]


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date. Write it like 2024-12-31.") from None


def day_option(*names: str, help: str) -> Any:
    return typer.Option(*names, parser=_day, metavar="DATE", help=help)


def with_groups(**groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command the parameters of each function in `groups`, and pass it the result under the group's name."""
    members = {name: signature(group).parameters for name, group in groups.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def expanded(**given: Any) -> None:
            made = {name: groups[name](**{key: given.pop(key) for key in members[name]}) for name in groups}
            command(**given, **made)

        parameters = [
            member.replace(kind=Parameter.KEYWORD_ONLY)
            for name, own in signature(command).parameters.items()
            for member in (members[name].values() if name in groups else [own])
        ]
        return _taking(parameters, expanded)

    return decorate


def setting_options(*names: str) -> Callable[..., dict[str, str]]:
    """A group with an option for each of these settings. It gives those that were set, for `Settings` to check."""
    options, parameters = Settings.options(), []
    for name in names:
        option = options[name]
        default = option.unset or Settings.model_fields[name].default
        shown = typer.Option(metavar=option.metavar, help=f"{option.help} Saved. [default: {default}]")
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, shown])
        )
    return _taking(
        parameters, lambda **given: {name: text for name, text in given.items() if text is not None}
    )


def _taking(parameters: list[Parameter], function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, as Typer will see it."""
    function.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function
