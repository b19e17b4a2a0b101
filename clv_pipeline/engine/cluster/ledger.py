"""Loading into a cluster project, with the result that one machine gets by entering the files in turn.

The workers enter all the files at once, each as if it stood alone. Such a draft is kept if it shares no day and no
invoice number with an earlier load. Otherwise the file is entered again, in its turn, beside the loads that it meets.
"""

import logging
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from duckdb import DuckDBPyConnection

from clv_pipeline.engine.cluster import entering
from clv_pipeline.engine.cluster.client import Cluster, Future
from clv_pipeline.engine.cluster.entering import Draft, Store, small_tables
from clv_pipeline.engine.cluster.snapshot import Snapshot
from clv_pipeline.engine.ledger import Ledger, Result
from clv_pipeline.settings import Database
from clv_pipeline.warehouse.connection import has_relation, scalar
from clv_pipeline.warehouse.loads import Load, Upload, all_loads, current_loads, record
from clv_pipeline.warehouse.sharded_store import EMPTY, is_large, of, without
from clv_pipeline.warehouse.shards import Shard, listed, place
from clv_pipeline.warehouse.storing import is_another_decade, store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Drafted:
    draft: Draft
    meets: set[str]
    """The digests of the files, stored or drafted before it, with which it shares a day or a number."""
    is_in_doubt: bool
    """Whether it might have been read otherwise after the files drafted before it."""


class ShardedLedger(Ledger):
    def __init__(self, con: DuckDBPyConnection, cluster: Cluster) -> None:
        super().__init__(con)
        self._cluster, self._project = cluster, cluster.project
        self._found = self._placed = self._shards = [
            shard for shard in listed(con) if is_large(shard.relation)
        ]
        self._renumbering: list[tuple[Future, int]] = []
        """Each with the highest `sale_id` that it will have."""
        self._expected: list[Upload] = []
        self._drafts: dict[Path, _Drafted] = {}
        self._drafted_on: object = None
        self._redrafts = 0
        self._had_links = self._has_links()

    def expect(self, uploads: list[Upload]) -> None:
        self._expected, self._drafts = [upload for upload in uploads if upload.kind == "sales"], {}

    def store(self, upload: Upload, first_part: Load | None = None) -> Load | None:
        log.info("Reading %s", upload.name)
        if first_part or upload.kind != "sales":
            return self._enter(upload, first_part, None if first_part else set())
        drafted = self._drafted(upload)
        draft, loads = drafted.draft, current_loads(self.con, "sales")
        if draft.refusal:
            raise draft.refusal
        if draft.is_loaded:
            return None
        if not draft.load or draft.sha256 in {load.sha256 for load in loads}:
            return self._enter(upload, None, None)
        # The first file to list refunds makes earlier sales that were marked as refunded count.
        own = [load for load in loads if load.source == upload.source]
        meets_all = draft.load.reading.lists_refunds and not any(load.reading.lists_refunds for load in own)
        if met := {load.load_id for load in own if meets_all or load.sha256 in drafted.meets}:
            return self._enter(upload, None, met)
        return self._keep(upload, draft)

    def sync(self, database: Database, currency: str | None, scratch: Path) -> tuple[Load | None, bool]:
        """On this machine, which alone has the database's password."""
        from clv_pipeline.warehouse.syncing import has_changes, sync

        self.settle()
        if not has_changes(self.con, database):
            return None, False
        given = self._store()
        result, after = entering.change(given, self._of_loads(None), sync, (database, currency, scratch))
        self._take(after)
        return result

    def change(self, function: Callable[[DuckDBPyConnection, Any], Result], argument: Any) -> Result:
        result: Result = self._change(None, function, argument)
        return result

    def settle(self) -> None:
        self._finish_renumbering()
        changed = without(self._shards, self._placed) + without(self._placed, self._shards)
        for relation in {shard.relation for shard in changed}:
            place(
                self.con, relation, sorted(of(self._shards, relation), key=lambda shard: shard.load_id or 0)
            )
        self._placed = self._shards

    def follow_links(self, *, are_new: bool) -> None:
        if not (are_new or self._shards != self._found) or not (self._had_links or self._has_links()):
            return
        work = partial(entering.follow_links, self._project, Snapshot.take(self.con, ["customer_links"]))
        loads = [self._of_loads({shard.load_id}) for shard in of(self._shards, "store.sales")]
        moved = [shard for shards in self._cluster.map(work, loads, "links") for shard in shards]
        self._shards = [shard for shard in self._shards if shard.load_id is None] + moved
        self.settle()

    def _has_links(self) -> bool:
        return has_relation(self.con, "main.customer_links") and scalar(
            self.con, "select count(*) > 0 from customer_links"
        )

    def _drafted(self, upload: Upload) -> _Drafted:
        """Its draft, made with the files that are expected after it unless it has one that still holds."""
        known, grounds = self._drafts.pop(upload.path, None), self._grounds()
        if known and grounds == self._drafted_on and not (known.is_in_doubt or self._is_far_off(known.draft)):
            return known
        self._redrafts += bool(known)
        paths = [expected.path for expected in self._expected]
        later = self._expected[paths.index(upload.path) + 1 :] if upload.path in paths else []
        # The first file always settles how the others are read. Halving keeps the wasted drafts to one for each file.
        later = later[: len(later) >> self._redrafts] if current_loads(self.con, "sales") else []
        uploads = [upload, *later]
        drafts = self._cluster.map(partial(entering.draft, self._store()), self._shared(uploads), "draft")
        self._drafts = dict(zip((one.path for one in uploads), self._compared(drafts), strict=True))
        self._drafted_on = grounds
        return self._drafts.pop(upload.path)

    def _grounds(self) -> object:
        """What the reading of a file depends on, beside the spelling of the ids."""
        loads = [load for load in all_loads(self.con) if not load.unloaded]
        sales = [load for load in loads if load.kind == "sales"]
        return (
            {load.reading.layout: load.reading.choices for load in sales},
            {load.source for load in sales if load.reading.lists_refunds},
            {currency for load in sales for currency in load.reading.currencies},
            [load.load_id for load in loads if load.kind != "sales"],
        )

    def _is_far_off(self, draft: Draft) -> bool:
        return any(is_another_decade(self.con, shard.days[0]) for shard in draft.shards if shard.days)

    def _compared(self, drafts: list[Draft]) -> list[_Drafted]:
        digests = {load.load_id: load.sha256 for load in current_loads(self.con, "sales")}
        earlier = [
            (digests[shard.load_id], shard) for shard in of(self._shards, "store.sales") if shard.load_id
        ]
        stored, by_day, by_scan = len(earlier), [], {}
        for place_, draft in enumerate(drafts):
            by_day.append(set[str]())
            for own in of(draft.shards, "store.sales"):
                by_day[-1] = {digest for digest, shard in earlier if _overlap(own.days, shard.days)}
                near = [
                    one
                    for one in earlier
                    if one[0] not in by_day[-1] and _overlap(own.numbers, one[1].numbers)
                ]
                by_scan[place_] = own, near, [shard for _, shard in earlier[stored:]]
                earlier.append((draft.sha256, own))
        scanned = self._cluster.map(partial(entering.compare, self._project), by_scan.values(), "compare")
        found = dict(zip(by_scan, scanned, strict=True))
        return [
            _Drafted(draft, days | numbers, is_respelled or bool(draft.refusal))
            for place_, (draft, days) in enumerate(zip(drafts, by_day, strict=True))
            for numbers, is_respelled in [found.get(place_, (set(), False))]
        ]

    def _keep(self, upload: Upload, draft: Draft) -> Load:
        assert draft.load and draft.statements
        load_id = scalar(self.con, "select coalesce(max(load_id), 0) + 1 from store.loads")
        load = replace(draft.load, load_id=load_id, file=upload.file)
        record(self.con, load)
        draft.statements.restore(self.con, "temp.drafted")
        self.con.execute(f"insert into store.statements select * replace ({load_id} as load_id) from drafted")
        self._follow_on(load_id, list(draft.shards))
        return load

    def _enter(self, upload: Upload, first_part: Load | None, loads: set[int] | None) -> Load | None:
        """Store it beside these loads, or all."""
        load: Load | None = self._change(loads, store, self._shared([upload])[0], first_part)
        if load:
            record(self.con, load := replace(load, file=upload.file))
        if load and loads:
            own = self._of_loads({load.load_id})
            self._shards = without(self._shards, own)
            self._follow_on(load.load_id, own)
        return load

    def _follow_on(self, load_id: int, shards: list[Shard]) -> None:
        """Add the latest load's files, with sale ids that go on from the whole store's."""
        last_id = max(
            [shard.last_id or 0 for shard in self._shards] + [last for _, last in self._renumbering]
        )
        shift = (
            last_id
            + 1
            - scalar(self.con, "select min(first_id) from store.statements where load_id = ?", load_id)
        )
        self.con.execute(
            "update store.statements set first_id = first_id + ? where load_id = ?", [shift, load_id]
        )
        if not shift and all(shard.load_id == load_id for shard in shards):
            self._shards = self._shards + shards
        elif shards:
            (future,) = self._cluster.send(
                partial(entering.renumber, self._project, load_id, shift), [shards], "renumber"
            )
            self._renumbering.append((future, max(shard.last_id or 0 for shard in shards) + shift))

    def _finish_renumbering(self) -> None:
        while self._renumbering:
            self._shards = self._shards + self._cluster.result(self._renumbering.pop(0)[0])

    def _change(self, loads: set[int] | None, function: Callable[..., Any], *arguments: Any) -> Any:
        work = partial(entering.change, self._store(), self._of_loads(loads), function)
        ((result, after),) = self._cluster.map(work, [arguments], function.__name__)
        self._take(after)
        if loads is None:  # any sale may now have another day or number
            self._drafts = {}
        return result

    def _store(self) -> Store:
        self._finish_renumbering()
        return Store.of(self._project, self.con, self._shards)

    def _take(self, store: Store) -> None:
        for name in set(small_tables(self.con)) - store.small.keys():
            self.con.execute(f"drop table {name}")
        Snapshot(store.small).restore(self.con)
        self._shards = store.shards

    def _of_loads(self, loads: Collection[int | None] | None) -> list[Shard]:
        """The files of these loads of sales, or of all loads of any kind."""
        if loads is None:
            return [shard for shard in self._shards if shard.load_id != EMPTY]
        return [shard for shard in self._shards if shard.load_id in loads]

    def _shared(self, uploads: list[Upload]) -> list[Upload]:
        """The same, where the workers can read them. A file that only this machine has is copied."""
        paths = [upload.path.absolute() for upload in uploads]
        shared = []
        for upload, path, seen in zip(
            uploads, paths, self._cluster.map(entering.stamp, paths, "stamp"), strict=True
        ):
            if seen != (own := entering.stamp(path)) and own:
                folder = self._cluster.scratch / uuid4().hex
                folder.mkdir()
                upload, path = replace(upload, label=upload.name), shutil.copyfile(path, folder / path.name)
            shared.append(replace(upload, path=path))
        return shared


def _overlap(one: list[Any] | None, other: list[Any] | None) -> bool:
    return bool(one and other and one[0] <= other[1] and other[0] <= one[1])
