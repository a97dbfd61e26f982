"""A small ensemble on a record's typical beats and measurements, and its LightningModule."""

import torch
from torch import nn
from torch.nn import functional
from torchmetrics import Metric

from cardio_dl.ecg.signals.beats import AFTER, BEFORE
from cardio_dl.ecg.signals.features import FEATURES, RHYTHM_FEATURES
from cardio_dl.ecg.signals.traces import LEADS
from cardio_dl.training.modules import Batch, ClassificationModule


def _layer(before: int, after: int, kernel: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv1d(before, after, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(after), nn.ReLU())


class _Convolutional(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(_layer(n, width, 5, 2) for n in (2 * len(LEADS), width, width))
        self.residual = nn.ModuleList(_layer(width, width, 3) for _ in range(2))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        for narrow, residual in zip(self.narrow, self.residual):
            maps = narrow(maps)
            maps = maps + residual(maps)
        maps = self.narrow[-1](maps)
        return torch.cat([maps.mean(2), maps.amax(2)], 1)


class BeatEnsemble(nn.Module):
    """`Summary.row`s to each member's logits, (batch, members + 1, num_classes + findings).

    `members` are 1D residual networks on the twelve beats, which are told the rhythm too. The last
    is a perceptron on the measured waves. Their errors differ, so their mean beats each.
    """

    def __init__(
        self, num_classes: int, findings: int = 0, members: int = 3, width: int = 56
    ) -> None:
        super().__init__()
        self.num_classes, self.findings, self.members, self.width = (
            num_classes,
            findings,
            members,
            width,
        )
        self.scaling = nn.BatchNorm1d(FEATURES, affine=False)
        self.encoder = nn.ModuleList(_Convolutional(width) for _ in range(members))
        self.measured = nn.Sequential(nn.Dropout(0.3), nn.Linear(FEATURES, 2 * width), nn.GELU())
        self.rhythm = nn.Sequential(nn.Linear(RHYTHM_FEATURES, 16), nn.GELU())
        self.dropout = nn.Dropout(0.3)
        self.judge = nn.Conv1d(
            (members + 1) * (2 * width + 16 + RHYTHM_FEATURES),
            (members + 1) * (num_classes + findings),
            1,
            groups=members + 1,
        )

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        beats, features = rows.split([len(LEADS) * (BEFORE + AFTER), FEATURES], 1)
        beats = functional.avg_pool1d(beats.reshape(-1, len(LEADS), BEFORE + AFTER)[..., 8:-8], 2)
        # Millivolts for the voltage criteria, and their logarithm for the small waves.
        beats = torch.cat([beats, 0.4 * beats.sign() * torch.log1p(beats.abs() / 0.05)], 1)
        features = self.scaling(features).clamp(-5, 5)
        rhythm = torch.cat(
            [self.rhythm(features[:, :RHYTHM_FEATURES]), features[:, :RHYTHM_FEATURES]], 1
        )
        found = [*(member(beats) for member in self.encoder), self.measured(features)]
        joined = torch.cat([torch.cat([self.dropout(one), rhythm], 1) for one in found], 1)
        return self.judge(joined[..., None]).reshape(
            -1, len(found), self.num_classes + self.findings
        )


class FindingsModule(ClassificationModule):
    """Batches are rows, class indices and findings, which are 0, 1, or -1 if unknown.

    Each member learns alone, by `loss` on the classes and binary cross-entropy on the findings.
    """

    def step(self, batch: Batch, metric: Metric | None = None) -> torch.Tensor:
        outputs, (labels, findings) = self(batch[0]), batch[1:]
        logits, others = outputs[..., : self.num_classes], outputs[..., self.num_classes :]
        if metric is not None:
            metric.update(logits.mean(1).argmax(1), labels)
        findings = findings[:, None].expand_as(others)
        errors = functional.binary_cross_entropy_with_logits(others, findings, reduction="none")
        loss = self.loss(logits.flatten(0, 1), labels.repeat_interleave(logits.shape[1]))
        return loss + 0.75 * (errors * (findings >= 0)).sum(2).mean()

    def predict_step(self, batch: Batch, batch_idx: int) -> torch.Tensor:
        """(batch, classes) probabilities."""
        return self(batch[0]).mean(1)[:, : self.num_classes].softmax(1)
