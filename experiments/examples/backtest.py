"""A walk-forward backtest of a moving-average crossover on 20 S&P 500 stocks.

    fidgate tune experiments/examples/backtest.py --num-samples 1000

The daily prices ship with skfolio. A fold is a two-year window, and its score is the Sharpe
ratio after trading costs.
"""

import numpy as np
import pandas as pd
from ray import tune
from skfolio.datasets import load_sp500_dataset

import fidgate_ray as fg

COST = 0.001  # Of the value traded.
WARM_UP_DAYS = 500
TRADING_DAYS = 252


def positions(prices, config):
    """What to hold from each day's close, using no later price."""
    fast, slow = config["fast_days"], config["fast_days"] * config["slow_ratio"]
    trend = prices.ewm(span=fast).mean() / prices.ewm(span=slow).mean() - 1
    side = np.sign(trend).where(trend.abs() >= config["band"]).ffill().fillna(0)
    volatility = prices.pct_change().rolling(config["volatility_days"]).std()
    size = (0.01 / volatility).clip(upper=2)
    return (side.clip(lower=-config["short"]) * size).fillna(0)


def sharpe(config, window, data):
    first, last = data.index.searchsorted(window)
    prices = data.iloc[first - WARM_UP_DAYS : last]
    held = positions(prices, config).shift()  # Today's return goes to yesterday's decision.
    daily = (held * prices.pct_change() - COST * held.diff().abs()).mean(axis=1)
    daily = daily.iloc[WARM_UP_DAYS:]
    return daily.mean() / daily.std() * np.sqrt(TRADING_DAYS) if daily.std() else 0.0


space = {
    "fast_days": tune.lograndint(2, 60),
    "slow_ratio": tune.loguniform(1.5, 10),
    "band": [0, 0.005, 0.01, 0.02, 0.04],
    "short": [0, 0.25, 0.5, 1],
    "volatility_days": tune.randint(10, 120),
}
windows = [
    (pd.Timestamp(year, 1, 1), pd.Timestamp(year + 2, 1, 1)) for year in range(1993, 2023, 2)
]

study = fg.Study(sharpe, space, folds=windows, mode="max", data=load_sp500_dataset())

if __name__ == "__main__":
    print(study.tune(num_samples=1000))
