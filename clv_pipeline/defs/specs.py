"""The catalog as Dagster sees it: the sources, an asset for each table, and its checks."""

import dagster as dg

from clv_pipeline.catalog import LOAD, MAIN_TABLES, Scope, Table, catalog
from clv_pipeline.defs.site import Site
from clv_pipeline.engine.recipes import recipe

FILES, INBOX, DATABASE = "sales_files", "sales_inbox", "sales_database"
MAIN_TAG = "main_table"
SOURCES = {
    FILES: "The files given to `clv run` and `clv load`.",
    INBOX: "The files dropped into the project's `inbox` folder.",
    DATABASE: "The query under `[database]` in `clv.toml`, if there is one.",
}


def source_specs(site: Site) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(site.key(name), description=description, group_name=site.group("sources"))
        for name, description in SOURCES.items()
    ]


def sources_of(table: Table) -> list[str]:
    """The tables that read the store are the ones that the sources feed."""
    reads_store = table.stage == LOAD and (not table.inputs or "store." in (table.sql or ""))
    return list(SOURCES) if reads_store else []


def dependency(site: Site, name: str, *, by_period: bool) -> dg.AssetDep:
    """A whole table reads the latest period of a partitioned one, and that changes with any before it."""
    is_latest = catalog()[name].partitioned and not by_period
    return dg.AssetDep(site.key(name), partition_mapping=dg.LastPartitionMapping() if is_latest else None)


def asset_spec(site: Site, table: Table) -> dg.AssetSpec:
    columns = [
        dg.TableColumn(
            name, column.type, column.description, dg.TableColumnConstraints(nullable=column.nullable)
        )
        for name, column in table.columns.items()
    ]
    grain = f"One row per {', '.join(table.grain)}." if table.grain else "One row."
    if table.scope is Scope.LATEST_PERIOD:
        grain += " A run builds the latest closed period; earlier ones show as missing until backfilled."
    sql = f"\n\n```sql\n{table.sql}```" if table.sql else ""
    return dg.AssetSpec(
        site.key(table.name),
        description=f"{table.description}\n\n{grain}{sql}",
        deps=[
            *(dependency(site, name, by_period=table.partitioned) for name in table.inputs),
            *map(site.key, sources_of(table)),
        ],
        group_name=site.group(table.group),
        code_version=recipe(table.name).code_version,
        tags={MAIN_TAG: ""} if table.name in MAIN_TABLES else {},
        kinds={"duckdb", "sql" if table.sql else "python"},
        partitions_def=site.periods if table.partitioned else None,
        metadata={"dagster/table_name": table.name, "dagster/column_schema": dg.TableSchema(columns)},
        skippable=True,
    )


def check_specs(site: Site, table: Table) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            name,
            asset=site.key(table.name),
            description=check.description,
            blocking=check.severity == "block",
        )
        for name, check in table.own_checks.items()
    ]
