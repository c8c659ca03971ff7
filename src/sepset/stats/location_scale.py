"""Robust regression of y = mean(x) + scale(x) * noise, for one regressor."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebval, chebvander

from sepset.runtime.arrays import Floats

STUDENT_T_DEGREES_OF_FREEDOM = 12.0
"""Of the noise likelihood. Empirical: fewer gain robustness and lose Gaussian efficiency."""
MIN_SCALE = 1e-3
"""The lower bound of the noise scale, for a standardised y."""


@dataclass(frozen=True)
class LocationScaleConfig:
    """The model size and the iteration counts. All are empirical, and trade accuracy for time."""

    mean_degree: int = 24
    scale_term_count: int = 12
    prior_decay: float = 3.0
    """The prior standard deviation of coefficient k is proportional to `k ** -prior_decay`."""
    knot_count: int = 15
    scoring_iterations: int = 4
    constant_scale_iterations: int = 6
    min_leverage_complement: float = 0.05
    """The lower bound of 1 - leverage, which limits the inflation of a squared residual."""


_CONFIG = LocationScaleConfig()
_PRIOR_VARIANCES = np.logspace(-5, 8, 40)[:, None]
_NU = STUDENT_T_DEGREES_OF_FREEDOM


class LocationScaleFit(NamedTuple):
    """A fitted mean and log scale, each a Chebyshev series in a smoothed rank of x."""

    knots: Floats
    slope: float
    mean_coefficients: Floats
    log_scale_coefficients: Floats
    degrees_of_freedom: float
    """The effective number of parameters."""

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the scale at `x`."""
        positions = _map_to_chebyshev_domain(x, self.knots)
        mean = self.slope * x + chebval(positions, self.mean_coefficients)
        scale = np.exp(chebval(positions, self.log_scale_coefficients))
        return mean, np.maximum(scale, MIN_SCALE)


class _RidgeFit(NamedTuple):
    coefficients: Floats
    degrees_of_freedom: float
    leverages: Floats


def fit_location_scale(x: Floats, y: Floats) -> tuple[LocationScaleFit, LocationScaleFit]:
    """Return a homoscedastic and a heteroscedastic fit of standardised `y` on standardised `x`.

    Each iteration is a Fisher scoring step, with the smoothness selected by marginal likelihood.
    The second fit starts from the first.
    """
    knots = np.quantile(x, np.linspace(0.01, 0.99, _CONFIG.knot_count))
    polynomials = chebvander(_map_to_chebyshev_domain(x, knots), _CONFIG.mean_degree)
    prior_scales = np.maximum(np.arange(_CONFIG.mean_degree + 1), 1.0) ** -_CONFIG.prior_decay
    design = np.column_stack([x, polynomials * prior_scales])
    fits = []
    residuals, scale = y, np.ones_like(y)
    for scale_term_count in 1, _CONFIG.scale_term_count:
        scale_design = design[:, 1 : scale_term_count + 1]
        for _ in range(_CONFIG.scoring_iterations):
            weights = (_NU + 1) / (_NU * scale**2 + residuals**2)
            mean_fit = _fit_bayesian_ridge(design, y, weights, unpenalized_count=2)
            residuals = y - design @ mean_fit.coefficients
            # Without the correction, high-leverage rows would bias the scale towards 0.
            correction = np.maximum(1 - mean_fit.leverages, _CONFIG.min_leverage_complement)
            squared_residuals = residuals**2 / correction + MIN_SCALE**2
            if scale_term_count == 1:
                scale = np.full_like(y, _estimate_constant_scale(squared_residuals))
                scale_coefficients, scale_parameter_count = np.log(scale[:1]), 1.0
            else:
                scale_coefficients, scale_parameter_count, _ = _update_log_scale(
                    scale_design, scale, squared_residuals
                )
                scale = np.maximum(np.exp(scale_design @ scale_coefficients), MIN_SCALE)
        fits.append(
            LocationScaleFit(
                knots=knots,
                slope=float(mean_fit.coefficients[0]),
                mean_coefficients=mean_fit.coefficients[1:] * prior_scales,
                log_scale_coefficients=scale_coefficients * prior_scales[:scale_term_count],
                degrees_of_freedom=mean_fit.degrees_of_freedom + scale_parameter_count,
            )
        )
    return fits[0], fits[1]


def _map_to_chebyshev_domain(x: Floats, knots: Floats) -> Floats:
    """Map `x` into (-1, 1) by the sine of a smoothed rank, which is insensitive to outliers."""
    smoothed_rank = np.zeros_like(x)
    for knot in knots:
        offset = x - knot
        smoothed_rank += offset / np.sqrt(offset * offset + 2.0)
    positions: Floats = np.sin(smoothed_rank * (0.45 * np.pi / len(knots)))
    return positions


def _estimate_constant_scale(squared_residuals: Floats) -> float:
    """Return the maximum likelihood scale of Student's t, by fixed-point iteration."""
    variance = squared_residuals.mean()
    for _ in range(_CONFIG.constant_scale_iterations):
        variance *= (_NU + 1) * np.mean(squared_residuals / (_NU * variance + squared_residuals))
    return float(np.sqrt(variance))


def _update_log_scale(design: Floats, scale: Floats, squared_residuals: Floats) -> _RidgeFit:
    """Take one Fisher scoring step for the log scale of Student's t."""
    information = np.full_like(scale, 2 * _NU / (_NU + 3))
    gradient = (_NU + 1) * squared_residuals / (_NU * scale**2 + squared_residuals) - 1
    working_response = np.log(scale) + gradient / information
    return _fit_bayesian_ridge(design, working_response, information, unpenalized_count=1)


def _fit_bayesian_ridge(
    design: Floats, response: Floats, weights: Floats, unpenalized_count: int
) -> _RidgeFit:
    """Fit weighted ridge regression, with no penalty on the first `unpenalized_count` columns."""
    root_weights = np.sqrt(weights)
    design, response = design * root_weights[:, None], response * root_weights
    gram, cross_products = design.T @ design, design.T @ response
    free, penalized = slice(unpenalized_count), slice(unpenalized_count, None)
    free_covariance = np.linalg.pinv(gram[free, free], hermitian=True)
    projection = free_covariance @ gram[free, penalized]
    schur_complement = gram[penalized, penalized] - gram[penalized, free] @ projection
    eigenvalues, eigenvectors = np.linalg.eigh(schur_complement)
    eigenvectors = np.vstack([-projection @ eigenvectors, eigenvectors])
    posterior_variances = 1 / (np.maximum(eigenvalues, 0) + 1 / _PRIOR_VARIANCES)
    explained = posterior_variances * (cross_products @ eigenvectors) ** 2
    log_evidence = (explained + np.log(posterior_variances / _PRIOR_VARIANCES)).sum(axis=1) / 2
    # The posterior mean over prior variances is continuous in the data; the mode is not.
    posterior = np.exp(log_evidence - log_evidence.max())
    mean_variances = posterior @ posterior_variances / posterior.sum()
    covariance = (eigenvectors * mean_variances) @ eigenvectors.T
    covariance[free, free] += free_covariance
    leverages = np.einsum("ij,ij->i", design @ covariance, design)
    return _RidgeFit(covariance @ cross_products, float(leverages.sum()), leverages)
