"""A small network on the twelve typical beats and the sheet's measurements."""

import torch
from torch import nn
from torch.nn import functional

from cardio_dl.ecg.signals.beats import AFTER, BEFORE
from cardio_dl.ecg.signals.features import RHYTHM_FEATURES
from cardio_dl.ecg.signals.traces import LEADS

_BEATS = len(LEADS) * (BEFORE + AFTER)


class BeatAugmentation:
    """Shifts and stretches a row's beats in time, and varies each lead's gain and drift.

    Its rhythm features get noise of deviation `jitter`, and each lead's gain of `gain`. The share
    `missing` of leads is left out.
    """

    def __init__(self, jitter: float = 0.45, gain: float = 0.15, missing: float = 0.0) -> None:
        self.jitter, self.gain, self.missing = jitter, gain, missing

    def __call__(self, row: torch.Tensor) -> torch.Tensor:
        beats, rhythm, rest = row.tensor_split([_BEATS, _BEATS + RHYTHM_FEATURES])
        beats, steps = beats.view(len(LEADS), -1), torch.arange(BEFORE + AFTER)
        (stretch, shift, gain), (own_gain, drift) = torch.randn(3), torch.randn(2, len(LEADS), 1)
        times = (steps - BEFORE) * (1 + 0.06 * stretch) + BEFORE + 2 * shift
        times = times.clamp(0, len(steps) - 1.001)
        beats = beats[:, times.long()].lerp(beats[:, times.long() + 1], times.frac())
        ramp = 3 * steps / len(steps) - 1
        beats = beats * (self.gain * (gain / 1.5 + own_gain)).exp() + 0.02 * drift * ramp
        if self.missing:
            beats *= torch.rand(len(LEADS), 1) > self.missing
        return torch.cat([beats.flatten(), rhythm + self.jitter * torch.randn_like(rhythm), rest])


class BeatNetwork(nn.Module):
    """Rows of `num_inputs` values: the flattened typical beats, the rhythm, and the other features.

    One encoder reads every lead, so a wave seen in one lead is known in all. The leads are pooled
    by maximum and by mean, since a sign in any few leads counts.
    """

    def __init__(self, num_inputs: int, num_classes: int, width: int, dropout: float) -> None:
        super().__init__()
        rhythm, morphology = RHYTHM_FEATURES, num_inputs - _BEATS - RHYTHM_FEATURES
        self.sizes = [_BEATS, rhythm, morphology]
        self.encoder = nn.Sequential(nn.Linear(128, 64), nn.GELU(), nn.Linear(64, width))
        self.lead = nn.Parameter(torch.zeros(len(LEADS), width))
        self.mix = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU())
        self.rhythm = nn.Sequential(nn.Linear(rhythm, 16), nn.GELU())
        self.dropout = nn.Dropout(dropout)
        self.judge = nn.Linear((2 + len(LEADS)) * width + 16 + rhythm + morphology, num_classes)
        nn.init.zeros_(self.judge.weight)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        beats, rhythm, morphology = inputs.split(self.sizes, dim=1)
        beats = beats.reshape(-1, len(LEADS), BEFORE + AFTER)
        # 64 values a lead: the QRS at full rate, and the slower P and T waves averaged.
        p_wave, qrs, t_wave = beats[..., BEFORE - 50 : BEFORE + 88].split([30, 36, 72], dim=-1)
        waves = torch.cat(
            [functional.avg_pool1d(p_wave, 3), qrs, functional.avg_pool1d(t_wave, 4)], -1
        )
        height = waves.amax(-1, keepdim=True) - waves.amin(-1, keepdim=True) + 0.2
        compressed = waves.sign() * torch.log1p(waves.abs() / 0.1)
        leads = self.mix(self.encoder(torch.cat([compressed, 4 * waves / height], -1)) + self.lead)
        shape = torch.cat([leads.amax(1), leads.mean(1), leads.flatten(1) / 2], 1)
        measured = 0.2 * functional.dropout(morphology, 0.5, self.training)
        return self.judge(
            torch.cat([self.dropout(shape), self.rhythm(rhythm), rhythm, measured], 1)
        )
