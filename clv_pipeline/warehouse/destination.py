"""Writing a table to the user's database, so that readers there see the old rows or the new.

While its columns stay the same, the rows are replaced in one transaction, which keeps the user's grants, indexes
and views. Otherwise a new table is filled and takes the name. A constraint marks each table as its project's.
"""

import hashlib
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from clv_pipeline.errors import ClvError
from clv_pipeline.intake.url import with_url
from clv_pipeline.warehouse.deliveries import Delivery

_UNWRITTEN = "The destination cannot be written"
_MYSQL = ("mysql", "mariadb")
_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), *_MYSQL)


def write_table(url_variable: str, delivery: Delivery, owner: str, rows: pa.RecordBatchReader | None) -> int:
    """Returns the number of rows. Without any `rows`, an existing table is emptied."""
    mark = f"made_by_clv_{owner}_"

    def write(url: sa.URL) -> int:
        with _transaction(url) as connection:
            old = _existing(connection, delivery, mark)
            if old is not None and (rows is None or _has_columns(old, rows.schema)):
                connection.execute(old.delete())
                return 0 if rows is None else _fill(connection, old, rows)
            if rows is None:
                return 0
            # What a failure leaves of it, where tables are made outside transactions, goes at the next attempt.
            draft = f"clv_draft_{hashlib.sha256((owner + delivery.name).encode()).hexdigest()[:16]}"
            new = sa.Table(
                draft,
                sa.MetaData(),
                *(sa.Column(field.name, _type(field.type)) for field in rows.schema),
                sa.CheckConstraint("1 = 1", name=mark + uuid.uuid4().hex[:12]),
                schema=delivery.schema,
            )
            new.drop(connection, checkfirst=True)
            new.create(connection)
            count = _fill(connection, new, rows)
            _take_name(connection, new, old, delivery.name)
            return count

    return with_url(url_variable, write, _UNWRITTEN)


@contextmanager
def _transaction(url: sa.URL) -> Iterator[sa.Connection]:
    engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":  # its driver would leave tables' creation out of the transaction
            connection.exec_driver_sql("begin immediate")
        try:
            yield connection
        except engine.dialect.loaded_dbapi.Error as error:  # from COPY, which goes past SQLAlchemy
            raise sa.exc.DBAPIError(None, None, error) from None


def _existing(connection: sa.Connection, delivery: Delivery, mark: str) -> sa.Table | None:
    inspector = sa.inspect(connection)
    if not inspector.has_table(delivery.name, delivery.schema):
        return None
    constraints = inspector.get_check_constraints(delivery.name, delivery.schema)
    if not any(str(constraint["name"]).startswith(mark) for constraint in constraints):
        raise ClvError(
            f"{_UNWRITTEN}: it has a table {delivery.label} that this project did not make. "
            "Drop that table, or set another schema or prefix under [destination]."
        )
    return sa.Table(delivery.name, sa.MetaData(), schema=delivery.schema, autoload_with=connection)


def _has_columns(table: sa.Table, schema: pa.Schema) -> bool:
    def kind(type_: sa.types.TypeEngine[Any]) -> type:
        return int if type_.python_type is bool else type_.python_type  # MySQL has no booleans

    def is_alike(column: sa.Column[Any], field: pa.Field) -> bool:
        ours = _type(field.type)
        both_floats = isinstance(column.type, sa.Float) and isinstance(ours, sa.Float)
        return both_floats or kind(column.type) is kind(ours)

    return table.columns.keys() == schema.names and all(map(is_alike, table.columns, schema))


def _type(arrow: pa.DataType) -> sa.types.TypeEngine[Any]:
    if pa.types.is_decimal(arrow):
        return sa.Numeric(arrow.precision, arrow.scale)
    if pa.types.is_uint64(arrow):
        return sa.Numeric(20, 0)
    kinds: dict[Any, sa.types.TypeEngine[Any]] = {
        pa.types.is_boolean: sa.Boolean(),
        pa.types.is_integer: sa.BigInteger(),
        pa.types.is_floating: sa.Double(),
        pa.types.is_date: sa.Date(),
        pa.types.is_timestamp: sa.DateTime(),
    }
    return next((kind for fits, kind in kinds.items() if fits(arrow)), _TEXT)


def _fill(connection: sa.Connection, table: sa.Table, rows: pa.RecordBatchReader) -> int:
    count = 0
    if connection.dialect.driver != "psycopg":
        for batch in filter(len, rows):
            _insert(connection, table, batch)
            count += len(batch)
        return count
    name = connection.dialect.identifier_preparer.format_table(table).replace("%%", "%")
    with connection.connection.cursor().copy(f"copy {name} from stdin (format csv)") as copy:
        for batch in rows:
            text = pa.BufferOutputStream()
            pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
            copy.write(text.getvalue().to_pybytes())
            count += len(batch)
    return count


def _insert(connection: sa.Connection, table: sa.Table, batch: pa.RecordBatch) -> None:
    """SQLAlchemy converts values row by row, which takes longer than all the rest. Columns are quicker."""
    dialect, names = connection.dialect, [f"value_{place}" for place in range(len(table.columns))]
    markers: dict[sa.Column[Any], sa.BindParameter[Any]] = {
        column: sa.bindparam(name) for column, name in zip(table.columns, names, strict=True)
    }
    statement = table.insert().values(markers).compile(dialect=dialect)
    columns = [
        _converted(batch[column.name], column.type.dialect_impl(dialect).bind_processor(dialect))
        for column in table.columns
    ]
    rows = zip(*columns, strict=True)
    connection.exec_driver_sql(
        str(statement),
        list(rows) if dialect.positional else [dict(zip(names, row, strict=True)) for row in rows],
    )


def _converted(values: pa.Array, convert: Callable[[Any], Any] | None) -> list[Any]:
    """Each distinct value is converted once, and dates and flags have few."""
    if convert is None:
        return list(values.to_pylist())
    coded = values.dictionary_encode(null_encoding="encode")
    distinct = [convert(value) for value in coded.dictionary.to_pylist()]
    return [distinct[code] for code in coded.indices.to_numpy().tolist()]


def _take_name(connection: sa.Connection, new: sa.Table, old: sa.Table | None, name: str) -> None:
    names = connection.dialect.identifier_preparer
    if connection.dialect.name in _MYSQL:  # where each of these statements commits, but one can rename two
        aside = new.to_metadata(sa.MetaData(), name=f"{new.name}_old")
        moves = [(old, aside)] if old is not None else []
        moves.append((new, new.to_metadata(sa.MetaData(), name=name)))
        listed = ", ".join(
            f"{names.format_table(one)} to {names.format_table(other)}" for one, other in moves
        )
        aside.drop(connection, checkfirst=True)
        connection.exec_driver_sql(f"rename table {listed}")
        aside.drop(connection, checkfirst=True)
        return
    if old is not None:
        old.drop(connection)
    connection.exec_driver_sql(f"alter table {names.format_table(new)} rename to {names.quote(name)}")
