"""One description of an experiment, and what is done with it: model files, sweeps, fits and comparisons."""
