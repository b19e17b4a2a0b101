"""What the name of a workbook's sheet says about its rows."""

import re

from clv_pipeline.common.quoting import shown
from clv_pipeline.intake.table import TextTable

HOLDS_NO_SALES = (
    r"\b(refunds?|refunded|returns?|credit (notes?|memos?)|cancell?ed|cancellations?|voids?|voided)\b"
)


def reject_unsigned_refunds(table: TextTable, lines: str) -> None:
    """Only its name may say that a sheet holds refunds."""
    unsigned = f"select sheet from {lines} group by all having min(amount) >= 0"
    for (index,) in table.all(f"{unsigned} order by all"):
        name = table.sheets[index]
        if re.search(HOLDS_NO_SALES, name.lower()):
            table.problems.append(
                f"sheet {shown(name)} would count as sales. Write refunds with a minus sign, "
                "mark cancelled orders in a status column, or rename the sheet if these are sales."
            )
