"""A small network on the twelve typical beats and the sheet's measurements."""

import torch
from torch import nn
from torch.nn import functional

from cardio_dl.ecg.digitiser.layout import LEADS
from cardio_dl.ecg.signals.beats import AFTER, BEFORE


def varied_beats(beats: torch.Tensor) -> torch.Tensor:
    """Shift and stretch (batch, 12, samples) beats in time, and vary each lead's gain and drift."""
    count, leads, samples = beats.shape
    stretch, shift, gain = torch.randn(3, count, 1, 1, device=beats.device)
    own_gain, drift = torch.randn(2, count, leads, 1, device=beats.device)
    steps = torch.arange(samples, device=beats.device)
    times = ((steps - BEFORE) * (1 + 0.06 * stretch) + BEFORE + 2 * shift).clamp(0, samples - 1.001)
    whole = times.long().expand_as(beats)
    moved = beats.gather(2, whole).lerp(beats.gather(2, whole + 1), times.frac())
    return moved * (0.1 * gain + 0.15 * own_gain).exp() + 0.02 * drift * (3 * steps / samples - 1)


class BeatNetwork(nn.Module):
    """Input rows are the flattened typical beats, the `rhythm` features, and the other features.

    One encoder reads every lead, so a wave seen in one lead is known in all. The leads are pooled
    by maximum and by mean, since a sign in any few leads counts. In training the beats are varied,
    and the rhythm gets noise of deviation `jitter`.
    """

    def __init__(
        self, rhythm: int, morphology: int, classes: int, width: int, dropout: float, jitter: float
    ) -> None:
        super().__init__()
        self.jitter = jitter
        self.sizes = [len(LEADS) * (BEFORE + AFTER), rhythm, morphology]
        self.encode = nn.Sequential(nn.Linear(128, 64), nn.GELU(), nn.Linear(64, width))
        self.lead = nn.Parameter(torch.zeros(len(LEADS), width))
        self.mix = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU())
        self.rhythm = nn.Sequential(nn.Linear(rhythm, 16), nn.GELU())
        self.dropout = nn.Dropout(dropout)
        self.judge = nn.Linear((2 + len(LEADS)) * width + 16 + rhythm + morphology, classes)
        nn.init.zeros_(self.judge.weight)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        beats, rhythm, morphology = inputs.split(self.sizes, dim=1)
        beats = beats.reshape(-1, len(LEADS), BEFORE + AFTER)
        if self.training:
            beats, rhythm = varied_beats(beats), rhythm + self.jitter * torch.randn_like(rhythm)
        # 64 values a lead: the QRS at full rate, and the slower P and T waves averaged.
        p_wave, qrs, t_wave = beats[..., BEFORE - 50 : BEFORE + 88].split([30, 36, 72], dim=-1)
        waves = torch.cat(
            [functional.avg_pool1d(p_wave, 3), qrs, functional.avg_pool1d(t_wave, 4)], -1
        )
        height = waves.amax(-1, keepdim=True) - waves.amin(-1, keepdim=True) + 0.2
        compressed = waves.sign() * torch.log1p(waves.abs() / 0.1)
        leads = self.mix(self.encode(torch.cat([compressed, 4 * waves / height], -1)) + self.lead)
        shape = torch.cat([leads.amax(1), leads.mean(1), leads.flatten(1) / 2], 1)
        measured = 0.2 * functional.dropout(morphology, 0.5, self.training)
        return self.judge(
            torch.cat([self.dropout(shape), self.rhythm(rhythm), rhythm, measured], 1)
        )
