import numpy as np
from neuroplan.engines.epoch import Plain

def rewired_epoch(network, epoch, rest):
    dale, plain = network.dale, epoch.plain
    trials, own = plain.scale.shape
    relays = len(dale.relayed)
    inputs = np.hstack([plain.inputs, np.tile(dale.tonic[own:], (trials, 1))])
    return Plain(dale.weights(plain.weights), inputs, np.hstack([plain.scale, np.ones((trials, relays))]), np.hstack([plain.offset, np.zeros((trials, relays))]))
