"""A batch of pymdp agents playing a `Game`, compiled from the first observation to the last.

pymdp implements a later model than Friston et al. 2014. The two coincide when `infer` clamps precision and
leaves out the entropy term and the optimism bias, and `check` compares them there. They differ otherwise:

- pymdp holds precision fixed and makes one pass a step. `infer` iterates Eq. 3.3 to convergence.
- pymdp has no entropy term over the final state. Its information gain, summed over steps, is switched off.
- pymdp's preferences are over observations, so these must be exact.
- pymdp's transitions cannot vary in time. With `clock=True` a second state factor counts the steps, which
  gives the same game. With `clock=False` the agent plans as if the present step's transitions will last:
  less work, but the same model only if the transitions never change. It is the faster peer, and so the
  default.
"""

from collections.abc import Callable

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from pymdp.agent import Agent

import neuroplan as npl

PRECISION = 2.5
# pymdp works in single precision.
TOLERANCE = 1e-4


def prepare(game: npl.Game, agents: int, *, clock: bool = False) -> Callable[[int], dict[str, np.ndarray]]:
    """Compile the run. The result plays all agents from a seed, giving arrays indexed [agent, step, ...]."""
    steps, n_actions, n_states, _ = game.transitions.shape
    if not np.array_equal(game.likelihood, np.eye(n_states)):
        raise ValueError("pymdp's preferences are over observations, so these must be exact")
    transitions = jnp.asarray(game.transitions.transpose(2, 3, 0, 1))  # next, current, step, action
    policies, remaining = _receding(game.policies)
    # Row t scores, out of the steps ahead of step t, only the game's last.
    preferences = jnp.asarray(np.eye(steps)[::-1, :, None] * np.log(game.preferences))

    if clock:
        tick = np.eye(steps, k=-1)
        tick[-1, -1] = 1
        factors = {
            "B": [transitions, jnp.asarray(tick[..., None])],
            "D": [jnp.asarray(game.prior), jnp.eye(steps)[0]],
            "B_dependencies": [[0, 1], [1]],
            "policies": jnp.stack([policies, jnp.zeros_like(policies)], axis=-1),
        }
    else:
        factors = {
            "B": [transitions[:, :, 0]],
            "D": [jnp.asarray(game.prior)],
            "policies": policies[..., None],
        }
    template = Agent(
        A=[jnp.eye(n_states)],
        C=[preferences[0]],
        A_dependencies=[[0]],
        **factors,
        policy_len=steps,
        gamma=PRECISION,
        use_states_info_gain=False,
        num_iter=1,  # observations are exact
        batch_size=agents,
    )

    def batched(array):
        return jnp.broadcast_to(array, (agents, *array.shape))

    def play_step(carry, inputs):
        state, prior, allowed = carry
        step, key = inputs
        action_key, state_key = jax.random.split(key)
        # Each allowed policy votes for the sequence that it has left.
        habits = allowed @ remaining[step]
        agent = eqx.tree_at(lambda a: (a.C[0], a.E), template, (batched(preferences[step]), habits))
        if not clock:
            agent = eqx.tree_at(lambda a: a.B[0], agent, batched(transitions[:, :, step]))
        beliefs = agent.infer_states([state[:, None]], prior)
        policy_beliefs, _ = agent.infer_policies(beliefs)
        probabilities = policy_beliefs @ jax.nn.one_hot(policies[:, 0], n_actions)
        action = jax.random.categorical(action_key, jnp.log(probabilities))
        controls = jnp.zeros((agents, agent.num_factors), int).at[:, 0].set(action)
        following = jax.random.categorical(state_key, jnp.log(transitions[:, state, step, action].T))
        allowed = allowed * (jnp.asarray(game.policies)[:, step] == action[:, None])
        outputs = {
            "observations": state,
            "actions": action,
            "states": beliefs[0][:, -1],
            "action_probabilities": probabilities,
        }
        return (following, agent.update_empirical_prior(controls, beliefs), allowed), outputs

    @jax.jit
    def play(seed):
        keys = jax.random.split(jax.random.key(seed), steps + 1)
        first = jax.random.categorical(keys[0], jnp.log(jnp.asarray(game.start)), shape=(agents,))
        start = (first, template.D, jnp.ones((agents, len(game.policies))))
        return jax.lax.scan(play_step, start, (jnp.arange(steps), keys[1:]))[1]

    compiled = play.lower(0).compile()
    return lambda seed: {name: np.asarray(array).swapaxes(0, 1) for name, array in compiled(seed).items()}


def _receding(policies: np.ndarray) -> tuple[jax.Array, jax.Array]:
    """pymdp's policies start at the present step, so they are the remainders of the game's, padded.

    Also gives [step, game's policy, pymdp's policy]: 1 where the second is what remains of the first.
    """
    count, steps = policies.shape
    remainders = np.stack([np.pad(policies[:, step:], ((0, 0), (0, step))) for step in range(steps)])
    distinct, index = np.unique(remainders.reshape(-1, steps), axis=0, return_inverse=True)
    remaining = jax.nn.one_hot(index.reshape(steps, count), len(distinct))
    return jnp.asarray(distinct), remaining


def check(game: npl.Game, played: dict[str, np.ndarray]) -> float:
    """Replay pymdp's games through `infer`, and return the largest difference in any belief.

    If the game's transitions vary in time, they must have been played with `clock=True`.
    """
    ours = npl.infer(
        game,
        observations=played["observations"],
        actions=played["actions"],
        precision=PRECISION,
        entropy=False,
        optimism=False,
    )
    error = max(np.abs(ours[name].values - played[name]).max() for name in ("states", "action_probabilities"))
    if not error < TOLERANCE:
        raise AssertionError(f"pymdp and infer differ by {error:g}")
    return float(error)
