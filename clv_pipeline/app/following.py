"""Following a project's runs. It takes no lock and only reads what is published, so it never holds a run up."""

import gc
import logging
import threading
from collections.abc import Hashable

from duckdb import DuckDBPyConnection

from clv_pipeline.app.edition import Edition, forgotten
from clv_pipeline.errors import ClvError
from clv_pipeline.project import Project
from clv_pipeline.warehouse.connection import plain_errors, published, scalar
from clv_pipeline.warehouse.report_file import stored_report

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0


class Follower:
    """Holds the latest edition. While it reads a newer one, the pages show the one before."""

    def __init__(self, project: Project) -> None:
        self._project, self._seen = project, _version(project)
        self._edition: Edition | None = Edition(published(project), project.settings())
        self._trouble = ""
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._shown = self._seen

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """It waits for work in hand, as DuckDB must not be left running while Python ends."""
        self._stopped.set()
        self._thread.join()

    def edition(self) -> Edition:
        if not (edition := self._edition):
            raise ClvError(self._trouble or "The project has changed and is being read. Reload in a moment.")
        return edition

    @property
    def is_behind(self) -> bool:
        """Whether something has been published since the edition."""
        return _version(self._project) != self._shown

    def _follow(self) -> None:
        is_new = True
        while is_new or not self._stopped.wait(LOOK_SECONDS):
            try:
                with plain_errors():
                    if is_new and self._edition:
                        is_new = False
                        self._edition.warm_up()
                    else:
                        is_new = self._look()
            except Exception as error:  # the next run may well mend it
                self._trouble, is_new = str(error), False
                log.warning("The latest run cannot be shown: %s", error)

    def _look(self) -> bool:
        """Returns whether there is a new edition."""
        version = _version(self._project)
        if version in (self._seen, None):
            return False
        self._seen, con = version, published(self._project)
        if self._edition and (self._edition.forgotten != forgotten(con) or not stored_report(con)):
            self._edition = None  # it shows a person or sales that were deleted
        if self._edition and not _is_whole(con):
            return False
        self._edition, self._shown, self._trouble = Edition(con, self._project.settings()), version, ""
        gc.collect()  # which closes the old file
        return True


def _version(project: Project) -> Hashable:
    try:
        found = project.warehouse.stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def _is_whole(con: DuckDBPyConnection) -> bool:
    """A run publishes stage by stage, and the report last. Until then, the tables tell of different days."""
    return bool(
        scalar(
            con,
            """select max(built_at) filter (table_name = 'report')
                      >= max(built_at) filter (table_name in ('daily_sales', 'customers', 'customer_value'))
               from store.builds""",
        )
    )
