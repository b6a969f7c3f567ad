"""The gate's decision on a finished run, for pytest and for `webagent merge` alike."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from pytest_webagent.core.atomic import why_unwritable
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.results.baseline import Baseline
from pytest_webagent.results.diagnosis import diagnoses
from pytest_webagent.results.gate import RunFacts, judge
from pytest_webagent.results.record import Record
from pytest_webagent.results.update import Recordings, place_recordings, update_baseline
from pytest_webagent.results.verdict import GateVerdict
from pytest_webagent.settings import Settings


class Gate:
    """The gate's settings and baseline. It says which failures are excused, and gives a verdict."""

    def __init__(self, settings: Settings, baseline: Baseline | None) -> None:
        self.baseline, self._settings = baseline, settings

    @classmethod
    def load(cls, settings: Settings) -> "Gate":
        """Read the settings' baseline, and refuse an update that could not be written."""
        path, update = settings.baseline, settings.baseline_update
        if path is None and update:
            raise InputError(f"{setting('baseline_update')} needs {setting('baseline', 'FILE')}")
        if path is not None and update and (cause := why_unwritable(path.resolve())):
            raise InputError(f"the baseline {path} cannot be written, as {cause}")
        return cls(settings, None if path is None else Baseline.read(path, missing_ok=update))

    def failed_episodes(self, records: Collection[Record]) -> list[Record]:
        """The failed episodes, among one test's records, that can be why the test failed.

        An episode is no such reason if the baseline shows that its test passes despite it.
        """
        if any(record.outcome == "error" for record in records):
            return []
        failed = [record for record in records if record.outcome == "failed"]
        if self.baseline is None or self._settings.baseline_update:
            return failed
        return [record for record in failed if not self.baseline.tolerates(record)]

    def accounts_for_failure(self, records: Collection[Record]) -> bool:
        """Whether a failed test is judged by its episodes, and need not fail the gate itself."""
        has_error = any(record.outcome == "error" for record in records)
        return has_error or bool(self.failed_episodes(records))

    def is_known_failure(self, record: Record) -> bool:
        """Whether the baseline expects this episode to fail, or will once it is updated."""
        baseline, settings = self.baseline, self._settings
        if baseline is None:
            return False
        if not settings.baseline_update:
            return baseline.knows_failure(record)
        if settings.accept_regressions or baseline.earlier.counterpart(record) is None:
            return True
        return baseline.knows_failure(record) and not baseline.tolerates(record)

    def decide(
        self,
        records: Iterable[Record],
        circumstances: RunFacts,
        tolerated: Collection[str],
        recordings: Recordings,
    ) -> GateVerdict:
        """Judge the run or update the baseline, and put the recordings in place if nothing is lost.

        `tolerated` has the ids of failed episodes whose test passed.
        """
        played = list(records)
        verdict = self._decide(played, circumstances, tolerated, recordings)
        verdict.faults = [*map(self._settings.front_end.spell, verdict.faults)]
        verdict.advice = [*diagnoses(map(self._with_earlier_outcome, played))]
        return verdict

    def _with_earlier_outcome(self, record: Record) -> Record:
        """A record that is a regression only if the baseline, which may know more, agrees."""
        before = self.baseline.earlier.counterpart(record) if self.baseline else None
        if before is None or record.passed_when_recorded is False:
            return record
        return replace(record, passed_when_recorded=before.outcome == "passed")

    def _decide(
        self,
        played: list[Record],
        circumstances: RunFacts,
        tolerated: Collection[str],
        recordings: Recordings,
    ) -> GateVerdict:
        settings = self._settings
        accept = settings.accept_regressions
        if settings.baseline and settings.baseline_update:
            return update_baseline(
                settings.baseline,
                played,
                circumstances,
                fail_under=settings.fail_under,
                fail_under_reward=settings.fail_under_reward,
                allow_drift=settings.allow_drift,
                tolerated=tolerated,
                accept_regressions=accept,
                recordings=recordings,
            )
        verdict = judge(
            played,
            self.baseline,
            circumstances,
            rule=settings.gate_rule,
            fail_under=settings.fail_under,
            fail_under_reward=settings.fail_under_reward,
            allow_drift=settings.allow_drift,
        )
        if recordings and settings.shard:  # Another shard may have lost a pass.
            verdict.figures.append("the recordings wait in the run folder for `webagent merge`")
        elif self.baseline is not None:
            place_recordings(
                verdict, recordings, played, self.baseline, circumstances, accept_regressions=accept
            )
        return verdict
