"""The thesis's theory: its bounds, and Monitored MBIE-EB with the settings that they assume.

The bounds take rewards within ±1. Every constant that the thesis leaves inside O(·) is an argument,
and its default of 1 is a convention, not a result.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from monmdp.agents.contract import Agent
from monmdp.agents.mbie_eb import MonitoredMBIEEB, Settings, value_ceiling
from monmdp.model import Spec
from monmdp.support.options import Count, Discount, Fraction, checked

Small = Annotated[float, Field(ge=1e-12, lt=1)]
Constant = Annotated[float, Field(ge=1e-100, le=1e100)]


class TheorySettings(NamedTuple):
    """m visits make a pair known; the five β; H steps between plans; κ* observation slices."""

    m: float
    beta: float
    beta_env: float
    beta_monitor: float
    beta_observe: float
    beta_kl: float
    slice_length: int
    kappa: float


def _check(epsilon: float, delta: float, rho: float, gamma: float = 0.0) -> None:
    checked("epsilon", epsilon, Small)
    checked("delta", delta, Small)
    checked("rho", rho, Fraction)
    checked("gamma", gamma, Discount)


def theory_settings(
    states: int,
    actions: int,
    gamma: float,
    epsilon: float,
    delta: float,
    rho: float,
    *,
    m_constant: float = 1.0,
    h_constant: float = 1.0,
    kappa_constant: float = 1.0,
) -> TheorySettings:
    """The settings of theorem 3.1 for a problem with so many joint states and actions."""
    _check(epsilon, delta, rho, gamma)
    pairs, gap = checked("states", states, Count) * checked("actions", actions, Count), 1 - gamma
    log = math.log(pairs / (epsilon * gap**2 * delta))
    m = m_constant * (log / rho if 1 / rho > states else states + log) / (epsilon**2 * gap**4)  # lemma 3.4
    m = max(1.0, float(math.ceil(m)))
    beta_env = math.sqrt(2 * math.log(12 * pairs * m / delta))  # equation 3.2
    beta_kl = math.log(8 * pairs * m / delta)  # equation 3.5
    return TheorySettings(
        m=m,
        beta=2 * gamma / gap * beta_env,
        beta_env=beta_env,
        beta_monitor=beta_env,
        beta_observe=math.sqrt(beta_kl / 2) / gap,
        beta_kl=beta_kl,
        slice_length=min(math.ceil(h_constant * math.log(1 / (epsilon * gap)) / gap), 2**62),
        kappa=kappa_constant * states * pairs / ((epsilon / 2) ** 3 * gap**6),  # the proof's k*
    )


def sample_bound(
    states: int, actions: int, gamma: float, epsilon: float, rho: float, *, constant: float = 1.0
) -> float:
    """Theorem 3.1: the steps on which the policy may be worse than ε-minimax-optimal, logarithms aside."""
    _check(epsilon, 0.5, rho, gamma)
    pairs = checked("states", states, Count) * checked("actions", actions, Count)
    return constant * pairs / (epsilon**3 * (1 - gamma) ** 6 * rho)


def lower_bound(
    arms: int, epsilon: float, delta: float, rho: float, *, c1: float = 1.0, c2: float = 1.0
) -> float:
    """Corollary 3.2.1: the pulls that any (ε, δ)-correct method needs on some bandit with so many arms."""
    checked("arms", arms, Annotated[int, Field(ge=2)])
    checked("epsilon", epsilon, Annotated[float, Field(lt=1 / 8)])  # the range of theorem 3.2
    checked("delta", delta, Annotated[float, Field(lt=math.exp(-4) / 4)])
    _check(epsilon, delta, rho)
    return c1 * arms / (rho * epsilon**2) * math.log(c2 / delta)


def theory_mbie_eb(
    spec: Spec,
    rng: np.random.Generator,
    *,
    epsilon: Small = 0.1,
    delta: Small = 0.05,
    rho: Annotated[float, Field(ge=1e-12, le=1)] = 1.0,
    m_constant: Constant = 1.0,
    h_constant: Constant = 1.0,
    kappa_constant: Constant = 1.0,
) -> Agent:
    """Monitored MBIE-EB with the settings of theorem 3.1. It is far too cautious to learn in a short run."""
    theory = theory_settings(
        *(spec.states, spec.actions, spec.gamma, epsilon, delta, rho),
        m_constant=m_constant,
        h_constant=h_constant,
        kappa_constant=kappa_constant,
    )
    env_scale, monitor_scale = max(-spec.r_min, spec.r_max), max(-spec.c_min, spec.c_max)
    beta = theory.beta * max(env_scale, monitor_scale)
    beta_env, beta_monitor = theory.beta_env * env_scale, theory.beta_monitor * monitor_scale
    settings = Settings(
        # An untried pair must outrank a tried one with all its bonuses, or it would never be tried.
        q0=value_ceiling(spec) + (beta + beta_env + beta_monitor) / (1 - spec.gamma),
        observation_q0=(1 + theory.beta_observe) / (1 - spec.gamma),
        beta=beta,
        beta_env=beta_env,
        beta_monitor=beta_monitor,
        beta_observe=theory.beta_observe,
        beta_kl=theory.beta_kl,
        kappa_constant=theory.kappa,
        sweeps=theory.slice_length,
        growing_bonus=False,
        slice_length=theory.slice_length,
    )
    return MonitoredMBIEEB(spec, rng, settings)
