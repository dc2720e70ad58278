"""Compares the operator with torch's own. It needs a GPU."""

import torch
from rowwise_torch import rms_norm

torch.manual_seed(0)
for shape in [(1, 1), (3, 255), (2, 7, 4096), (513, 1000), (0, 8)]:
    x = torch.randn(shape, device="cuda", dtype=torch.bfloat16)
    weight = torch.randn(shape[-1], device="cuda", dtype=torch.bfloat16)
    expected = torch.nn.functional.rms_norm(x, [shape[-1]], weight, eps=1e-6)
    torch.testing.assert_close(rms_norm(x, weight, 1e-6), expected)
    print(f"{shape}: agrees with torch.nn.functional.rms_norm")
