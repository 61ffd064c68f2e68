"""Clusters covariance matrices with a mixture of Wishart laws.

    python examples/cluster_covariances.py

Six simulated sensors switch among three regimes that share their means and variances, and differ
only in how the sensors are correlated. Each window of readings gives one covariance matrix.
"""

import numpy as np

import efv

SENSORS, WINDOW, WINDOWS = 6, 40, 900


def main() -> None:
    random = np.random.default_rng(0)
    distances = abs(np.subtract.outer(range(SENSORS), range(SENSORS)))
    regimes = [correlation**distances for correlation in (-0.5, 0.1, 0.6)]
    truth = random.integers(len(regimes), size=WINDOWS)
    windows = (random.multivariate_normal(np.zeros(SENSORS), regimes[r], WINDOW) for r in truth)
    matrices = np.array([np.cov(window.T) for window in windows])

    # The sample covariance of n readings has n - 1 degrees of freedom.
    mixtures = [efv.Mixture("wishart", k, degrees=WINDOW - 1).fit(matrices) for k in range(1, 7)]
    for mixture in mixtures:
        print(f"K = {mixture.n_components_}: BIC {mixture.bic(matrices):.0f}")
    best = min(mixtures, key=lambda mixture: mixture.bic(matrices))

    clusters = best.predict(matrices)
    means = best.parameters_["n"] * best.parameters_["scale"]
    print(f"{best.n_components_} clusters:")
    for cluster, mean in enumerate(means):
        counts = np.bincount(truth[clusters == cluster], minlength=len(regimes))
        print(
            f"  neighbours' covariance {mean.diagonal(1).mean():+.2f}, windows by regime {counts}"
        )


if __name__ == "__main__":
    main()
