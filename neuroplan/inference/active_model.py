"""The terms of Friston et al. 2014, Eq. 3.3, for `infer` and for circuits that solve the same equations.

States, actions and observations are indices here. Leading axes, such as agents or trials, are free.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.errors import require_name
from neuroplan.tasks.game import Game
from neuroplan.tasks.game_history import agreeing_policies as agreeing_policies
from neuroplan.tasks.game_history import carry_forward
from neuroplan.tasks.parsing import Floats

FLOOR = 2.0**-52
STATE_PRIORS = ("predictive", "expected-log")


def floored(probabilities: Floats, axis: int = 0) -> Floats:
    """Distributions along `axis` with nothing impossible, so that every logarithm is finite."""
    raised = probabilities + FLOOR
    return np.asarray(raised / raised.sum(axis, keepdims=True))


def value_terms(game: Game) -> tuple[Floats, Floats]:
    """The expected utility and the entropy of the final state (Eq. 2.3), each [step, policy, state]."""
    log_preferences = np.log(floored(game.preferences))
    utility, entropy = np.empty((2, game.steps, len(game.policies), len(game.states)))
    # Policies that end alike share one product of transitions: to_final[ending, final state, state].
    to_final = np.eye(len(game.states))[None]
    ending = np.zeros(len(game.policies), np.intp)
    for step in reversed(range(game.steps)):
        endings, ending = np.unique(ending * len(game.actions) + game.policies[:, step], return_inverse=True)
        later, action = np.divmod(endings, len(game.actions))
        to_final = to_final[later] @ floored(game.transitions[step], axis=1)[action]
        utility[step] = (log_preferences @ to_final)[ending]
        entropy[step] = -np.einsum("efs,efs->es", to_final, np.log(to_final))[ending]
    return utility, entropy


def policy_values(game: Game, *, entropy: bool = True) -> Floats:
    """Q[step, policy, state] = −KL(final states ‖ preferences), or only its expected-utility term.

    For learned transitions, pass `game.with_transitions(B)`.
    """
    utility, final_entropy = value_terms(game)
    return utility + final_entropy if entropy else utility


def allowed_policies(game: Game, actions: ArrayLike) -> NDArray[np.bool_]:
    """[..., policy]: the policies left after pruning by `actions[..., step]`, those taken so far."""
    taken = np.asarray(actions)
    allowed = np.ones((*taken.shape[:-1], len(game.policies)), bool)
    for step in range(taken.shape[-1]):
        allowed &= agreeing_policies(game, step, taken[..., step])
    return allowed


def policy_actions(game: Game) -> Floats:
    """[policy, step, action]: 1 where the policy takes the action. It sums policy beliefs into actions."""
    return np.asarray(game.policies[..., None] == np.arange(len(game.actions)), np.float64)


def log_likelihood(game: Game) -> Floats:
    """ln A[observation, state]."""
    return np.log(floored(game.likelihood))


def log_state_prior(
    game: Game,
    step: int,
    beliefs: Floats | None = None,
    action: ArrayLike = 0,
    *,
    state_prior: str = "predictive",
) -> Floats:
    """[..., state]: the log prior on `step`, given the `beliefs[..., state]` and action of the step before.

    It is ln D on step 0, and later ln(B·s) if "predictive" or (ln B)·s if "expected-log".
    """
    require_name("state prior", state_prior, STATE_PRIORS, "state_prior")
    if step == 0:
        return np.log(floored(game.prior))
    if beliefs is None:
        raise TypeError("after step 0, the prior needs the beliefs of the step before")
    transitions = floored(game.transitions[step - 1], axis=1)
    if state_prior == "predictive":
        return np.log(carry_forward(transitions, action, beliefs))
    return carry_forward(np.log(transitions), action, beliefs)
