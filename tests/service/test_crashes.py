import subprocess
import sys
from pathlib import Path


def test_a_few_kills_at_random_moments_lose_and_invent_nothing():
    benchmark = Path(__file__).parents[2] / "benchmarks" / "crash.py"
    run = subprocess.run([sys.executable, benchmark, "--kills", "5", "--longest", "5"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
