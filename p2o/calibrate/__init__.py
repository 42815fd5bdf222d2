"""Runs a model on samples to choose how it can lose precision. The passes that apply the choice run nothing."""

from p2o.calibrate.driver import Calibration, calibrate

__all__ = ["Calibration", "calibrate"]
