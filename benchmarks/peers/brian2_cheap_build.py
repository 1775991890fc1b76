"""Build the `brian2` engine's program with cheap noise, in single precision, in a loop that can vectorise."""

import brian2 as b2
import numpy as np

from benchmarks.peers.cheap_noise import NOISE_BEND, NOISE_SD
from neuroplan.engines.brian2.build import build_ordered, compile_program, read_order, use_standalone
from neuroplan.engines.brian2.pools import MEMBRANE

# A hash of the neuron's index and the step's key. It keeps no state, so neurons do not wait for each other.
NOISE = f"""
static inline float cheap_noise(int32_t index, int32_t key) {{
    uint32_t word = (uint32_t(index) + uint32_t(key)) * 0x7FEB352Du;
    word = (word ^ (word >> 15)) * 0x846CA68Bu;
    const float x = int32_t(word);
    return x * (x * x + {NOISE_BEND!r}f) * {1 / NOISE_SD!r}f;
}}
"""

if __name__ == "__main__":
    order = read_order()
    use_standalone()
    b2.prefs.core.default_float_dtype = np.float32
    membrane = MEMBRANE.replace("xi / sqrt(tau)", "cheap_noise(i, key) / sqrt(tau * dt)")
    network = build_ordered(order, membrane + "key : integer (shared)\n")
    noise = b2.Function(None, arg_units=[1, 1], arg_types=["integer", "integer"], return_unit=1)
    noise.implementations.add_implementation("cpp", NOISE, name="cheap_noise")
    network["neurons"].namespace["cheap_noise"] = noise
    network["neurons"].run_regularly("key = int(rand() * 2147483647)", when="before_groups", name="new_key")
    compile_program(network, **order["monitors"])
