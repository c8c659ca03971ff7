import os
import shutil
import subprocess
import sys
from pathlib import Path

import sepset

KERNEL_SOURCE = """
from sepset.probe_constant import VALUE
from sepset.runtime.jit import kernel

@kernel
def get_value():
    return VALUE
"""


def test_editing_a_file_without_kernels_invalidates_the_compile_cache(tmp_path):
    package = shutil.copytree(Path(sepset.__file__).parent, tmp_path / "sepset")
    (package / "probe_kernel.py").write_text(KERNEL_SOURCE)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    script = "from sepset.probe_kernel import get_value; print(get_value())"
    for value in 1, 22:
        (package / "probe_constant.py").write_text(f"VALUE = {value}\n")
        output = subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment
        )
        assert int(output) == value
