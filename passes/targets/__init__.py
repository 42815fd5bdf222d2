"""A profile for each runtime, as data: its opsets, its kernels, its faults and the spellings that it runs fastest."""

from p2o.passes.targets.catalog import DEFAULT_TARGET, SetTarget, describe_targets, find_target, target_of
from p2o.passes.targets.profile import Preference, Target

__all__ = ["DEFAULT_TARGET", "Preference", "SetTarget", "Target", "describe_targets", "find_target", "target_of"]
