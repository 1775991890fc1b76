import os
import subprocess
import sys

SPIKES = """
import neuroplan as npl
for engine in ("spiking", "network"):
    run = npl.simulate(npl.planning_circuit(npl.tasks.two_lever()), 2, engine=engine, seed=1)
    print(len(run.spike_times), run.spike_times.sum())
"""
KERNEL = """
from neuroplan.compiling import entry_point
@entry_point()
def double(x):
    return 2 * x
print(double(21))
"""


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, text=True, capture_output=True)


def test_a_cache_file_that_was_cut_short_is_renewed(tmp_path):
    (script := tmp_path / "kernel.py").write_text(KERNEL)
    python(script, NUMBA_CACHE_DIR=str(tmp_path))
    for pattern, kept in (("*.nbi", 0), ("*.nbc", 100)):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:kept])
        assert python(script, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "42\n"
        assert file.stat().st_size > kept


def test_switching_the_compiler_off_is_refused():
    assert "NeuroplanError: NUMBA_DISABLE_JIT is set" in python("-c", SPIKES, NUMBA_DISABLE_JIT="1").stderr
