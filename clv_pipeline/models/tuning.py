"""Every setting of the forecast. `benchmarks/accuracy.py` compares variants of it on businesses left out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    """How a monthly series moves, on a log scale. Each pair is a log-normal's median and the spread of its log."""

    season: tuple[float, float] = (0.16, 0.65)
    year_end: tuple[float, float] = (0.35, 0.6)
    """The peak or trough of the year's last months, on top of the season."""
    shock: tuple[float, float] = (0.015, 1.0)
    """What passes within months."""
    walk: tuple[float, float] = (0.022, 1.0)
    """A month's lasting step."""
    growth: tuple[float, float] = (0.07, 1.2)
    """The yearly rate of growth or decline."""
    growth_years: tuple[float, float] = (3.0, 1.1)
    """How long a rate of growth lasts."""
    settling: tuple[float, float] = (0.0, 1.0)
    """A power of the series' age. It is how first sightings fall as a file runs out of established customers."""
    irregular: tuple[float, float] = (0.03, 1.0)
    """What is gone with its month."""
    launch: tuple[float, float] = (0.1, 1.5)
    """The steps of the series' first months. They die away, and are no evidence of a season or of growth."""
    peak_shape: tuple[float, ...] = (-0.5, -0.5, 0, 0, 0, 0, 0, 0, 0.4, 0.7, 1, 1)
    """From January on: each month's part in the run-up to Christmas and the lull after it."""
    usual_peak: float = 0.2
    """What the year's end is taken to add until the history has shown it."""
    anniversary: float = 0.4
    """The share of what looked like chance in a month, such as a mailing, that comes again a year later."""
    anniversary_months: int = 24
    """The months that must be seen for that. Before then, a month's residual may be the launch's."""
    smooth_season: float = 0.25
    """The share of a month's season that it has in common with its neighbours."""
    season_length_scale: float = 0.5
    """That of the periodic kernel which says how alike two calendar months are."""
    season_months: float = 180
    """How long a season keeps its shape."""
    shock_persistence: float = 0.7
    """The share of a passing shock that is left after a month."""
    launch_months: float = 2
    """How long the launch's steps take to die away."""

    @property
    def sizes(self) -> list[tuple[float, float]]:
        """The pairs, in the order in which `level.monthly` draws them."""
        names = "season year_end shock walk growth growth_years settling irregular launch"
        return [getattr(self, name) for name in names.split()]


@dataclass(frozen=True)
class Tuning:
    # The level.
    revenue: Priors = Priors()
    arrivals: Priors = Priors(
        season=(0.22, 0.65), growth=(0.11, 1.0), shock=(0.04, 1.0), settling=(0.25, 1.0), walk=(0.05, 1.7)
    )
    pace: Priors = Priors(season=(0.13, 1.0), walk=(0.003, 1.0), growth=(0.015, 1.2))
    """That of repeat purchases among living customers."""
    prices: Priors = Priors(
        season=(0.05, 1.0),
        year_end=(0.08, 0.6),
        shock=(0.02, 0.9),
        walk=(0.005, 1.0),
        growth=(0.03, 1.0),
        irregular=(0.01, 1.0),
        launch=(0.01, 1.0),
        usual_peak=0.04,
    )
    reopening_days: float = 180
    """A business that has been silent for this long is as likely to have closed for good as not."""

    # The customers.
    evidence: float = 1000
    """No model is exactly true, so any number of customers outweigh a prior only as much as this many would."""
    covariates: int = 16
    """The most attributes, or values of one, that are used."""
    significance: float = 3.3
    """The standard errors by which an attribute must tell customers apart."""
    recurring: bool = True
    """Whether to look for payers on a schedule."""
    pseudo_count: float = 10
    """The observations that a group needs before they count for as much as its parent's."""
    effect: float = 0.45
    """The prior standard deviation, on a log scale, of a covariate's effect or of a step in pace with age."""
    least_leaving: float = 0.25
    """The lowest mean rate of leaving that up to a year of sales can show. It falls as one over the years."""

    # The correction.
    replays: int = 6
    """The past cut-offs that it learns from. With 0 there is no correction."""
    spread: float = 0.3
    """The standard deviation of a feature's effect, on a log scale, until the replays show it."""
    overdispersion: float = 0.1
    """A customer's future count varies by this share of its square, on top of Poisson noise."""

    # The totals.
    model_error: float = 0.07
    """The standard deviation of a part's log error beyond that of its level, with two years of history."""
    reconcile: bool = True
    """Whether the customers' forecast is drawn towards the course of the total."""
    prior_replays: float = 8
    """The replayed errors that the model's own range counts for."""


TUNING = Tuning()
