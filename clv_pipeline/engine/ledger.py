"""The changes that a run makes to the store. A cluster project has its own; see `cluster.ledger`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from duckdb import DuckDBPyConnection

from clv_pipeline.settings import Database
from clv_pipeline.warehouse.loads import Load, Upload

Result = TypeVar("Result")


class Ledger:
    def __init__(self, con: DuckDBPyConnection) -> None:
        self.con = con

    def expect(self, uploads: list[Upload]) -> None:
        """These are likely to be stored next, in this order."""

    def store(self, upload: Upload, first_part: Load | None = None) -> Load | None:
        from clv_pipeline.warehouse.storing import store  # not at the top: the readers are slow to import

        return store(self.con, upload, first_part)

    def sync(self, database: Database, currency: str | None, scratch: Path) -> tuple[Load | None, bool]:
        from clv_pipeline.warehouse.syncing import sync

        return sync(self.con, database, currency, scratch)

    def change(self, function: Callable[[DuckDBPyConnection, Any], Result], argument: Any) -> Result:
        """Make a change that may reach any sale, such as `unload` or `forget`."""
        return function(self.con, argument)

    def settle(self) -> None:
        """Call it before the stored sales are read."""

    def follow_links(self, *, are_new: bool) -> None:
        """Call it once `customer_links` is fresh, before the sales are read by customer."""
