"""RMSNorm over the last dimension of a bfloat16 tensor."""

import torch

from . import _C  # noqa: F401

rms_norm = torch.ops.rowwise.rms_norm
