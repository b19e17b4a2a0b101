"""A store to load files into, without the tables that a run would build on it."""

from contextlib import AbstractContextManager

from clv_pipeline.intake.options import ReadOptions
from clv_pipeline.warehouse.connection import connect, scalar
from clv_pipeline.warehouse.coverage import COUNTING
from clv_pipeline.warehouse.loads import Upload, find_load
from clv_pipeline.warehouse.storing import store, unload


class Ledger(AbstractContextManager):
    def __init__(self, folder):
        self.folder, self.files = folder, 0
        self.con = connect(folder / "ledger.duckdb", read_only=False)
        self.con.execute("set threads = 1")  # a second one only slows queries this small

    def __exit__(self, *_):
        self.con.close()

    def load(self, *files, **options):
        """Each file is its lines. Returns the revenue."""
        for lines in files:
            self.files += 1
            path = self.folder / f"{self.files}.csv"
            path.write_text("\n".join(lines) + "\n")
            read = ReadOptions({"amount": "amount"})
            store(self.con, Upload("sales", path, read, is_last=False, **options))
        return self.revenue

    def unload(self, load_id):
        unload(self.con, find_load(self.con, str(load_id)))
        return self.revenue

    @property
    def revenue(self):
        return scalar(self.con, f"select coalesce(sum(amount), 0) from {COUNTING}")

    def rows(self, sql):
        return self.con.execute(sql).fetchall()
