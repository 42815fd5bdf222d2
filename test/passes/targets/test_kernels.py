import subprocess
import sys
from pathlib import Path


def test_the_table_is_that_of_the_installed_onnx_runtime():
    generator = Path(__file__).parents[3] / "scripts" / "generate_kernels.py"
    subprocess.run([sys.executable, generator, "--check"], check=True)
