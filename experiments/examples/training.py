"""A small neural network, trained epoch by epoch on scikit-learn's digits.

fidgate tune experiments/examples/training.py --num-samples 200
"""

from ray import tune
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import fidgate_ray as fg

EPOCHS = 20


def validation_loss(config, data):
    train, held_out, train_labels, held_out_labels = data
    model = MLPClassifier(**config, random_state=0)
    for _ in range(EPOCHS):
        model.partial_fit(train, train_labels, classes=range(10))
        yield log_loss(held_out_labels, model.predict_proba(held_out))


pixels, labels = load_digits(return_X_y=True)
space = {
    "hidden_layer_sizes": [(16,), (64,), (32, 32)],
    "activation": ["relu", "tanh"],
    "learning_rate_init": tune.loguniform(1e-4, 3e-1),
    "alpha": tune.loguniform(1e-6, 1),
    "batch_size": [64, 128, 256],
}
data = train_test_split(pixels / 16, labels, random_state=0)

study = fg.Study(validation_loss, space, steps=EPOCHS, mode="min", data=data)

if __name__ == "__main__":
    print(study.tune(num_samples=200))
