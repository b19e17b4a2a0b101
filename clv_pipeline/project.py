"""A project folder: where everything lives, and its saved settings."""

import os
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from clv_pipeline.errors import ClvError
from clv_pipeline.settings import Settings

PROJECT_VARIABLE = "CLV_PROJECT"
DAGSTER_YAML = """\
telemetry:
  enabled: false
nux:
  enabled: false
# Runs take turns on the project's own lock. A limit here would count killed runs for ever.
concurrency:
  runs:
    max_concurrent_runs: -1
# Runs print nothing to capture, and on Windows the processes that would capture it cannot always be stopped.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
"""


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def at(cls, folder: str | Path | None = None) -> "Project":
        """The project in `folder`, else in `$CLV_PROJECT`, else in `./clv-project`."""
        path = Path(folder or os.environ.get(PROJECT_VARIABLE) or "clv-project").expanduser().absolute()
        if path.exists() and not path.is_dir():
            raise ClvError(f"The project must be a folder, but {path} is a file.")
        return cls(path)

    @property
    def warehouse(self) -> Path:
        """The file to read. It has its usual name, unless a run is replacing it or was killed while doing so."""
        is_aside = not self.warehouse_file.exists() and self.outgoing_warehouse.exists()
        return self.outgoing_warehouse if is_aside else self.warehouse_file

    @property
    def warehouse_file(self) -> Path:
        return self.folder / "warehouse.duckdb"

    @property
    def outgoing_warehouse(self) -> Path:
        """Where the warehouse waits while its successor takes its name."""
        return self.folder / "warehouse.outgoing.duckdb"

    @property
    def shards(self) -> Path:
        """The files of a cluster project's large tables."""
        return self.folder / "shards"

    @property
    def settings_file(self) -> Path:
        return self.folder / "clv.toml"

    @property
    def dagster_home(self) -> Path:
        return self.folder / "dagster"

    @property
    def report_file(self) -> Path:
        return self.folder / "report.html"

    @property
    def inbox(self) -> Path:
        return self.folder / "inbox"

    @property
    def failures_file(self) -> Path:
        """Why stages published nothing, until a later run has done their work."""
        return self.folder / "failures.json"

    @property
    def database_error_file(self) -> Path:
        """Why the last run could not read the database, if it could not."""
        return self.folder / "database-error.txt"

    @property
    def deliveries_file(self) -> Path:
        """Which version of each table the destination has."""
        return self.folder / "deliveries.json"

    @property
    def scratch(self) -> Path:
        """Files of the run in progress. Whoever holds the lock may empty it."""
        return self.folder / ".work"

    @property
    def lock_file(self) -> Path:
        return self.folder / ".lock"

    def prepare_dagster_home(self) -> Path:
        """The instance's folder, with a configuration that sends nothing anywhere."""
        self.dagster_home.mkdir(parents=True, exist_ok=True)
        config = self.dagster_home / "dagster.yaml"
        if not config.exists() or not config.stat().st_size:
            config.write_text(DAGSTER_YAML, encoding="utf-8")
        return self.dagster_home

    def settings(self) -> Settings:
        return Settings.parse(self._settings_document().unwrap(), origin=str(self.settings_file))

    def save_settings(self, settings: Settings) -> None:
        """Write the values that changed, keeping the user's comments. Call it with the lock held."""
        document = self._settings_document()
        # Options never change a section, so one that is there already is left as the user wrote it.
        changed = {
            key: value
            for key, value in settings.plain().items()
            if key not in document or (document[key] != value and not isinstance(value, dict))
        }
        if changed:
            document.update(changed)
            draft = self.scratch / self.settings_file.name
            draft.write_text(tomlkit.dumps(document), encoding="utf-8")
            draft.replace(self.settings_file)

    def _settings_document(self) -> tomlkit.TOMLDocument:
        if not self.settings_file.exists():
            return tomlkit.document()
        try:
            return tomlkit.parse(self.settings_file.read_text(encoding="utf-8-sig"))
        except (TOMLKitError, UnicodeDecodeError) as error:
            raise ClvError(f"{self.settings_file} is not valid TOML: {error}") from None


def remove_folder(folder: Path) -> None:
    """Remove all that can be removed. Windows keeps a read-only file, such as a warehouse, unless it is unmarked."""
    for path in folder.glob("*.duckdb"):
        with suppress(OSError):
            path.chmod(stat.S_IRUSR | stat.S_IWUSR)
    shutil.rmtree(folder, ignore_errors=True)
