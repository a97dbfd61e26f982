"""The LightningDataModule that every network trains from."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler, Sampler

# Takes an item and a generator (None in validation); returns a tuple of arrays or numbers.
Prepare = Callable[[Any, np.random.Generator | None], tuple[Any, ...]]


class ArrayDataModule(LightningDataModule):
    """Batches from two sequences of items.

    An item's place in an epoch and its augmentation depend only on the seed and the epoch, so a
    resumed run sees what an unbroken one would. Each process validates on all the items.
    """

    def __init__(
        self,
        train: Sequence[Any],
        validation: Sequence[Any],
        batch_size: int,
        prepare: Prepare | None,
        seed: int,
        workers: int,
    ) -> None:
        super().__init__()
        self.train, self.validation = train, validation
        self.batch_size, self.prepare, self.seed, self.workers = batch_size, prepare, seed, workers
        self.first_epoch = 0

    def state_dict(self) -> dict[str, int]:
        return {"next_epoch": self.trainer.current_epoch + 1 if self.trainer else 0}

    def load_state_dict(self, state_dict: dict[str, int]) -> None:
        """Lightning tells the sampler its epoch only after workers have begun to load."""
        self.first_epoch = state_dict["next_epoch"]

    def train_dataloader(self) -> DataLoader:
        items = _Items(self.train, self.prepare, self.seed)
        size, rank = (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)
        sampler = _EpochSampler(items, size, rank, seed=self.seed)
        sampler.set_epoch(self.first_epoch)
        # Batch normalisation cannot train on a last batch of one.
        lone = len(sampler) > 1 and len(sampler) % self.batch_size == 1
        return self._loader(items, sampler, drop_last=lone)

    def val_dataloader(self) -> DataLoader | list[DataLoader]:
        if not len(self.validation):
            return []
        items = _Items(self.validation, self.prepare, None)
        return self._loader(items, DistributedSampler(items, 1, 0, shuffle=False))

    def _loader(self, items: Dataset, sampler: Sampler, drop_last: bool = False) -> DataLoader:
        return _AheadLoader(
            items,
            self.batch_size,
            sampler=sampler,
            num_workers=self.workers,
            collate_fn=_stacked,
            drop_last=drop_last,
        )


class _AheadLoader(DataLoader):
    """A thread makes the next batch while the network works on this one."""

    def __iter__(self) -> Any:
        return _ahead(super().__iter__())


def _ahead(batches: Iterator[Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def _stacked(items: list[tuple[Any, ...]]) -> list[torch.Tensor]:
    """Stacked by NumPy, since torch would start threads that compete with the network's."""
    return [torch.from_numpy(np.array(column)) for column in zip(*items)]


class _Items(Dataset):
    def __init__(self, items: Sequence[Any], prepare: Prepare | None, seed: int | None) -> None:
        self.items, self.prepare, self.seed = items, prepare, seed

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, draw: int) -> Any:
        item = self.items[draw % len(self)]
        if self.prepare is None:
            return item
        rng = None if self.seed is None else np.random.default_rng([self.seed, draw])
        return self.prepare(item, rng)


class _EpochSampler(DistributedSampler):
    """Yields epoch * len(dataset) + index, so that the dataset can seed each draw."""

    def __iter__(self) -> Iterator[int]:
        offset = self.epoch * len(self.dataset)  # type: ignore[arg-type]
        return (offset + index for index in super().__iter__())
