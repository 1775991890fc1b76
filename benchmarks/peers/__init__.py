"""Other tools on our work, each written as its experts would. They need `pip install neuroplan[peers]`."""
