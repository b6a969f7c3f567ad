"""Follow a cassette's steps on today's site, and gather the steps of a new cassette.

The agent is handed each recorded page, so a request that differs is the agent's own doing. Its
actions are carried out on today's page, so a target or an effect that differs is the site's.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, PageChange, Step
from pytest_webagent.core.errors import ActionError, EpisodeStop
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.task import answer_is_read
from pytest_webagent.runner.call_log import ANSWER_READ, BY_TEST, FAILED, CallLog
from pytest_webagent.runner.replay import effects, requests, stored_page, volatile
from pytest_webagent.runner.replay.needs import (
    TYPING,
    StepNeeds,
    content_change,
    expected_messages,
    lasting_effect,
)
from pytest_webagent.runner.replay.targets import (
    Aim,
    Lost,
    Targets,
    knows_positions,
)
from pytest_webagent.runner.replay.turn import StoredStep, Turn, changes_page

_SEES, _ENDING = "sees", "ending"
_LONG_THOUGHT_SECONDS, _POLL_SECONDS = 0.5, 0.2
_STILL_SECONDS, _LONGEST_WAIT_SECONDS = 2.0, 15.0
_NO_TARGET = "it was not run, as its target is not on the page"
_NO_HEALING = "Healing does not apply, because an action has lost its effect."
_ENDED_BY_PAGE = (Ending.DONE, Ending.LEFT_TASK, Ending.LOOP)


class Replay:
    """One episode's relation to its cassette's steps. The step loop tells it all that happens."""

    def __init__(self, call_log: CallLog, aim: Aim) -> None:
        self._call_log, self._cassette, self._aim = call_log, call_log.cassette, aim
        self._recorded = self._cassette.steps if self._cassette.adapts else []
        self.changes: dict[int, PageChange] = {}
        self._turns: list[Turn] = []
        self._snapshot: PageSnapshot | None = None
        self._doubt: effects.Difference | None = None
        """The first effect that differed. It waits for the checks, which may say more."""
        self._typed: list[str] = []
        self._obstacle = ""
        """Why the last step could not be carried out as it was recorded."""
        self._cassette.steps_to_store = lambda: [turn.to_store() for turn in self._turns]

    @property
    def shown(self) -> list[Observation]:
        """The observations that the agent was handed before this step's."""
        return [turn.shown for turn in self._turns[:-1] if turn.shown]

    @property
    def can_heal(self) -> bool:
        """Whether the episode may go on with the model, where the cassette no longer holds."""
        is_lost = self._doubt is not None and self._doubt.lost
        return self._cassette.heals and not self._cassette.healed and not is_lost

    @property
    def _turn(self) -> Turn:
        return self._turns[-1]

    @property
    def _in_real_time(self) -> bool:
        """Whether the page can change while nothing acts on it."""
        session = self._aim.environment
        return isinstance(session, BrowserSession) and not (session.tab.virtual or session.frozen)

    @property
    def _following(self) -> StoredStep | None:
        """The recorded step that the current one follows, unless the episode has gone live."""
        if self._cassette.healed and self._turn.actions is None:
            self._turn.recorded = None
        return self._turn.recorded

    async def see(self, look: Callable[[], Awaitable[PageSnapshot]], last: Step | None) -> None:
        """Observe the page that follows the step `last`.

        The model's time let a recording's page finish. So one that falls short is looked at again,
        until it holds or has stood still for a while.
        """
        before, messages = self._turns[-1] if self._turns else None, dict[str, bool]()
        started = changed = time.monotonic()
        while True:
            earlier, self._snapshot = self._snapshot, await look()
            await self._aim.marked(self._snapshot.outline)
            turn = Turn.of(self._snapshot, before)
            messages |= turn.content.messages  # One that goes away while we wait was still raised.
            turn.content = replace(turn.content, messages=messages)
            if len(self._turns) < len(self._recorded) and not self._cassette.healed:
                self._compare(turn, len(self._turns))
            found = self._effect(before, turn, last) if before and last else None
            now = time.monotonic()
            changed = changed if earlier and earlier.state == self._snapshot.state else now
            is_early = now < min(changed + _STILL_SECONDS, started + _LONGEST_WAIT_SECONDS)
            is_red = self._doubt or self._obstacle
            if is_red or not ((found or turn.mismatch) and is_early and self._in_real_time):
                break
            await asyncio.sleep(_POLL_SECONDS)
        self._turns.append(turn)
        if found and (self._doubt is None or (found.lost and not self._doubt.lost)):
            self._doubt = found

    def show(self) -> Observation:
        """The observation for the agent. Raises EpisodeStop if the cassette no longer holds."""
        turn = self._turn
        if len(self._turns) == 1:
            self._check_settings()
        if (recorded := self._following) and (why := self._why_not(turn, recorded)):
            self._site_changed(why)
        observation = turn.today
        if (recorded := self._following) and not turn.is_exact:
            observation = stored_page.restored(recorded, turn.today)
            if (turn.today.error is None) != (observation.error is None):  # A guard's doing.
                observation = replace(observation, error=turn.today.error)
        # A model is never asked about a page that is not today's.
        self._cassette.may_go_live = self.can_heal and observation is turn.today
        turn.shown, turn.read = stored_page.watched(observation)
        return turn.shown

    async def decided(self, step: Step) -> None:
        """Take the agent's actions. Raises a miss if they are not the recorded ones."""
        turn, calls = self._turn, [self._cassette.public(str(each)) for each in step.actions]
        if (recorded := self._following) is not None:
            old = [self._cassette.public(each["call"]) for each in recorded.get("actions", ())]
            if calls != old or "actions" not in recorded:
                said, then = ("; ".join(each) or "no action" for each in (calls, old))
                self._miss(f"the agent chose {said}, and in the recording {then}", turn.is_exact)
                turn.recorded = None
        turn.decide([str(action) for action in step.actions])
        if self._in_real_time:
            await self._let_time_pass(turn, step.agent_seconds)

    async def aimed(self, index: int, action: Action) -> tuple[Action, Targets]:
        """One of the step's actions as it is to be carried out today, and its fingerprints.

        Raises ActionError for one that is not to be carried out.
        """
        turn, seen, first = self._turn, self._snapshot, index == 0
        assert seen is not None
        if turn.recorded is None:
            turn.tried(index, targets := await self._aim.fingerprints(action, seen, first=first))
            return action, targets
        old = turn.recorded["actions"][index]
        turn.tried(index, targets := old.get("targets", {}))
        if turn.is_exact and "targets" in old and old.get("error") != _NO_TARGET:
            if "error" in old or not knows_positions(action, targets):
                return action, targets
        elif "error" in old or "targets" not in old:
            turn.failed(index, error := old.get("error", _NO_TARGET), refused="refused" in old)
            raise ActionError(error)
        try:
            return await self._aim.retargeted(action, targets, seen, first=first), targets
        except Lost as lost:
            self._obstacle = str(lost)
            turn.failed(index, _NO_TARGET, refused=False)
            raise ActionError(_NO_TARGET) from None

    def acted(self, index: int, action: Action, error: str | None, *, refused: bool) -> None:
        """Take the result of an action that was carried out, or that a guard has `refused`."""
        turn = self._turn
        if error:
            turn.failed(index, error, refused=refused)
        elif action.name in TYPING:
            self._typed.append(action.arguments[TYPING[action.name]])
        # Whether a page happens to be long enough to scroll is no obstacle.
        if turn.recorded is not None and not refused and changes_page(action):
            old = turn.recorded["actions"][index]
            if error and "error" not in old:
                self._obstacle = f"{action} worked in the recording, and now fails: {error}"
            elif not error and "error" in old and "refused" not in old:
                self._obstacle = f"{action} works, and in the recording it failed: {old['error']}"

    @contextlib.contextmanager
    def grading(self, episode: Episode) -> Iterator[None]:
        """The block in which the episode is graded. A judge's reply is used only for its page."""
        self._cassette.header[_ENDING] = episode.ending.value
        self._cassette.may_go_live, diff = self.can_heal, ""
        if self._obstacle and not self._cassette.healed:
            raise self._stop(self._obstacle, len(self._turns) - 2)
        if self._turns and self._following:
            check = self._aim.task.check
            criteria = str(check.get("judge", "")) if isinstance(check, Mapping) else ""
            asked = f"{self._aim.goal} {criteria}"
            kept = volatile.kinds_that_count(asked, f"{asked} {episode.answer}")
            diff, excused = content_change(self._turn, self._recorded[: len(self._turns) - 1], kept)
            self._cassette.loosen = None if diff else requests.for_judge(kept, excused)
        try:
            yield
        except EpisodeStop as stop:
            if stop.ending is Ending.CASSETTE_MISS and diff:
                raise self._stop(
                    f"the judge read another page (- recorded, + now):\n{diff}"
                ) from None
            raise

    def graded(self, episode: Episode, *, answer_read: bool) -> None:
        """Take the verdict. Raises EpisodeStop if the replay cannot vouch for a pass."""
        if answer_read:
            self._cassette.header[ANSWER_READ] = "check"
        if self._doubt is not None and not self._cassette.healed:
            if episode.verdict is not None and not episode.passed:
                self._cassette.may_go_live = False
                return
            if not self.can_heal:
                raise self._stop("")
            self._cassette.go_live()  # The check holds, so today's effects are recorded.
        if answer_read and self._call_log.stale_answer:
            raise EpisodeStop(Ending.SITE_CHANGED, self._call_log.stale_answer)

    def _compare(self, turn: Turn, number: int) -> None:
        """Hold today's page against the recorded one, and find what its step needs on it."""
        assert self._snapshot is not None
        self._cassette.learn_ports(turn.today.url, turn.today.tree)
        turn.recorded = recorded = self._cassette.local(self._recorded[number])
        today = stored_page.stored(turn.today, stored_page.parts_of(recorded), {})
        turn.is_exact = stored_page.is_equal(recorded, today)
        if "picture" in recorded:
            turn.looks_alike = stored_page.looks_alike(recorded["picture"], turn.today.screenshot)
        self.changes.pop(number, None)
        if turn.is_exact and turn.looks_alike:
            return
        steps = [self._cassette.local(step) for step in self._recorded]
        needs = StepNeeds(steps, number, turn, self._snapshot, self._aim)
        self.changes[number], lost = needs.targets()
        turn.mismatch, turn.stale = lost or needs.lost_value(), needs.stale_answer()
        if turn.stale and self._answer_counts():
            turn.mismatch = turn.mismatch or turn.stale

    async def _let_time_pass(self, turn: Turn, seconds: float) -> None:
        """Note what the page did while the agent thought, which is no effect of its step.

        A replay thinks much faster, so it waits for the texts that came while its recording did.
        """
        old = (turn.recorded or {}).get("meanwhile", {})
        if seconds < _LONG_THOUGHT_SECONDS and "appeared" not in old:
            return
        deadline, before = time.monotonic() + old.get("seconds", 0) - seconds, turn.content
        while outline := await self._aim.look():
            turn.content = effects.PageContent.of(outline, before)
            if (
                effects.has_all(turn.content, old.get("appeared", ()))
                or time.monotonic() > deadline
            ):
                break
            await asyncio.sleep(_POLL_SECONDS)
        turn.meanwhile = effects.meanwhile(before, turn.content, seconds)

    def _effect(self, before: Turn, after: Turn, step: Step) -> effects.Difference | None:
        """Store what a step did, and say how that differs from what it did in the recording."""
        acts = any(map(changes_page, step.actions))
        if acts:
            before.effect = effects.effect_between(before.content, after.content, self._typed)
        if before.recorded is None or not before.actions or self._obstacle:
            return None
        old = before.recorded["actions"]
        tried, tried_then = (sum("targets" in e for e in each) for each in (before.actions, old))
        if tried < tried_then and not any("refused" in each for each in before.actions):
            self._obstacle = step.error or ""
        if tried < tried_then or not acts or any("error" in each for each in old):
            return None
        raised = after.content.raised_since(before.content)
        known = expected_messages(self._recorded, len(self._turns)) if raised else []
        recorded = before.recorded.get("effect", {})
        found = effects.difference(recorded, before.content, after.content, known, self._typed)
        if found and not found.lost:
            recorded = lasting_effect(self._recorded, len(self._turns) - 1)
            found = effects.difference(recorded, before.content, after.content, known, self._typed)
        calls = "; ".join(map(str, step.actions))
        return found and found._replace(
            text=f"at step {len(self._turns) - 1}, {calls} {found.text}"
        )

    def _check_settings(self) -> None:
        """Make it a miss if the agent would be shown the same page differently today."""
        limits, nodes = self._aim.limits, self._turn.today.nodes
        view = nodes[0].box if nodes else None
        sees: dict[str, Any] = {
            "observe": "viewport" if limits.viewport_only else "page",
            "observation_tokens": limits.observation_tokens or 0,
            "viewport": f"{view.width:.0f}x{view.height:.0f}" if view else None,
        }
        self._cassette.header[_SEES] = sees
        old = self._cassette.recorded_header.get(_SEES, sees) if self._following else sees
        if differing := [
            f"{k} is {v} and was {old.get(k)}" for k, v in sees.items() if old.get(k) != v
        ]:
            self._miss(f"the agent is shown pages differently: {', '.join(differing)}", True)

    def _why_not(self, turn: Turn, recorded: StoredStep) -> str:
        """Why a recorded step cannot be played on today's page, or an empty text if it can."""
        if self._obstacle:
            return self._obstacle
        ending = self._cassette.recorded_header.get(_ENDING)
        if "actions" not in recorded and ending in _ENDED_BY_PAGE and self.changes:
            if ending == Ending.DONE:
                self._doubt = self._doubt or effects.Difference("the page no longer ends the task")
            raise EpisodeStop(Ending.LOOP, "the recorded steps are over, and led nowhere new")
        if self._doubt and self.can_heal and self._aim.task.check is None:
            return self._doubt.text  # With no check to accept it, only the model can.
        if turn.mismatch == turn.stale and self._doubt and not self.can_heal:
            turn.mismatch = ""  # An effect differed first, and a failed check would say more.
        if turn.stale and not turn.mismatch and not self._call_log.stale_answer:
            self._call_log.stale_answer = (
                f"At step {len(self._turns) - 1}, {turn.stale}\nHealing does not apply, because "
                "the recording does not say that its answer is read. Record it again."
            )
        return turn.mismatch

    def _answer_counts(self) -> bool:
        """Whether it is known beforehand that a check or the test reads the answer."""
        task = self._aim.task
        named = task.check if isinstance(task.check, Mapping) else {}
        if answer_is_read(task) or any(name.startswith(("answer", "judge")) for name in named):
            return True
        header = self._cassette.recorded_header
        if header.get(_ENDING) == Ending.INFEASIBLE and not header.get(FAILED):
            return True  # That the task cannot be done is an answer too, and it was accepted.
        reader = header.get(ANSWER_READ)
        return reader == BY_TEST or (reader is not None and not named)

    def _site_changed(self, why: str) -> None:
        """Go on with the model if the episode heals, and otherwise end it."""
        if not self.can_heal:
            raise self._stop(why, len(self._turns) - (2 if why is self._obstacle else 1))
        self._cassette.go_live()

    def _stop(self, why: str, step: int | None = None) -> EpisodeStop:
        """The error `site_changed`, with any effect that differed before it."""
        lines = [self._doubt.text] if self._doubt else []
        lines += [why if step is None else f"at step {step}, {why}"] if why else []
        lines += [_NO_HEALING] if self._doubt and self._doubt.lost else []
        return EpisodeStop(Ending.SITE_CHANGED, "\n".join(lines))

    def _miss(self, why: str, on_todays_page: bool) -> None:
        """Deal with a change of the agent. It can go on only if it was shown today's page."""
        step = len(self._turns) - 1
        if on_todays_page and self.can_heal:
            self._cassette.go_live()
        elif on_todays_page and self._cassette.match == "order":
            self._cassette.drift.append(f"Step {step}: {why}.")
        else:
            raise EpisodeStop(Ending.CASSETTE_MISS, f"Cassette miss at step {step}: {why}.")
