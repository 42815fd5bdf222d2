"""Rules that compute the same layers with fewer multiplications, or with faster kernels."""

from p2o.passes.optimize.arithmetic import (
    concatenations,
    dead_channels,
    gates,
    kernels,
    scan_outputs,
    upsampling,
    winograd,
)

# Winograd's method comes last, since it hides a convolution from the other rules.
RULE_SETS = (
    dead_channels.RULES,
    gates.RULES,
    upsampling.RULES,
    concatenations.RULES,
    kernels.RULES,
    scan_outputs.RULES,
    winograd.RULES,
)
