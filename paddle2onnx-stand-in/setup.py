"""p2o is on no package index, so the stand-in depends on the clone that it lies in."""

from pathlib import Path

from setuptools import setup

setup(install_requires=[f"p2o-xdsl @ {Path(__file__).resolve().parents[1].as_uri()}"])
