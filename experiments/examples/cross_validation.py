"""Ten-fold cross-validation of a support vector classifier on scikit-learn's digits.

fidgate tune experiments/examples/cross_validation.py --num-samples 200
"""

from scipy.stats import loguniform
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

import fidgate_ray as fg


def accuracy(config, split, data):
    (features, labels), (train, test) = data, split
    model = SVC(**config).fit(features[train], labels[train])
    return model.score(features[test], labels[test])


digits = load_digits(return_X_y=True)
splits = StratifiedKFold(10, shuffle=True, random_state=0).split(*digits)
space = {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-6, 1e-2), "kernel": ["rbf", "poly"]}

study = fg.Study(accuracy, space, folds=splits, mode="max", data=digits)

if __name__ == "__main__":
    print(study.tune(num_samples=200))
