"""Deciding from a value per query which queries to expand. Pure functions, shared by `Selective` and its tables."""

from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.frames import folds_of

DIRECTIONS = ("above", "below")


class Rule(NamedTuple):
    """Expand the queries whose value is strictly above, or below, a threshold. An infinite one means all or none."""

    threshold: float
    direction: str

    def select(self, values: Array) -> Array:
        """Which queries to expand. One with no value is expanded only if all are."""
        sign = 1 if self.direction == "above" else -1
        return (sign * values > sign * self.threshold) | (sign * self.threshold == -np.inf)


def constant_rule(gains: Array, direction: str) -> Rule:
    """Always expand if that gains on average, and otherwise never."""
    return Rule(-np.inf if (gains.mean() > 0) == (direction == "above") else np.inf, direction)


def _best_rule(values: Array, gains: Array, directions: tuple[str, ...]) -> Rule:
    levels = np.unique(values[~np.isnan(values)])
    cuts = (levels[1:] + levels[:-1]) / 2
    rules = [constant_rule(gains, directions[0])]
    rules += [Rule(float(cut), direction) for direction in directions for cut in cuts[:: len(cuts) // 50 + 1]]
    return max(rules, key=lambda rule: gains[rule.select(values)].sum())


def _advantage(selected: Array, gains: Array, constant: Rule) -> Array:
    return gains * (selected.astype(int) - constant.select(gains))


def fit_rule(values: Array, gains: Array, directions: tuple[str, ...] = DIRECTIONS) -> Rule:
    """The threshold that gains most, if it is dependable, and otherwise the better of always and never.

    It is dependable if, cross-validated on these topics, it beats that constant choice by 1.5 standard errors.
    """
    constant = constant_rule(gains, directions[0])
    if len(gains) < 10:
        return constant
    selected = np.zeros(len(gains), bool)
    for held_out in folds_of(len(gains), 5, 0):
        selected[held_out] = _best_rule(values[~held_out], gains[~held_out], directions).select(values[held_out])
    advantage = _advantage(selected, gains, constant)
    return _best_rule(values, gains, directions) if advantage.mean() > 1.5 * _error(advantage) else constant


def fit_comparison(expected: Array, gains: Array) -> Rule:
    """For values that estimate the gain itself: expand where they are positive, unless a constant choice did better.

    Nothing is searched, so the training topics' verdict needs no cross-validation.
    """
    rule, constant = Rule(0.0, "above"), constant_rule(gains, "above")
    return rule if _advantage(rule.select(expected), gains, constant).mean() > 0 else constant


def _error(values: Array) -> float:
    return values.std() / np.sqrt(len(values))
