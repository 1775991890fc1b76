"""The trial loop: a world's events, at their times, go to an agent, whose actions go back to the world."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neuroplan.circuit.form import Indices
from neuroplan.errors import NeuroplanError
from neuroplan.protocol.agent import Agent, Sight
from neuroplan.protocol.batch import Batch
from neuroplan.tasks.parsing import Floats
from neuroplan.tasks.worlds.base import Mask, Scene, named, numbered
from neuroplan.tasks.worlds.timeline import Timeline


class Trial:
    """One trial on every row of a batch. Each row has its own clock, and drops out when its trial ends."""

    def __init__(self, agent: Agent, timeline: Timeline, batch: Batch) -> None:
        self.agent, self.timeline, self.batch = agent, timeline, batch
        self.world, self.log = agent.world, agent.run.log
        agent.batch = batch
        self.last_event = np.zeros(len(batch))
        """The time of each row's latest event, from which the next delay counts."""
        self.last_action = np.full(len(batch), -1)
        self.earned = np.zeros(len(batch))

    def play(self) -> None:
        agent = self.agent
        agent.synapses.begin(self.batch)
        agent.begin()
        if agent.run.notes_weights:
            weights = agent.weights()
            if not weights:
                raise NeuroplanError(
                    "record: weights would change nothing, as the circuit has no learned weights"
                )
            self.log.note(self.batch.trials, **{f"weight_{name}": each for name, each in weights.items()})
        scene = self._open(self.world.start(self.batch.trials))
        while len(scene.trials):
            actions = self._choose(scene)
            scene, actions = scene.where(actions >= 0), actions[actions >= 0]
            if len(actions):
                scene = self._move(scene, actions)
        self.batch.run_until(self.last_event)
        agent.end()
        agent.synapses.forget()

    def _rows(self, scene: Scene) -> Indices:
        return self.batch.trials.searchsorted(scene.trials)

    def _sight(self, scene: Scene) -> Sight:
        return Sight(scene.step, self._rows(scene), scene.trials, scene.observed, scene.options)

    def _after(self, delay: str, kind: str, scene: Scene, cause: Floats) -> Floats:
        """The time of an event that follows its cause by this delay, unless it was recorded."""
        usual = cause + self.timeline.delay(delay, scene, self.last_action[self._rows(scene)])
        return self.batch.on_tick(self.timeline.when(kind, scene, usual))

    def _perceive(self, scene: Scene, time: Floats, **columns: ArrayLike) -> None:
        """Run to an event, note what it shows, and run on until it has reached the circuit."""
        rows = self._rows(scene)
        self.batch.run_until(time, rows=rows)
        self.log.note(scene.trials, **columns)
        self.last_event[rows] = time
        if self.agent.latency:
            self.batch.run_until(time + self.agent.latency, rows=rows)

    def _open(self, scene: Scene) -> Scene:
        """The cue, the onset and the second offer. Returns the trials that go on."""
        timeline, agent, sight = self.timeline, self.agent, self._sight(scene)
        onset = shown = self.batch.on_tick(np.full(len(scene.trials), timeline.onset))
        if self.world.has_second_offer:
            shown = self._after("second_offer", "offer_2", scene, onset)
            self.log.schedule("offer_2", scene.trials, shown)
        self._go(scene, shown, onset)
        if timeline.has("cue"):
            cue = self.batch.on_tick(timeline.when("cue", scene, onset - timeline.delay("cue", scene)))
            self.log.schedule("cue", scene.trials, cue)
            self._perceive(scene, cue)
            agent.cue(sight)
        going_on = self._show(scene, 0 * onset if self.world.waits else onset)
        if self.world.has_second_offer:
            self._perceive(scene, shown)
            agent.see_second_offer(sight)
        return going_on

    def _go(self, scene: Scene, shown: Floats, counted_from: Floats) -> Floats:
        """When a response is allowed."""
        go = np.maximum(self._after("go", "go", scene, counted_from), shown)
        if self.timeline.has("go", scene.step):
            self.log.schedule(numbered("go", scene.step), scene.trials, go)
        return go

    def _choose(self, scene: Scene) -> Indices:
        """Let the agent respond, or in a replay the animal. Returns the actions, with −1 for none."""
        world, timeline, agent, step = self.world, self.timeline, self.agent, scene.step
        sight, onset = self._sight(scene), np.full(len(scene.trials), self.batch.on_tick(timeline.onset))
        shown = self.last_event[sight.rows]
        go = self._go(scene, shown, shown if step or world.waits else onset)
        free = world.acting and world.pace is None and not world.session.imposes_times
        if world.waits and step == 0:
            until = onset
        elif world.pace is not None:
            until = self._after("pace", "choice", scene, go)
        elif world.session.imposes_times:
            until = timeline.when("choice", scene, go + timeline.deliberation(scene))
        elif free:
            window = timeline.delay("response_window", scene, self.last_action[sight.rows])
            until = go + np.minimum(window, agent.patience)
        else:
            until = onset + agent.patience

        self.batch.run_until(np.minimum(go + agent.latency, until), rows=sight.rows)
        chosen = agent.choose(sight, until, free)
        self.last_event[sight.rows] = self.batch.now[sight.rows] if free else self.batch.on_tick(until)
        if not world.acting:
            return np.full(len(chosen), -1)
        actions = world.taken(scene, chosen)
        if world.has_choices:
            self._note_choice(sight, actions, go)
            if world.recorded:
                self._note_own_choice(sight, chosen, actions, go if free else None)
        return actions

    def _note_choice(self, sight: Sight, actions: Indices, go: Floats) -> None:
        made, time = actions >= 0, self.last_event[sight.rows]
        self._note(sight, made, choice=named(actions, self.world.actions))
        self.log.schedule(numbered("choice", sight.step), sight.trials[made], time[made])
        if not self.world.recorded:
            self._note(sight, made, rt=(time - go).round(9))

    def _note_own_choice(self, sight: Sight, chosen: Indices, actions: Indices, go: Floats | None) -> None:
        """What the circuit would have done, where the animal had a choice."""
        leaning = np.maximum(self.agent.leaning(sight), 1e-12) * sight.options
        share = np.where(
            actions >= 0, leaning[np.arange(len(actions)), actions] / leaning.sum(axis=1), np.nan
        )
        open_choice = sight.options.sum(axis=1) > 1
        self._note(sight, open_choice, model_choice=named(chosen, self.world.actions), model_share=share)
        if go is not None:
            self._note(
                sight, open_choice & (chosen >= 0), model_rt=(self.last_event[sight.rows] - go).round(9)
            )

    def _note(self, sight: Sight, kept: Mask, **columns: NDArray[Any]) -> None:
        self.log.note(
            sight.trials[kept], **{numbered(name, sight.step): each[kept] for name, each in columns.items()}
        )

    def _move(self, scene: Scene, actions: Indices) -> Scene:
        sight = self._sight(scene)
        self.agent.commit(sight, actions)
        self.last_action[sight.rows] = actions
        reached = self.world.move(scene, actions)
        return self._show(reached, self._after("movement", "sight", reached, self.last_event[sight.rows]))

    def _show(self, scene: Scene, time: Floats) -> Scene:
        """Arrive in a scene, and get its reward. Returns the trials that go on."""
        world, log, over = self.world, self.log, scene.over
        for event, counts in scene.events.items():
            if counts.any():
                log.schedule(event, scene.trials[counts], time[counts])
        finished = over & (scene.states >= 0)
        paid_at = np.where(over, self._after("reveal", "outcome", scene, time), time) if over.any() else time
        if finished.any():
            log.schedule("outcome", scene.trials[finished], paid_at[finished])

        seen = scene.where(scene.observed >= 0)
        self._perceive(scene, time, **scene.columns)
        if len(seen.trials):
            self.agent.see(self._sight(seen))
        rows = self._rows(scene)
        self.earned[rows] += scene.rewards
        if over.any():
            ended = scene.where(over)
            totals = {"reward": self.earned[rows][over]} if world.pays else {}
            self._perceive(
                ended, paid_at[over], outcome=named(ended.states, world.states), decided=True, **totals
            )
            self.last_event[rows[over]] += self._aftermath(ended)
        if scene.step and len(seen.trials):
            before = self.batch.now
            self.agent.receive(self._sight(seen), seen.rewards)
            # The next response time counts from when the agent has taken the reward in.
            self.last_event[rows[~over]] += (self.batch.now - before)[rows[~over]]
        return scene.where(~over)

    def _aftermath(self, scene: Scene) -> Floats:
        """A last observation of a paced world stays for its time too."""
        actions = self.last_action[self._rows(scene)]
        return self.timeline.delay("pace", scene) + self.timeline.delay("aftermath", scene, actions)
