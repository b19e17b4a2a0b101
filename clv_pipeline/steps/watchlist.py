"""The watchlist, and the part of it that is worth winning back."""

import pandas as pd

from clv_pipeline.catalog import catalog
from clv_pipeline.common.quoting import quoted
from clv_pipeline.models.batches import score_each
from clv_pipeline.models.history import History
from clv_pipeline.models.watchlist import standings
from clv_pipeline.periods import WEEK
from clv_pipeline.steps.context import WITH_ATTRIBUTES, Context, Rows
from clv_pipeline.steps.forecast import stored_model
from clv_pipeline.warehouse.views import apart_from

CONTROL_ONE_IN = 5


def watchlist(context: Context) -> Rows:
    model, horizon = stored_model(context), context.settings.horizon
    week_ago = WEEK.as_of_before(context.as_of)

    def judge(batch: History) -> pd.DataFrame:
        now = standings(model, batch, horizon.days_after(context.as_of))
        if not len(earlier := batch.until(week_ago)):
            return now.assign(previous_status=None)
        before = standings(model, earlier, horizon.days_after(week_ago)).set_index("customer_key")
        return now.assign(previous_status=now["customer_key"].map(before["status"]))

    batches = (context.described(one, model.covariates.attributes) for one in context.batches(context.as_of))
    if not (judged := list(score_each(judge, batches))):
        return []
    context.register("judged", pd.concat(judged))
    return """
        select row_number() over (order by value_at_risk desc, customer_id) as rank, *
        from (
            select customer_id, judged.* exclude (customer_key, usual_purchase),
                   last_purchase_date, p_alive, expected_revenue,
                   case status when 'due' then usual_purchase when 'lost' then expected_revenue
                        else greatest(usual_revenue - expected_revenue, 0) end as value_at_risk
            from judged join customers using (customer_key) join customer_value using (customer_id)
        )
        order by rank"""


def win_back(context: Context) -> Rows:
    attributes = context.attribute_columns()
    shown = apart_from(catalog()["win_back"].columns, attributes)
    # The group has a hash of its own, so it is unrelated to the samples and blocks that `customer_key` picks.
    return f"""
        select row_number() over (order by listed.rank) as rank,
               listed.* exclude (rank, status, previous_status), listed.status as reason,
               if(md5_number_lower('win_back ' || listed.customer_id) % {CONTROL_ONE_IN} = 0, 'control', 'treated')
                   as "group",
               {", ".join(f"{sql} as {quoted(shown[name])}" for name, sql in attributes.items())}
        from watchlist as listed join ({WITH_ATTRIBUTES}) on customers.customer_id = listed.customer_id
        where listed.status in ('late', 'shrinking') and listed.value_at_risk > 0 and customers.purchases > 1
            and customers.revenue >= (select median(revenue::double) from customers where purchases > 0)
        order by 1"""
