"""DINOv2-base's feature for each patch of a picture, computed once and kept on disk.

It runs in torch, whose 16-bit products take half of onnxruntime's time. In 8 bits, as
`networks.dinov2` runs the small network, this one's features are ruined.
"""

import hashlib
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cbir_nav.files import atomic_path
from cbir_nav.networks.dinov2 import PATCH
from cbir_nav.networks.hub import Pretrained
from cbir_nav.training.mobilenet.torch_layers import QUICK_TYPE, normalized

SOURCE = Pretrained(
    "facebook/dinov2-base",
    "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
)
WIDTH = 768
_HEAD_WIDTH, _LAYERS, _TRAINED_GRID, _PATCHES = 64, 12, 37, 620


class PatchFeatures:
    """Each picture takes about 1 MB in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._positions: dict[tuple[int, ...], Tensor] = {}

    def __call__(self, bgr: np.ndarray) -> np.ndarray:
        """(rows, columns, `WIDTH`) float16."""
        scale = min((_PATCHES / bgr[..., 0].size) ** 0.5, 1.25 / PATCH)
        size = [PATCH * max(round(side * scale), 1) for side in bgr.shape[1::-1]]
        image = cv2.resize(bgr, size, interpolation=cv2.INTER_AREA)
        path = self._folder / f"{hashlib.sha256(image.data).hexdigest()[:20]}-{size[0]}.npy"
        if not path.is_file():
            self._folder.mkdir(parents=True, exist_ok=True)
            with atomic_path(path) as scratch, scratch.open("wb") as file:
                np.save(file, self._computed(image).half().numpy())
        return np.load(path)

    @cached_property
    def _weights(self) -> dict[str, Tensor]:
        return {
            name: torch.tensor(array, dtype=QUICK_TYPE if _is_linear(name) else torch.float32)
            for name, array in SOURCE.weights().items()
        }

    @torch.no_grad()
    def _computed(self, image: np.ndarray) -> Tensor:
        weights = self._weights
        projection = self._layer("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(normalized(image[None]), *projection, stride=PATCH)
        grid, positions = tuple(patches.shape[2:]), weights["embeddings.position_embeddings"][0]
        if grid not in self._positions:
            trained = positions[1:].T.reshape(1, WIDTH, _TRAINED_GRID, _TRAINED_GRID)
            self._positions[grid] = functional.interpolate(trained, grid, mode="bicubic")
        first = weights["embeddings.cls_token"][0] + positions[0]
        x = torch.cat([first, (patches + self._positions[grid])[0].flatten(1).T])
        for layer in range(_LAYERS):
            x = self._block(x, f"encoder.layer.{layer}")
        return self._norm(x, "layernorm")[1:].view(*grid, WIDTH)

    def _block(self, x: Tensor, name: str) -> Tensor:
        def linear(y: Tensor, layer: str) -> Tensor:
            return functional.linear(y, *self._layer(f"{name}.{layer}"))

        y = self._norm(x, f"{name}.norm1").to(QUICK_TYPE)
        parts = (linear(y, f"attention.attention.{p}") for p in ("query", "key", "value"))
        heads = zip(*(part.split(_HEAD_WIDTH, 1) for part in parts), strict=True)
        # Head by head, in the processor's cache, is three times as quick as torch's own attention.
        y = torch.hstack([(q * _HEAD_WIDTH**-0.5 @ k.T).softmax(1) @ v for q, k, v in heads])
        x = x + linear(y, "attention.output.dense") * self._weights[f"{name}.layer_scale1.lambda1"]
        y = functional.gelu(linear(self._norm(x, f"{name}.norm2").to(QUICK_TYPE), "mlp.fc1"))
        return x + linear(y, "mlp.fc2") * self._weights[f"{name}.layer_scale2.lambda1"]

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, (WIDTH,), *self._layer(name), eps=1e-6)

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _is_linear(name: str) -> bool:
    return ".attention." in name or ".mlp." in name
