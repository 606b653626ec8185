import numpy as np
import torch

from probekit.runtime import products


def test_the_product_is_right_for_strided_operands(monkeypatch):
    monkeypatch.setattr(products, "_LARGE", 1)
    monkeypatch.setattr(products, "_made_by_intel", lambda: False)
    monkeypatch.setattr(products, "_fastest_cpu_product", products._fastest_cpu_product.__wrapped__)
    a, b = torch.randn(2, 40, 50)
    for left, right in [(a, b), (a.T, b.T), (a[:1], b[3:]), (a[:, 5:9], b[:4].T)]:
        expected = left.double().numpy() @ right.double().numpy().T
        np.testing.assert_allclose(products.inner_products(left, right), expected, atol=1e-4)


def test_onednn_never_gets_a_slice_of_columns(monkeypatch):
    given = []
    monkeypatch.setattr(
        torch.ops.mkldnn, "_linear_pointwise", lambda a, b, *_: given.append(b), raising=False
    )
    products._onednn(torch.ones(2, 3), torch.ones(4, 5)[:, :3])
    assert given[0].is_contiguous()


def test_the_product_falls_back_where_onednn_is_missing(monkeypatch):
    monkeypatch.setattr(products, "_made_by_intel", lambda: False)
    monkeypatch.setattr(products, "_onednn", lambda a, b: torch.ops.mkldnn.no_such_operator(a, b))
    assert products._fastest_cpu_product.__wrapped__() is products._plain
