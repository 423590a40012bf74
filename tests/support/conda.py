"""Programs from conda-forge, for tests marked `interop`."""

import functools
import subprocess
from pathlib import Path

from support import ROOT


@functools.cache
def conda_env(name):
    """The path of the environment in scripts/conda/NAME.txt, created on first use."""
    return Path(subprocess.check_output([ROOT / "scripts" / "conda-env", name], text=True).strip())
