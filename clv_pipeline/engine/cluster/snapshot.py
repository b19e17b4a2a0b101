"""What a task may read of the coordinator's warehouse: copies of small tables, and the names of large ones' files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import quoted
from clv_pipeline.warehouse.connection import Relation, relations
from clv_pipeline.warehouse.shards import BUCKETS, Shard, listed, show

_READ = re.compile(r'\b(?:from|join)[\s(]+(?=((?:"?\w+"?\.)?"?\w+))', re.IGNORECASE)


@dataclass(frozen=True)
class Copy:
    columns: str
    rows: pa.Table

    @classmethod
    def of(cls, con: DuckDBPyConnection, name: str) -> "Copy":
        found = con.sql(f"from {name}")
        columns = (f"{quoted(name)} {kind}" for name, kind in zip(found.columns, found.types, strict=True))
        return cls(", ".join(columns), found.to_arrow_table())

    def restore(self, con: DuckDBPyConnection, name: str) -> None:
        """A table that exists keeps its constraints."""
        con.register("copied_rows", self.rows)
        con.execute(
            f"""create {"temp" * name.startswith("temp.")} table if not exists {name} ({self.columns});
                delete from {name}; insert into {name} by name from copied_rows"""
        )
        con.unregister("copied_rows")


@dataclass(frozen=True)
class Snapshot:
    copies: dict[str, Copy] = field(default_factory=dict)
    sharded: dict[str, list[Shard]] = field(default_factory=dict)
    views: dict[str, str] = field(default_factory=dict)
    """Those that read files, each after the others that it reads."""
    variables: list[tuple[str, str, str]] = field(default_factory=list)

    @classmethod
    def take(cls, con: DuckDBPyConnection, names: Iterable[str]) -> "Snapshot":
        """Of whichever relations have these names, and of all that their views read."""
        variables = """select name, value, type from duckdb_variables() where type <> '"NULL"'"""
        snapshot = cls(variables=con.execute(variables).fetchall())
        known, shards = {found.qualified: found for found in relations(con)}, listed(con)

        def resolve(name: str) -> Relation | None:
            spellings = (f"{schema}{name}" for schema in ("", "temp.", "keyed.", "main."))
            return next((known[spelling] for spelling in spellings if spelling in known), None)

        def files_of(found: Relation) -> list[Shard]:
            holder = "store.sales" if found.qualified == "store.buyers" else found.qualified
            return [shard for shard in shards if shard.relation == holder]

        def add(found: Relation) -> None:
            if files := files_of(found):
                snapshot.sharded[files[0].relation] = files
            elif found.sql and ((read := sources(found)) or "read_parquet(" in found.sql):
                for source in read:
                    add(source)
                snapshot.views[found.qualified] = found.sql
            elif found.qualified not in snapshot.copies:
                snapshot.copies[found.qualified] = Copy.of(con, found.qualified)

        def sources(view: Relation) -> list[Relation]:
            return [found for found in map(resolve, names_read(str(view.sql))) if found and found != view]

        for found in filter(None, map(resolve, names)):
            add(found)
        return snapshot

    def restore(self, con: DuckDBPyConnection, buckets: range = BUCKETS) -> None:
        for name, value, kind in self.variables:
            con.execute(f"set variable {name} = ?::{kind}", [value])
        for name, copy in self.copies.items():
            copy.restore(con, name)
        for shards in self.sharded.values():
            show(con, shards, buckets)
        for name, sql in self.views.items():
            query = sql.split(" AS ", 1)[1]
            con.execute(f"create {'temp' * name.startswith('temp.')} view {name} as {query}")


def names_read(sql: str) -> set[str]:
    """Whatever follows a FROM or a JOIN."""
    return {name.replace('"', "") for name in _READ.findall(sql)}
