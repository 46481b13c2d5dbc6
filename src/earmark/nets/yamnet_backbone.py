"""A backbone that can start from YAMNet's weights, as all but its first layers have YAMNet's shapes.

A packet's frames are as far apart as those that leave YAMNet's third layer, so a small stem replaces the
first three. YAMNet also relies on the grain of a spectrogram, which a packet loses, so a fixed texture is
added to what the stem gives.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.audio.log_mel import band_edges, mel
from earmark.sensor.quantiser import DEPTH
from earmark.sensor.settings import SensorSettings

BANDS, LOWEST_HZ, HIGHEST_HZ = 64, 125, 7500  # of YAMNet's own front end
TYPICAL_WEIGHT = 0.05
FINE_GAIN = 0.2  # The fine features are many, so each one starts with a small say.


class Convolution(nn.Conv2d):
    """A convolution with a fixed gain for each output, and with TensorFlow's padding.

    YAMNet's batch norms are folded into its weights, whose sizes therefore differ widely. The gain holds
    each output's size, so that one learning rate suits all the weights.
    """

    gain: Tensor | None

    def __init__(
        self, inputs: int, outputs: int, size: int, *, halves: bool = False, groups: int = 1
    ) -> None:
        super().__init__(inputs, outputs, size, padding=size // 2, groups=groups)
        self.gain, self._halves = nn.Buffer(torch.ones(outputs, 1, 1, 1)), halves

    @torch.no_grad()
    def take(self, weight: Tensor) -> None:
        """Sets the weights that the convolution computes with."""
        sizes = weight.square().mean((1, 2, 3), keepdim=True).sqrt().clamp(min=1e-4)
        self.gain = sizes / TYPICAL_WEIGHT
        self.weight.copy_(weight / self.gain)

    @torch.no_grad()
    def fold(self) -> None:
        """Moves the gain into the weights, so that an exported graph has plain convolutions."""
        if self.gain is not None:
            self.weight *= self.gain
        self.gain = None

    def forward(self, maps: Tensor) -> Tensor:
        weight = self.weight if self.gain is None else self.weight * self.gain
        if self._halves and not torch.is_grad_enabled():
            return functional.conv2d(
                functional.pad(maps, (0, 1, 0, 1)), weight, self.bias, 2, 0, 1, self.groups
            )
        maps = functional.conv2d(maps, weight, self.bias, 1, self.padding, 1, self.groups)
        # On a CPU, the gradient of a strided depthwise convolution takes five times as long as this does.
        return maps[:, :, 1::2, 1::2].contiguous(memory_format=torch.channels_last) if self._halves else maps


class Pretrained(nn.Sequential):
    """Depthwise separable layers, each given by its inputs, its outputs and whether it halves the maps."""

    # At a higher rate they forget the sounds that the training corpora lack.
    learning_rate_factor, no_weight_decay = 0.07, True

    def __init__(self, *shapes: tuple[int, int, bool]) -> None:
        super().__init__()
        for inputs, outputs, halves in shapes:
            depthwise = Convolution(inputs, inputs, 3, halves=halves, groups=inputs)
            self.extend([depthwise, nn.ReLU6(), Convolution(inputs, outputs, 1), nn.ReLU6()])


class YamnetBackbone(nn.Module):
    def __init__(self, sensor: SensorSettings, *, width: int) -> None:
        super().__init__()
        self._block = sensor.block
        ours, theirs = mel(band_edges(sensor)), np.linspace(mel(LOWEST_HZ), mel(HIGHEST_HZ), BANDS + 2)
        overlap = np.maximum(0, 1 - abs(ours[1:-1, None] - theirs[1:-1]) / (theirs[1] - theirs[0]))
        self.bands = nn.Buffer(torch.tensor(overlap / overlap.sum(0).clip(0.5)).float(), persistent=False)
        self.pitch = nn.Buffer(torch.linspace(-1, 1, BANDS), persistent=False)
        # ONNX Runtime's own mean rounds differently in a batch, and the 8-bit layers would magnify that.
        self.averaging = nn.Buffer(torch.full((1, sensor.frames), 1 / sensor.frames), persistent=False)
        self.stem = nn.Sequential(
            nn.Conv2d(4, 32, (3, 5), (1, 2), (1, 2)),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 64, 3, (1, 2), 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(64, 128, 1),
        )
        self.texture = nn.Buffer(torch.zeros(1, 128, sensor.frames // 2, BANDS // 4))
        self.early = Pretrained(
            (128, 128, False), (128, 256, True), (256, 256, False), (256, 512, True), *[(512, 512, False)] * 5
        )
        self.late = Pretrained((512, 1024, True), (1024, 1024, False))
        # The last layer says what sounds. The one before it has twice the steps, and still knows the pitch.
        self.coarse, self.fine = nn.Conv2d(1024, width, 1), nn.Conv2d(512, width, (1, 4))

    def front(self, levels: Tensor, selected: Tensor) -> Tensor:
        """Returns the stem's estimate of the output of YAMNet's third layer, before its activation."""
        scaled = levels @ self.bands * (4 / DEPTH) - 2
        change = 2 * (scaled - self.averaging @ scaled)
        detailed = selected[:, :, None].expand(-1, -1, self._block).flatten(1)[:, :, None]
        maps = torch.stack([scaled, change, self.pitch.expand_as(scaled), detailed.expand_as(scaled)], -1)
        estimate: Tensor = self.stem(maps.permute(0, 3, 1, 2))
        return estimate

    def early_maps(self, levels: Tensor, selected: Tensor) -> Tensor:
        estimate = self.front(levels, selected)
        texture = self.texture.repeat(1, 1, 2, 1).to(estimate.dtype)
        maps: Tensor = self.early(functional.relu6(estimate + texture))
        return maps

    def forward(self, levels: Tensor, selected: Tensor) -> Tensor:
        """Turns (packets, frames, bands) and (packets, blocks) into features (packets, TOKENS, width)."""
        early = self.early_maps(levels, selected)
        coarse = self.coarse(self.late(early).mean(3, keepdim=True)).permute(0, 2, 3, 1)
        fine = self.fine(early).permute(0, 2, 3, 1).reshape(-1, coarse.shape[1], 2, coarse.shape[3])
        features: Tensor = coarse + FINE_GAIN * fine  # (packets, TOKENS / 2, 2, width)
        return features.flatten(1, 2)
