"""DirectLiNGAM (Shimizu et al. 2011) in a few lines, to show what a causal search makes of a table."""

import numpy as np
import statsmodels.api as sm


def entropy(values):
    """Hyvärinen's (1998) approximation for a standardised sample, less a constant."""
    u = values / values.std()
    return (
        -79.047 * (np.mean(np.logaddexp(u, -u) - np.log(2)) - 0.37457) ** 2
        - 7.4129 * np.mean(u * np.exp(-u * u / 2)) ** 2
    )


def residual(effect, cause):
    return effect - cause * (cause @ effect) / (cause @ cause)


def evidence_for(cause, effect):
    """The log likelihood ratio, per row, of cause -> effect against the reverse."""
    return entropy(effect) + entropy(residual(cause, effect)) - entropy(cause) - entropy(residual(effect, cause))


def causal_order(table):
    left, order = dict(enumerate((table - table.mean(axis=0)).T)), []
    while left:
        doubts = {j: sum(min(0, evidence_for(left[j], left[k])) ** 2 for k in left if k != j) for j in left}
        order.append(first := min(doubts, key=doubts.get))
        left = {j: residual(values, left[first]) for j, values in left.items() if j != first}
    return order


def edges(table, least_slope=0.1):
    """A matrix in which row j marks the direct effects of column j."""
    table = np.asarray(table, float)
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    order, found = causal_order(table), np.zeros((table.shape[1],) * 2, bool)
    for place, effect in enumerate(order[1:], 1):
        fit = sm.OLS(table[:, effect], table[:, order[:place]]).fit()
        found[order[:place], effect] = (fit.pvalues < 0.001) & (np.abs(fit.params) > least_slope)
    return found


def f1_score(found, true):
    return 2 * (found & true).sum() / (found.sum() + true.sum())
