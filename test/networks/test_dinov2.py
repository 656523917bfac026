import cv2
import numpy as np
import pytest

from cbir_nav.networks.dinov2 import SOURCE, Dinov2

SIZE = (112, 70)


@pytest.fixture(scope="module")
def picture():
    return cv2.resize(np.random.default_rng(0).integers(0, 256, (5, 8, 3), np.uint8), SIZE)


@pytest.fixture(scope="module")
def expected(picture):
    """The tokens, by PyTorch's own layers."""
    torch = pytest.importorskip("torch")
    f = torch.nn.functional
    weights = {name: torch.tensor(array) for name, array in SOURCE.weights().items()}

    def of(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    rgb = (picture[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    x = torch.tensor(rgb).float().permute(2, 0, 1)[None]
    x = f.conv2d(x, *of("embeddings.patch_embeddings.projection"), stride=14)
    positions = weights["embeddings.position_embeddings"][0]
    x += f.interpolate(positions[1:].T.reshape(1, 384, 37, 37), x.shape[2:], mode="bicubic")
    x = torch.cat([weights["embeddings.cls_token"][0] + positions[0], x[0].flatten(1).T])
    for name in (f"encoder.layer.{number}" for number in range(12)):
        y = f.layer_norm(x, [384], *of(f"{name}.norm1"), 1e-6)
        parts = [
            f.linear(y, *of(f"{name}.attention.attention.{p}")) for p in ("query", "key", "value")
        ]
        y = f.scaled_dot_product_attention(*(p.view(-1, 6, 64).transpose(0, 1) for p in parts))
        y = f.linear(y.transpose(0, 1).flatten(1), *of(f"{name}.attention.output.dense"))
        x = x + y * weights[f"{name}.layer_scale1.lambda1"]
        y = f.linear(f.layer_norm(x, [384], *of(f"{name}.norm2"), 1e-6), *of(f"{name}.mlp.fc1"))
        y = f.linear(f.gelu(y), *of(f"{name}.mlp.fc2"))
        x = x + y * weights[f"{name}.layer_scale2.lambda1"]
    return f.layer_norm(x, [384], *of("layernorm"), 1e-6).numpy()


def test_the_graph_matches_pytorch(picture, expected):
    token, patches = Dinov2(SIZE).features(picture)
    assert patches.shape == (5, 8, 384)
    np.testing.assert_allclose(np.vstack([token, *patches]), expected, atol=5e-3)


def test_eight_bits_stay_close(picture, expected):
    token, patches = Dinov2(SIZE, int8=True).features(picture)
    assert np.corrcoef(np.vstack([token, *patches]).ravel(), expected.ravel())[0, 1] > 0.95
