"""The watchlist, and the part of it that is worth winning back."""

from functools import partial

import pandas as pd

from clv_pipeline.catalog import catalog
from clv_pipeline.common.quoting import quoted
from clv_pipeline.models.batches import score_each
from clv_pipeline.models.forecast.customers import CustomerModel
from clv_pipeline.models.history import History
from clv_pipeline.models.watchlist import statuses
from clv_pipeline.periods import WEEK
from clv_pipeline.steps.context import WITH_ATTRIBUTES, Context, Part, Rows
from clv_pipeline.steps.forecast import stored_model
from clv_pipeline.warehouse.views import apart_from

CONTROL_ONE_IN = 5


def watchlist(context: Context) -> Rows:
    if not (listed := context.each_shard(partial(_listed, stored_model(context)))):
        return []
    return f"select row_number() over (order by value_at_risk desc, customer_id) as rank, * from {listed} order by rank"


def _listed(model: CustomerModel, context: Context) -> Part | list[Part]:
    horizon, week_ago = context.settings.horizon, WEEK.as_of_before(context.as_of)

    def judge(batch: History) -> pd.DataFrame:
        now = statuses(model, batch, horizon.days_after(context.as_of))
        if not len(earlier := batch.until(week_ago)):
            return now.assign(previous_status=None)
        before = statuses(model, earlier, horizon.days_after(week_ago)).set_index("customer_key")
        return now.assign(previous_status=now["customer_key"].map(before["status"]))

    batches = (context.described(one, model.covariates.attributes) for one in context.batches(context.as_of))
    if not (judged := list(score_each(judge, batches))):
        return []
    context.register("judged", pd.concat(judged))
    return """
        select customer_id, judged.* exclude (customer_key, usual_purchase), last_purchase_date, p_alive,
               expected_revenue, case status when 'due' then usual_purchase when 'lost' then expected_revenue
                                      else greatest(usual_revenue - expected_revenue, 0) end as value_at_risk
        from judged join customers using (customer_key) join customer_value using (customer_id)"""


def win_back(context: Context) -> Rows:
    attributes = context.attribute_columns()
    shown = apart_from(catalog()["win_back"].columns, attributes)
    # The group has a hash of its own, so it is unrelated to the samples and blocks that `customer_key` picks.
    return f"""
        select row_number() over (order by rank) as rank, * exclude (rank)
        from (/* each shard */
            select listed.* exclude (status, previous_status), listed.status as reason,
                   if(md5_number_lower('win_back ' || listed.customer_id) % {CONTROL_ONE_IN} = 0, 'control', 'treated')
                       as "group",
                   {", ".join(f"{sql} as {quoted(shown[name])}" for name, sql in attributes.items())}
            from watchlist as listed join ({WITH_ATTRIBUTES}) on customers.customer_id = listed.customer_id
            where listed.status in ('late', 'shrinking') and listed.value_at_risk > 0 and customers.purchases > 1
                and customers.revenue >= (
                    /* all shards */ select median(revenue::double) from customers where purchases > 0))
        order by 1"""
