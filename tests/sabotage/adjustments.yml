counted_days.open_days_add_up: update counted_days set is_open = false where day = date '2023-03-03'
counted_periods.reaches_the_period: delete from counted_periods where past_period = period
large_amounts.nothing_is_cut_below_the_ceiling: update large_amounts set share = 0.5
