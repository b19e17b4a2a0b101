"""The declared graph is the true one, and the command imports no more than it needs."""

import re
import subprocess
import sys
import threading

import pytest

from clv_pipeline.catalog import Spread, catalog, upstream
from clv_pipeline.engine import builder, loading, scheduling
from clv_pipeline.warehouse.connection import EACH_SHARD
from tests.support import build


def tables_read(sql):
    return set(re.findall(r"\b(?:from|join)\s+(\w+)", sql, flags=re.IGNORECASE)) & catalog().keys()


@pytest.mark.parametrize("name", catalog())
def test_sql_and_checks_read_only_upstream_tables(name):
    table = catalog()[name]
    for sql in [table.sql or "", *(check.offenders for check in table.checks.values())]:
        assert tables_read(sql) <= upstream(name) | {name}


@pytest.mark.parametrize("table", catalog().values(), ids=catalog())
def test_a_table_that_reads_customers_rows_says_how_it_is_spread(table):
    assert table.spread or not any(catalog()[name].is_sharded for name in table.inputs)
    if table.sql:
        assert (EACH_SHARD in table.sql) == (table.spread is Spread.SUM_OF_PARTS)


def test_steps_read_only_upstream_tables(tmp_path, shop_sales, monkeypatch):
    """Each table is built with all that is not upstream of it hidden."""
    real_build = builder.build

    def build_blindfolded(context, task):
        con, name = context.con, task.table.name
        present = {row[0] for row in con.execute("show tables").fetchall()} & catalog().keys()
        hidden = present - upstream(name) - {name}
        for other in hidden:
            con.execute(f"alter table {other} rename to hidden_{other}")
        built = real_build(context, task)
        for other in hidden:
            con.execute(f"alter table hidden_{other} rename to {other}")
        seen.append(name)
        return built

    def build_in_turn(context, task):
        with turn:
            return build_blindfolded(context, task)

    seen, turn = [], threading.Lock()
    for module in (loading, scheduling):
        monkeypatch.setattr(module, "build", build_in_turn)
    build(tmp_path, shop_sales, period="quarter")
    assert sorted(seen) == sorted(catalog())


def imported_by(modules):
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_the_command_starts_without_the_heavy_libraries():
    light = ["clv_pipeline.cli", "clv_pipeline.cli.status", "clv_pipeline.warehouse.reading"]
    assert not {"dagster", "sklearn", "xgboost", "scipy"} & imported_by(light)
