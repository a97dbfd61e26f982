"""The LightningDataModule that every network trains from."""

import multiprocessing
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler
from torchvision import tv_tensors

from cardio_dl.cohorts.cohort import Cohort
from cardio_dl.cohorts.splits import inner_split, train_test
from cardio_dl.core.config import instantiate
from cardio_dl.errors import InputError


class CohortDataModule(LightningDataModule):
    """One fold of a cohort, stratified and split by patient, with an inner validation set.

    `dataset(cohort, training)` gives a sequence of (inputs, target, ...), in arrays or numbers.
    `split` holds the `split.*` settings, and `fold="all"` tests nobody. `augmentation` is called as
    torchvision's transforms v2 are: on an image and its mask, or on inputs that have a class.
    conf/network/default.yaml explains the rest. An example's place in an epoch and its augmentation
    depend only on the seed and the epoch, so neither resuming nor workers change a result.
    """

    def __init__(
        self,
        cohort: Cohort,
        dataset: Callable[[Cohort, bool], Any],
        fold: int | str = 0,
        split: Mapping[str, Any] | None = None,
        batch_size: int = 16,
        validation: float = 0.15,
        augmentation: Any = None,
        balance: str = "none",
        epoch_size: int = 0,
        num_workers: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if batch_size < 1 or not 0 <= validation < 1:
            raise ValueError("batch_size is 1 or more, and validation a share below 1")
        train, test, _ = train_test(cohort, split or {}, fold, None)
        self.cohorts = dict(zip(("train", "val"), inner_split(train, validation, seed)), test=test)
        self.dataset, self.augmentation = dataset, instantiate("augmentation", augmentation)
        self.batch_size, self.balance, self.epoch_size = batch_size, balance, epoch_size
        self.num_workers, self.seed, self.first_epoch = num_workers, seed, 0
        self.datasets: dict[str, Any] = {}

    def setup(self, stage: str) -> None:
        for name in {"fit": ["train", "val"], "validate": ["val"]}.get(stage, ["test"]):
            if name not in self.datasets:
                self.datasets[name] = self.dataset(self.cohorts[name], name == "train")

    def state_dict(self) -> dict[str, int]:
        return {"next_epoch": self.trainer.current_epoch + 1 if self.trainer else 0}

    def load_state_dict(self, state_dict: dict[str, int]) -> None:
        """Lightning tells the sampler its epoch only after workers have begun to load."""
        self.first_epoch = state_dict["next_epoch"]

    def train_dataloader(self) -> DataLoader:
        examples = self.datasets["train"]
        drawn = resampled(getattr(examples, "labels", [0] * len(examples)), self.balance, self.seed)
        drawn *= max(1, round(self.epoch_size / len(drawn)))
        draws = _Draws(examples, drawn, self.augmentation, self.seed)
        size, rank = (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)
        sampler = _EpochSampler(draws, size, rank, seed=self.seed)
        sampler.set_epoch(self.first_epoch)
        # Batch normalisation cannot train on a last batch of one.
        return self._loader(draws, sampler, len(sampler) > 1 == len(sampler) % self.batch_size)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        return self._loader(self.datasets["val"]) if len(self.datasets["val"]) else []

    def test_dataloader(self) -> DataLoader:
        return self._loader(self.datasets["test"])

    predict_dataloader = test_dataloader

    def _loader(self, examples: Any, sampler: Any = None, drop_last: bool = False) -> DataLoader:
        if self.num_workers:  # Or each worker would import torch anew, in every epoch.
            multiprocessing.set_forkserver_preload(["__main__", "cardio_dl.training.fit"])
        return DataLoader(
            examples,
            batch_size=self.batch_size,
            # Outside training each process takes every example, so that none is padded in twice.
            sampler=sampler or DistributedSampler(examples, 1, 0, shuffle=False),
            num_workers=self.num_workers,
            drop_last=drop_last,
            generator=torch.Generator(),
        )


def resampled(labels: Sequence[int], how: str, seed: int) -> list[int]:
    """The examples of an epoch: all once (`none`), or classes brought to one size.

    `halfway` oversamples each class to the geometric mean of its own size and the largest's.
    """
    classes, counts = np.unique(labels, return_counts=True)
    sizes = {
        "none": counts,
        "halfway": np.sqrt(counts * counts.max()).round().astype(int),
        "oversample": np.full_like(counts, counts.max()),
        "undersample": np.full_like(counts, counts.min()),
    }
    if how not in sizes or (how != "none" and len(classes) < 2):
        raise InputError(f"datamodule.balance={how} needs classes, and one of: {', '.join(sizes)}.")
    rng = np.random.default_rng(seed)
    members = [rng.permutation(np.flatnonzero(np.equal(labels, name))) for name in classes]
    return np.concatenate([np.resize(m, size) for m, size in zip(members, sizes[how])]).tolist()


@dataclass
class _Draws(Dataset):
    """The training examples, augmented. Each draw seeds torch's generator for itself."""

    examples: Any
    drawn: list[int]
    augmentation: Any
    seed: int

    def __len__(self) -> int:
        return len(self.drawn)

    def __getitem__(self, draw: int) -> Any:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(hash((self.seed, draw)))
            inputs, target, *rest = self.examples[self.drawn[draw % len(self)]]
            if self.augmentation is None:
                return inputs, target, *rest
            if np.ndim(target) > 1:
                pair = self.augmentation(tv_tensors.Image(inputs), tv_tensors.Mask(target))
                return *(part.as_subclass(torch.Tensor) for part in pair), *rest
            return self.augmentation(torch.as_tensor(inputs)), target, *rest


class _EpochSampler(DistributedSampler):
    """Yields epoch * len(dataset) + index, so that the dataset can seed each draw."""

    def __iter__(self) -> Iterator[int]:
        offset = self.epoch * len(self.dataset)  # type: ignore[arg-type]
        return (offset + index for index in super().__iter__())
