"""Planning as inference on pyAgrum's junction tree.

As the paper draws it, an action has every state's policy node as a parent, and its table could not be stored.
Here a chain of nodes passes the action on, and takes it from the one policy node whose state is the present
one. The mean reward is a chain too. Priors enter as soft evidence, so the tree is built once.
"""

from collections.abc import Callable

import numpy as np
import pyagrum as gum

import neuroplan as npl


def prepare(task: npl.Task) -> Callable[[int], np.ndarray]:
    """A function from a number of iterations to the policy (step, state, action). All actions must be offered."""
    states, actions = task.offered.shape
    transitions = task.transitions.toarray().reshape(states, actions, states)
    rho, network = task.fitted_utility()(task.rewards), gum.BayesNet()

    def add(name: str, parents: list[str], table: np.ndarray) -> str:
        """`table` is indexed by the parents in this order, and then by the node."""
        network.add(gum.RangeVariable(name, "", 0, table.shape[-1] - 1))
        for parent in reversed(parents):
            network.addArc(parent, name)
        network.cpt(name).fillWith(table.ravel().tolist())
        return name

    state, reward, policies = add("start", [], task.start), "", []
    for step in range(task.horizon):
        nodes = [add(f"policy {step} {each}", [], np.full(actions, 1 / actions)) for each in range(states)]
        action = nodes[0]
        for each in range(1, states):
            table = np.tile(np.eye(actions)[:, None], (states, 1, actions, 1))
            table[each] = np.eye(actions)
            action = add(f"action {step} {each}", [state, action, nodes[each]], table)
        state = add(f"state {step}", [state, action], transitions)
        mean = (rho[:, None] + step * np.arange(2)) / (step + 1) if step else rho
        reward = add(f"reward {step}", [state, reward][: 1 + (step > 0)], np.stack([1 - mean, mean], axis=-1))
        policies += [network.idFromName(node) for node in nodes]

    inference = gum.LazyPropagation(network)
    inference.setNumberOfThreads(1)
    inference.addEvidence(reward, 1)
    for node in policies:
        inference.addEvidence(node, [0.5] * actions)
        inference.addTarget(node)

    def iterate(iterations: int, network: gum.BayesNet = network) -> np.ndarray:
        """The default argument keeps the network alive, which the inference object does not."""
        beliefs = [[1 / actions] * actions] * len(policies)
        for _ in range(iterations):
            for node, belief in zip(policies, beliefs, strict=True):
                inference.chgEvidence(node, belief)
            inference.makeInference()
            beliefs = [inference.posterior(node).tolist() for node in policies]
        return np.reshape(beliefs, (task.horizon, states, actions))

    return iterate
