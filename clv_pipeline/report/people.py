"""What the sales and the customer files say of a person: how to reach them, and whether they may be."""

import re

from duckdb import DuckDBPyConnection

from clv_pipeline.common.quoting import quoted
from clv_pipeline.intake import layouts
from clv_pipeline.intake.ids import as_email, as_name, as_phone
from clv_pipeline.intake.spelling import key, plain
from clv_pipeline.warehouse.connection import scalar
from clv_pipeline.warehouse.links import SURVIVORS
from clv_pipeline.warehouse.loads import stored_tables
from clv_pipeline.warehouse.views import own_attributes

DETAILS = ("email", "phone", "name", "first_name", "last_name")
_OPT_OUT = r"\bopt(ed)? ?out\b|\bunsubscribed?\b|\b(do not|don t|dont|no) (contact|e ?mail|mail|marketing)|\bsuppress"
_OPT_IN = (
    r"\baccepts? .*marketing|\bopt(ed)? ?in\b|\bconsent|\bnewsletter$"
    r"|(marketing|newsletter|mail) (status|permission|subscri)"
)
_BY_PHONE = r"\b(sms|text|phone|whatsapp)\b"
_YES = r"y|yes|true|t|1(\.0+)?|x|ja|oui|s[ií]"
_NO = r"n|no|false|f|0(\.0+)?|nein|non"
_AGREED = r"subscribed|opt(ed)?[ _-]?in|accepted|granted|consented|confirmed|agreed|active"


def contact_columns(con: DuckDBPyConnection) -> dict[str, list[str]]:
    """For each detail, the columns of the customer files that hold it, the likeliest first."""
    own, headers = own_attributes(con), layouts.CONTACTS | {"name": (*layouts.CUSTOMER_NAMES, ["name"])}
    return {
        role: [name for group in headers[role] for name in own if key(name) in map(key, group)]
        for role in DETAILS
    }


def people(con: DuckDBPyConnection) -> str:
    """A query for each customer's `DETAILS`, and whether they `refuses` contact, or only `refuses_phone`.

    Contact details are the customer file's, or else those of the latest sale that has them.
    """
    spellings = {"email": as_email, "phone": as_phone}
    details = []
    for role, names in contact_columns(con).items():
        cells = [spellings.get(role, as_name)(f"own.{quoted(name)}::varchar") for name in names]
        cells.append(f"sold.{role}" if role in ("email", "phone", "name") else "null::varchar")
        details.append(f"coalesce({', '.join(cells)}) as {role}")
    latest = (f"arg_max({role}, (day, {role})) as {role}" for role in ("email", "phone", "name"))
    return f"""
        with sales as (
            select buyer, accepts_marketing, invoice_date as day from sale_versions where ended_by is null
        ),
        sold as (
            select customer_key, {", ".join(latest)}
            from (select buyer, max(day) as day from sales group by buyer)
            join store.buyers using (buyer) join buyer_keys using (buyer)
            where coalesce(email, phone, name) is not null group by customer_key
        ),
        answers as (
            select customer_key, false as by_phone, arg_max(refuses, (day, refuses)) as refuses
            from (select *, {_refuses("accepts_marketing", False)} as refuses from sales) join buyer_keys using (buyer)
            where refuses is not null group by customer_key
            {"".join(f" union all {query}" for query in _supplied_answers(con))}
        ),
        everyone as (
            select customer_key, {", ".join(details)},
                   customer_key in (select customer_key from answers where refuses and not by_phone) as refuses,
                   customer_key in (select customer_key from answers where refuses and by_phone) as refuses_phone
            from (select customer_key from customer_ids union select customer_key from customer_attributes) as known
            left join customer_attributes as own using (customer_key) left join sold using (customer_key)
        )
        select * replace (
            refuses or coalesce(email in (select email from everyone where refuses), false) as refuses
        ) from everyone"""


def opted_out(con: DuckDBPyConnection) -> str:
    """A query for the ids of those who refuse contact. It reads nobody's details unless somebody has answered."""
    is_in_sales = scalar(con, "select exists (from sale_versions where accepts_marketing is not null)")
    if not (is_in_sales or _supplied_answers(con)):
        return "select customer_id from customer_ids limit 0"
    return f"select customer_id from ({people(con)}) join customer_ids using (customer_key) where refuses"


def _supplied_answers(con: DuckDBPyConnection) -> list[str]:
    """A query for each column about consent. An answer stands until a later file gives another, and it stands for
    every id of the person, so the files are read as they were loaded."""
    by_column: dict[str, list[str]] = {}
    for position, table in enumerate(stored_tables(con, "customers")):
        rows = con.sql(f"from {table}")
        for name, kind in zip(rows.columns, rows.types, strict=True):
            is_opt_out = bool(re.search(_OPT_OUT, plain(name)))
            if is_opt_out or (re.search(_OPT_IN, plain(name)) and not _describes_consent(name, str(kind))):
                by_column.setdefault(name, []).append(
                    f"select customer_id, {position} as position, {_refuses(quoted(name), is_opt_out)} as refuses "
                    f"from {table}"
                )
    return [
        f"""select md5_number_lower(coalesce(any_value(same_as), customer_id)),
                   {bool(re.search(_BY_PHONE, plain(name)) and "mail" not in name)}, arg_max(refuses, position)
            from ({" union all ".join(files)}) left join {SURVIVORS.format("customer_links")} using (customer_id)
            group by customer_id"""
        for name, files in by_column.items()
    ]


def _describes_consent(name: str, kind: str) -> bool:
    """Such as when or where it was given, rather than whether."""
    return kind == "DATE" or bool(
        re.search(r"\b(at|date|time|timestamp|source|level|method|ip)$", plain(name))
    )


def _refuses(cell: str, is_opt_out: bool) -> str:
    """SQL that is null for a blank. Whatever is not clearly an agreement counts as a refusal."""
    agreed = f"{_NO if is_opt_out else _YES}|{_AGREED}"
    return f"not regexp_full_match(nullif(lower(trim({cell}::varchar)), ''), '{agreed}')"
