report:
  description: The page that is published as `report.html`. It holds all it needs, so it works offline.
  group: report
  scope: everything
  spread: whole
  inputs: [
    invoices, load_ledger, customer_links, daily_sales, calendar,
    watchlist, retention, recurring_revenue,
    customer_days, customers, period_rfm, cohorts, value_concentration,
    customer_value, win_back, forecast_backtest, revenue_by_month, revenue_totals, new_customer_value,
    period_clusters, segment_elbow, segment_profiles, transition_matrix, segment_forecast, segment_validation,
    segment_value, bgbb_parameters, bgbb_heterogeneity, bgbb_validation, bgbb_cells, bgbb_scores,
    two_stage_samples, two_stage_models, two_stage_roc, two_stage_validation, two_stage_accuracy,
    two_stage_value_by_attribute, two_stage_profit_distribution, revenue_forecast, forecast_log,
    model_parameters, revenue_backtest, revenue_bridge, forecast_change, acquisition, payback_curve,
  ]
  grain: []
  columns:
    html: {type: VARCHAR, description: The whole page.}
  figures:
    kilobytes: sum(strlen(html)) / 1000
  checks:
    is_small:
      description: The page is under 5 MB.
      offenders: select strlen(html) as bytes from written where bytes >= 5000000
    is_self_contained:
      description: No tag or style refers to anything outside the page.
      offenders: |
        select unnest(regexp_extract_all(
            -- The security policy holds the script in, and a download's address is the file itself.
            regexp_replace(split_part(html, '<script>', 1) || split_part(html, '</script>', -1), 'href="data:', '', 'g'),
            '<[^<>]*\s(src|srcset|href|data)="[^#][^"]*"|<style>[^<]*(url\(|@import)'
        )).right(80) as reference
        from written
