"""A project's settings, as saved in its `clv.toml`.

A field of `Settings` that is marked with `Option` is also an option of `clv run` and a keyword of `analyze`.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
)

from clv_pipeline.errors import ClvError
from clv_pipeline.intake.currency import canonical
from clv_pipeline.intake.options import ROLES, Meaning, checked_zone
from clv_pipeline.periods import DAYS_PER_YEAR, PERIOD_NAMES, YEAR, Span

MAX_HORIZON_YEARS = 50
MAX_SEGMENTS = 12
LEAST_MEMORY = 2e9
_SIZE = r"(?i)\d+(\.\d+)? ?[mgt]i?b"


def _period(value: Any) -> Span:
    for span, name in PERIOD_NAMES.items():
        if str(value).strip().lower() in (name, str(span), f"{name}ly", f"1 {name}"):
            return span
    raise ValueError(f"choose one of {', '.join(PERIOD_NAMES.values())}")


def _horizon(value: Any) -> Span:
    span = Span.parse(str(value))
    if span.days > MAX_HORIZON_YEARS * DAYS_PER_YEAR:
        raise ValueError(f"the limit is {MAX_HORIZON_YEARS} years")
    return span


def _segments(value: Any) -> int | str:
    text = str(value).strip().lower()
    if text == "elbow":
        return text
    if text.isdecimal() and 2 <= int(text) <= MAX_SEGMENTS:
        return int(text)
    raise ValueError(f'give a number from 2 to {MAX_SEGMENTS}, or "elbow"')


def _time(value: Any) -> str:
    match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(value).strip())
    if not match:
        raise ValueError('write a time of day such as "06:30"')
    return f"{int(match[1]):02}:{match[2]}"


def _size(value: Any) -> str:
    size = TypeAdapter(ByteSize).validate_python(value) if re.fullmatch(_SIZE, str(value)) else 0
    if size < LEAST_MEMORY:
        raise ValueError('write a size of at least 2 GB, such as "8 GB"')
    return str(value)


def _currency(value: Any) -> str:
    code = canonical(str(value))
    if not re.fullmatch("[A-Z]{3}", code):
        raise ValueError('write a code of three letters, such as "EUR"')
    return code


def _role(value: Any) -> str:
    if value not in ROLES:
        raise ValueError(f"the roles are {', '.join(ROLES)}")
    return str(value)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Schedule(Section):
    time: Annotated[str, PlainValidator(_time)] = "06:00"
    timezone: Annotated[str, PlainValidator(checked_zone)] = "UTC"
    warn_after_days: int | None = Field(default=None, ge=1)
    """Days without a new sale. The default is a week, or the last year's longest gap if that is longer."""
    keep_runs: int = Field(default=30, ge=1)
    """How many runs the project's own Dagster instance remembers."""


class Database(Section):
    query: str
    url_variable: str = Field("CLV_DATABASE_URL", pattern=r"^\w+$")
    """The environment variable that holds the URL."""
    look_back_days: int = Field(30, ge=0, le=36_500)
    source: str = ""
    columns: dict[Annotated[str, PlainValidator(_role)], str] = {}
    statuses: dict[str, Meaning] = {}
    timezone: Annotated[str, PlainValidator(checked_zone)] | None = None
    keep: tuple[str, ...] = ()
    doubtful: Literal["add", "replace"] | None = None


class Destination(Section):
    tables: tuple[str, ...] = Field(("customer_value",), min_length=1)
    url_variable: str = Field("CLV_DESTINATION_URL", pattern=r"^\w+$")
    """The environment variable that holds the URL."""
    in_schema: str | None = Field(None, alias="schema", min_length=1)
    prefix: str = Field("", pattern=r"^\w{0,20}$")
    """What goes before each table's name there."""


@dataclass(frozen=True)
class Option:
    """How `--help` describes a setting."""

    metavar: str
    help: str
    unset: str = ""
    """What holds without a value. Only a setting whose default is empty needs it."""


class Settings(Section):
    period: Annotated[
        Annotated[Span, PlainValidator(_period), PlainSerializer(PERIOD_NAMES.get)] | None,
        Option("LENGTH", 'week, month, "2 months", quarter or year.', unset="from the data"),
    ] = None
    year_start: Annotated[
        int, Field(ge=1, le=12), Option("MONTH", "The month, 1 to 12, that periods count from.")
    ] = 1
    horizon: Annotated[
        Span,
        PlainValidator(_horizon),
        PlainSerializer(str),
        Option("SPAN", "How far ahead to forecast, in weeks, months or years."),
    ] = YEAR
    discount_rate: Annotated[
        float, Field(ge=0, le=1), Option("RATE", "The yearly rate at which future profit is discounted.")
    ] = 0.10
    margin: Annotated[
        float | None,
        Field(gt=0, le=1),
        Option("SHARE", "Profit's share of revenue, where no cost is given.", unset="from the costs, or 1"),
    ] = None
    currency: Annotated[
        Annotated[str, PlainValidator(_currency)] | None,
        Option("CODE", "The currency to report in.", unset="the sales' one"),
    ] = None
    segments: Annotated[
        int | Literal["elbow"], PlainValidator(_segments), Option("K", 'How many segments, or "elbow".')
    ] = 6
    memory_limit: Annotated[
        str, PlainValidator(_size), Option("SIZE", "Beyond this, work spills to disk.")
    ] = "6 GB"
    dask: Annotated[str, Option("ADDRESS", 'The Dask scheduler of a cluster; "" for none.', unset="none")] = (
        ""
    )
    schedule: Schedule = Schedule()
    database: Database | None = None
    destination: Destination | None = None

    @classmethod
    def parse(cls, values: dict[str, Any], origin: str | None = None) -> Self:
        """Check the values. Problems are named as keys of the file `origin`, or else as options."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                key = ".".join(map(str, problem["loc"]))
                name = f"{origin}: {key}" if origin else f"--{key.replace('_', '-')}"
                if problem["type"] == "extra_forbidden":
                    problems.append(f"{name} is not a setting.")
                elif problem["type"] == "missing":
                    problems.append(f"{name} is missing.")
                elif key.endswith(".url_variable"):  # not repeated, as it may be the URL itself
                    problems.append(f"{name} must name an environment variable, not hold the URL.")
                else:
                    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
                    problems.append(f"{name} cannot be {problem['input']!r}: {reason}.")
            raise ClvError("\n".join(problems)) from None

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True, by_alias=True)

    @property
    def memory_bytes(self) -> int:
        return TypeAdapter(ByteSize).validate_python(self.memory_limit)

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {
            name: mark
            for name, field in cls.model_fields.items()
            for mark in field.metadata
            if isinstance(mark, Option)
        }

    def with_changes(self, changes: dict[str, Any]) -> Self:
        return self.parse(self.plain() | changes)

    def for_models(self) -> dict[str, Any]:
        """The settings that results depend on."""
        return self.model_dump(
            mode="json", exclude={"memory_limit", "dask", "schedule", "database", "destination"}
        )

    def only(self, names: Collection[str]) -> Self:
        """A copy in which reading any other setting is an error."""
        copy = self.model_copy()
        for name in type(self).model_fields.keys() - set(names):
            del copy.__dict__[name]
        return copy
