"""Training the 1D-CNN head: one network, or a whole grid on all the inner folds at once."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import lightning
import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import Tensor, nn

from cardio_dl.errors import InputError
from cardio_dl.models.cnn1d import Cnn1d, Cnn1dScorer
from cardio_dl.models.estimators import Recipe
from cardio_dl.models.ranks import Rank
from cardio_dl.models.sweeps import Split, fit_each
from cardio_dl.progress import track

_PADDING = -100  # The target that cross-entropy ignores.


class Cnn1dModule(lightning.LightningModule):
    """Trains every shape at every learning rate on every split, each as if it were alone.

    A shape is (filters, kernel). Its copies are ordered by rate, then by split. After each epoch
    count in `readings`, `read[shape, epochs]` gets the validation probabilities, of shape
    (rates, splits, n, classes). The splits must need the same number of batches an epoch.
    """

    def __init__(
        self,
        shapes: Sequence[tuple[int, int]],
        rates: Sequence[float],
        readings: Sequence[int],
        splits: Sequence[Split],
        batch_size: int,
        seed: int,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        features, classes = splits[0].train.shape[1], int(splits[0].train_targets.max()) + 1
        self.networks = nn.ModuleList(
            Cnn1d(features, classes, *shape, len(rates) * len(splits), seed) for shape in shapes
        )
        self.shapes, self.readings, self.splits = shapes, readings, splits
        self.batch_size, self.seed, self.repeats = batch_size, seed, len(rates)
        self.rates = torch.tensor(rates).repeat_interleave(len(splits))[:, None]
        self.read: dict[tuple[tuple[int, int], int], np.ndarray] = {}

    def _stacked(self, arrays: Sequence[np.ndarray], padding: int = 0) -> Tensor:
        """One array a split to (copies, longest, ...)."""
        tensors = [torch.tensor(array, dtype=torch.float32) for array in arrays]
        stacked = nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=padding)
        return torch.cat([stacked] * self.repeats)

    def _batches(self) -> Iterator[tuple[Tensor, Tensor, int]]:
        """Features, targets, and the number of epochs that the batch completes, or 0."""
        shufflers = [np.random.default_rng(self.seed) for _ in self.splits]
        for epoch in track(range(max(self.readings)), "Training the 1D-CNN"):
            rows = [(s, rng.permutation(len(s.train))) for s, rng in zip(self.splits, shufflers)]
            features = self._stacked([s.train[order] for s, order in rows])
            targets = self._stacked([s.train_targets[order] for s, order in rows], _PADDING).long()
            for start in range(0, targets.shape[1], self.batch_size):
                batch = slice(start, start + self.batch_size)
                last = batch.stop >= targets.shape[1]
                yield features[:, batch], targets[:, batch], epoch + 1 if last else 0

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Adam has one rate for a tensor. So it steps these buffers from zero at a rate of 1, and
        # `training_step` adds each row to its copy's weights at that copy's own rate.
        self.steps = [torch.zeros_like(weights) for weights in self.parameters()]
        return torch.optim.Adam(self.steps, lr=1.0, eps=1e-7, fused=True)

    def training_step(self, batch: tuple[Tensor, Tensor, int]) -> None:
        features, targets, epochs = batch
        counts = (targets != _PADDING).sum(dim=1, keepdim=True)
        for network, weights, step in zip(self.networks, self.parameters(), self.steps):
            logits = network(features).transpose(1, 2)
            losses = nn.functional.cross_entropy(logits, targets, reduction="none")
            (step.grad,) = torch.autograd.grad((losses / counts).sum(), weights)
        self.trainer.optimizers[0].step()
        with torch.no_grad():
            for weights, step in zip(self.parameters(), self.steps):
                weights.addcmul_(step, self.rates)
                step.zero_()
            if epochs in self.readings:
                valid = self._stacked([split.valid for split in self.splits])
                for shape, network in zip(self.shapes, self.networks):
                    probabilities = network(valid).double().softmax(dim=-1)
                    self.read[shape, epochs] = probabilities.unflatten(
                        0, (self.repeats, -1)
                    ).numpy()

    def run(self) -> Self:
        """Train to the last reading."""
        # A head trains in this process alone, whatever cluster it finds itself on.
        alone = Rank().environment()
        trainer = lightning.Trainer(
            accelerator="cpu", devices=1, plugins=[alone], max_epochs=1, barebones=True
        )
        trainer.fit(self, self._batches())
        return self


class Cnn1dClassifier(ClassifierMixin, BaseEstimator):
    """The 1D-CNN behind scikit-learn's interface: Adam on the cross-entropy, for `epochs`."""

    def __init__(
        self,
        filters: int = 8,
        kernel: int = 5,
        learning_rate: float = 0.01,
        epochs: int = 100,
        batch_size: int = 32,
        random_state: int = 0,
    ) -> None:
        self.filters, self.kernel, self.learning_rate = filters, kernel, learning_rate
        self.epochs, self.batch_size, self.random_state = epochs, batch_size, random_state

    def fit(self, features: np.ndarray, targets: np.ndarray) -> Self:
        self.classes_, indices = np.unique(targets, return_inverse=True)
        module = _train([self], [Split(features, indices, features[:1], indices[:1])])
        network = module.networks[0]
        assert isinstance(network, Cnn1d)
        self.scorer_ = Cnn1dScorer(network)
        return self

    def predict_proba(self, features: np.ndarray) -> np.ndarray:
        return self.scorer_.scores(features)

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(features).argmax(axis=1)]


def _rates(candidates: Sequence[Cnn1dClassifier]) -> list[float]:
    return sorted({float(c.learning_rate) for c in candidates})


def _train(candidates: Sequence[Cnn1dClassifier], splits: Sequence[Split]) -> Cnn1dModule:
    if min(min(c.epochs, c.batch_size) for c in candidates) < 1:
        raise ValueError("epochs and batch_size are 1 or more")
    return Cnn1dModule(
        sorted({(c.filters, c.kernel) for c in candidates}),
        _rates(candidates),
        sorted({c.epochs for c in candidates}),
        splits,
        candidates[0].batch_size,
        candidates[0].random_state,
    ).run()


def sweep(recipe: Recipe, splits: Sequence[Split]) -> list[np.ndarray]:
    """A sweep (see `sweeps`) that trains all the candidates together, to the most epochs."""
    candidates = [recipe.build(settings) for settings in recipe.candidates]
    if len({(c.batch_size, c.random_state) for c in candidates}) > 1:
        return fit_each(recipe, splits)
    batches = [math.ceil(len(split.train) / candidates[0].batch_size) for split in splits]
    rates, outputs = _rates(candidates), {}
    for count in set(batches):
        alike = [index for index in range(len(splits)) if batches[index] == count]
        try:
            read = _train(candidates, [splits[index] for index in alike]).read
        except ValueError as error:
            raise InputError(f"The cnn1d head cannot be fitted: {error}.") from error
        scores = np.stack(
            [
                read[(c.filters, c.kernel), c.epochs][rates.index(c.learning_rate)]
                for c in candidates
            ]
        )
        for place, index in enumerate(alike):
            outputs[index] = scores[:, place, : len(splits[index].valid)]
    return [outputs[index] for index in range(len(splits))]
