import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("script", ["generate_kernels.py", "generate_avoidable_ops.py"])
def test_what_is_generated_is_up_to_date(script):
    generator = Path(__file__).parents[3] / "scripts" / script
    subprocess.run([sys.executable, generator, "--check"], check=True)
