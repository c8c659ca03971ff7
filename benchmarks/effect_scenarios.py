"""Simulated tables in which the effect of x on y is known."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from sepset import Effect, Knowledge, discover, effect, simulate

CONFOUNDED_GRAPH = "z -> {x y}; x -> y"


@dataclass(frozen=True)
class EffectProblem:
    """A table, the graph to use, and the truth."""

    data: dict[str, np.ndarray]
    graph: str | Knowledge
    """A graph that is taken as true, or the knowledge for `discover`."""
    true_effect: float
    regressors: list[np.ndarray] | None = None
    """x and the true adjustment set, if least squares on them is correctly specified."""
    options: dict[str, Any] = field(default_factory=dict)
    statistic: str = "effect"
    """The ratio that `true_effect` refers to, if it is not the difference."""

    def estimate(self) -> Effect:
        graph = self.graph
        if isinstance(graph, Knowledge):
            graph = discover(self.data, knowledge=graph, threads=1)
        return effect(self.data, graph, "x", "y", **self.options)


def build_mediator(rng: Generator, row_count: int) -> EffectProblem:
    z, *noise = rng.normal(size=(4, row_count))
    x = 0.8 * z + noise[0]
    mediator = 0.7 * x + z + noise[1]
    data = {"z": z, "x": x, "m": mediator, "y": mediator + noise[2]}
    return EffectProblem(data, "x -> m -> y; z -> {x m}", 0.7, [x, z])


def build_nonlinear_confounding(rng: Generator, row_count: int) -> EffectProblem:
    z, w, *noise = rng.normal(size=(4, row_count))
    x = z**2 + z * w + noise[0]
    y = 0.5 * x + 2 * np.cos(2 * z) + z * w + (1 + abs(x) / 3) * noise[1]
    return EffectProblem({"z": z, "w": w, "x": x, "y": y}, "{z w} -> {x y}; x -> y", 0.5)


def build_nonlinear_effect(rng: Generator, row_count: int) -> EffectProblem:
    z, *noise = rng.normal(size=(3, row_count))
    x = np.tanh(z) + noise[0]
    data = {"z": z, "x": x, "y": x**2 + z + x * z / 2 + noise[1]}
    return EffectProblem(data, CONFOUNDED_GRAPH, 2.25, options={"contrast": (0, 1.5)})


def build_binary_treatment(rng: Generator, row_count: int) -> EffectProblem:
    z, noise = rng.normal(size=(2, row_count))
    x = rng.random(row_count) < expit(z + 0.3 * z**2 - 0.5)
    y = (1 + z) * x + np.sin(2 * z) + noise
    return EffectProblem({"z": z, "x": x, "y": y}, CONFOUNDED_GRAPH, 1.0)


def build_binary_outcome(rng: Generator, row_count: int) -> EffectProblem:
    z = rng.normal(size=row_count)
    x = rng.random(row_count) < 0.5 + 0.3 * np.tanh(z)
    y = rng.random(row_count) < 0.4 + 0.2 * x + 0.3 * np.sin(z)
    return EffectProblem({"z": z, "x": x, "y": y}, CONFOUNDED_GRAPH, 0.2)


def build_risk_ratio(rng: Generator, row_count: int) -> EffectProblem:
    data = build_binary_outcome(rng, row_count).data
    return EffectProblem(data, CONFOUNDED_GRAPH, 0.6 / 0.4, statistic="risk_ratio")


def build_odds_ratio(rng: Generator, row_count: int) -> EffectProblem:
    data = build_binary_outcome(rng, row_count).data
    odds_ratio = float(np.exp(logit(0.6) - logit(0.4)))
    return EffectProblem(data, CONFOUNDED_GRAPH, odds_ratio, statistic="odds_ratio")


def build_linear_binary_treatment(rng: Generator, row_count: int) -> EffectProblem:
    confounders = rng.normal(size=(4, row_count))
    x = rng.random(row_count) < expit(0.5 * confounders.sum(axis=0) - 0.5)
    y = x + confounders.sum(axis=0) + rng.normal(size=row_count)
    data = dict(zip("abcd", confounders, strict=True)) | {"x": x, "y": y}
    return EffectProblem(data, "{a b c d} -> {x y}; x -> y", 1.0, [x, *confounders])


def build_weak_effect(rng: Generator, row_count: int) -> EffectProblem:
    z, x, noise = rng.normal(size=(3, row_count))
    data = {"z": z, "x": x, "y": 0.12 * x + 0.7 * z + noise}
    return EffectProblem(data, Knowledge(tiers=[["z", "x"], ["y"]]), 0.12, [x, z])


def build_weak_confounders(rng: Generator, row_count: int) -> EffectProblem:
    confounders = rng.normal(size=(8, row_count))
    x = 0.15 * confounders.sum(axis=0) + rng.normal(size=row_count)
    y = 0.5 * x + 0.15 * confounders.sum(axis=0) + rng.normal(size=row_count)
    columns = {f"z{index}": values for index, values in enumerate(confounders)}
    knowledge = Knowledge(tiers=[list(columns), ["x"], ["y"]])
    return EffectProblem(columns | {"x": x, "y": y}, knowledge, 0.5, [x, *confounders])


def build_unordered_confounders(rng: Generator, row_count: int) -> EffectProblem:
    """The knowledge does not state that the confounders precede x."""
    problem = build_weak_confounders(rng, row_count)
    knowledge = Knowledge(tiers=[[name for name in problem.data if name != "y"], ["y"]])
    return replace(problem, graph=knowledge)


def build_weak_mediation(rng: Generator, row_count: int) -> EffectProblem:
    x, *noise = rng.normal(size=(3, row_count))
    mediator = 0.12 * x + noise[0]
    data = {"x": x, "m": mediator, "y": 0.5 * x + mediator + noise[1]}
    return EffectProblem(data, Knowledge(tiers=[["x"], ["m", "y"]]), 0.62, [x])


def build_random_graph(rng: Generator, row_count: int, tier_count: int = 0) -> EffectProblem:
    """A random pair in causal order, from a linear model of 8 variables and mean degree 3."""
    simulation = simulate(variables=8, degree=3, rows=row_count, seed=int(rng.integers(2**32)))
    graph = simulation.graph
    nodes = sorted(graph.nodes, key=lambda node: len(graph.ancestors(node)))
    weights = np.array([[simulation.weights.get((a, b), 0) for b in nodes] for a in nodes])
    cause, outcome = np.sort(rng.choice(len(nodes), 2, replace=False))
    names = np.array(nodes)
    names[[cause, outcome]] = "x", "y"
    columns = simulation.data.select(nodes).to_numpy().T
    tiers = [tier.tolist() for tier in np.array_split(names, tier_count)] if tier_count else []
    total_effect = np.linalg.inv(np.eye(len(nodes)) - weights)[cause, outcome]
    data = dict(zip(names.tolist(), columns, strict=True))
    return EffectProblem(data, Knowledge(tiers=tiers), round(total_effect, 12))


def build_tiered_random_graph(rng: Generator, row_count: int) -> EffectProblem:
    return build_random_graph(rng, row_count, tier_count=3)


def build_outlier(rng: Generator, row_count: int) -> EffectProblem:
    z, *noise = rng.normal(size=(3, row_count))
    x = z + noise[0]
    data = {"z": z, "x": np.r_[8888, x[1:]], "y": x + z + noise[1]}
    return EffectProblem(data, CONFOUNDED_GRAPH, 1.0, [x, z])


def build_coded_sites(rng: Generator, row_count: int) -> EffectProblem:
    site = rng.integers(40, size=row_count)
    site_effects = 2 * rng.normal(size=40)[site]
    x = site_effects + rng.normal(size=row_count)
    data = {"z": site + 1, "x": x, "y": x + site_effects + rng.normal(size=row_count)}
    return EffectProblem(data, CONFOUNDED_GRAPH, 1.0, [x, *(site == np.arange(1, 40)[:, None])])


def build_age_limit(rng: Generator, row_count: int) -> EffectProblem:
    age = rng.uniform(20, 80, row_count)
    x = (age <= 55) & (rng.random(row_count) < 0.5)
    y = (age / 35) ** 2 * x + age / 20 + rng.normal(size=row_count)
    effect_up_to_55 = (55**3 - 20**3) / 3 / 35**3
    return EffectProblem({"z": age, "x": x, "y": y}, CONFOUNDED_GRAPH, effect_up_to_55)


def build_singleton_category(rng: Generator, row_count: int) -> EffectProblem:
    group = np.r_[3, rng.integers(3, size=row_count - 1)]
    x = rng.random(row_count) < 0.3 + 0.15 * group
    labels = np.array(["a", "b", "c", "d"])[group]
    data = {"z": labels, "x": x, "y": x + group + rng.normal(size=row_count)}
    return EffectProblem(data, CONFOUNDED_GRAPH, 1.0, [x, *(group == np.arange(1, 4)[:, None])])


def build_four_drugs(rng: Generator, row_count: int) -> EffectProblem:
    z = rng.normal(size=row_count)
    drug = (np.outer([0, 0.5, -0.5, 0.2], z) + rng.gumbel(size=(4, row_count))).argmax(axis=0)
    y = np.array([0, 2, -1, 0.5])[drug] + z + rng.normal(size=row_count)
    options = {"types": {"x": "categorical"}, "contrast": (1, 2)}
    regressors = [*(drug == np.arange(1, 4)[:, None]), z]
    return EffectProblem({"z": z, "x": drug + 1, "y": y}, CONFOUNDED_GRAPH, 2, regressors, options)


def build_school_trial(rng: Generator, row_count: int) -> EffectProblem:
    school = np.arange(row_count) % 20
    x = rng.permutation(20)[school] < 10
    y = 0.5 * rng.normal(size=20)[school] + rng.normal(size=row_count)
    return EffectProblem({"school_id": school + 1, "x": x, "y": y}, "x -> y", 0.0)


def build_unequal_schools(rng: Generator, row_count: int) -> EffectProblem:
    sizes = rng.lognormal(sigma=0.7, size=20)
    school = np.r_[np.arange(20), rng.choice(20, row_count - 20, p=sizes / sizes.sum())]
    x, budget = rng.permutation(20)[school] < 6, rng.normal(size=20)[school]
    z, noise = rng.normal(size=(2, row_count))
    y = 0.3 * x + z + budget + 0.5 * rng.normal(size=20)[school] + noise
    data = {"school": school, "budget": budget, "z": z, "x": x, "y": y}
    return EffectProblem(data, "{x z budget} -> y", 0.3, options={"unit": "school"})


def build_weighted_survey(rng: Generator, row_count: int) -> EffectProblem:
    is_urban = rng.random(row_count) < 0.8  # they are half of the population
    z, noise = rng.normal(size=(2, row_count))
    x = rng.random(row_count) < expit(z)
    data = {"z": z, "x": x, "y": 2 * is_urban * x + z + noise, "w": np.where(is_urban, 1, 4)}
    return EffectProblem(data, CONFOUNDED_GRAPH, 1.0, options={"weights": "w"})


def build_front_door(rng: Generator, row_count: int) -> EffectProblem:
    latent, *noise = rng.normal(size=(4, row_count))
    x = latent + noise[0]
    mediator = 0.8 * x + noise[1]
    data = {"x": x, "m": mediator, "y": 0.5 * mediator + 2 * latent + noise[2]}
    return EffectProblem(data, "x -> m -> y; x <-> y", 0.4)


def build_binary_front_door(rng: Generator, row_count: int) -> EffectProblem:
    latent = rng.random(row_count) < 0.5
    x = rng.random(row_count) < 0.1 + 0.5 * latent
    mediator = rng.random(row_count) < 0.2 + 0.5 * x
    y = rng.random(row_count) < 0.1 + 0.2 * latent + mediator * (0.1 + 0.5 * latent)
    return EffectProblem({"x": x, "m": mediator, "y": y}, "x -> m -> y; x <-> y", 0.5 * 0.35)


def build_instrument(rng: Generator, row_count: int, strength: float = 0.5) -> EffectProblem:
    latent, w, *noise = rng.normal(size=(5, row_count))
    z = w + noise[0]
    x = strength * z + latent + noise[1]
    data = {"w": w, "z": z, "x": x, "y": x + w + 2 * latent + noise[2]}
    return EffectProblem(data, "w -> {z y}; z -> x -> y; x <-> y", 1.0)


def build_weak_instrument(rng: Generator, row_count: int) -> EffectProblem:
    return build_instrument(rng, row_count, strength=0.08)


class Scenario(NamedTuple):
    """A generator of problems, and the table sizes at which it is measured."""

    build_problem: Callable[[Generator, int], EffectProblem]
    row_counts: tuple[int, ...] = (1_000,)


_ROW_COUNTS = 200, 1_000, 5_000
SCENARIOS = {
    "mediator": Scenario(build_mediator, _ROW_COUNTS),
    "nonlinear_confounding": Scenario(build_nonlinear_confounding, _ROW_COUNTS),
    "nonlinear_effect": Scenario(build_nonlinear_effect, _ROW_COUNTS),
    "binary_treatment": Scenario(build_binary_treatment, _ROW_COUNTS),
    "binary_outcome": Scenario(build_binary_outcome, _ROW_COUNTS),
    "linear_binary_treatment": Scenario(build_linear_binary_treatment, _ROW_COUNTS),
    "learned_weak_effect": Scenario(build_weak_effect, (400,)),
    "learned_weak_confounders": Scenario(build_weak_confounders, (400,)),
    "learned_unordered_confounders": Scenario(build_unordered_confounders, (400,)),
    "learned_weak_mediation": Scenario(build_weak_mediation, (400,)),
    "learned_random_graph": Scenario(build_random_graph, (400,)),
    "learned_tiered_random_graph": Scenario(build_tiered_random_graph, (400,)),
    "outlier_in_cause": Scenario(build_outlier),
    "coded_sites": Scenario(build_coded_sites),
    "age_limit": Scenario(build_age_limit, (3_000,)),
    "singleton_category": Scenario(build_singleton_category, (3_000,)),
    "four_drugs": Scenario(build_four_drugs),
    "school_trial": Scenario(build_school_trial),
    "unequal_schools": Scenario(build_unequal_schools),
    "weighted_survey": Scenario(build_weighted_survey),
    "risk_ratio": Scenario(build_risk_ratio),
    "odds_ratio": Scenario(build_odds_ratio),
    "front_door": Scenario(build_front_door),
    "binary_front_door": Scenario(build_binary_front_door),
    "instrument": Scenario(build_instrument),
    "weak_instrument": Scenario(build_weak_instrument),
}
