"""Let a run's simulated user take a turn: inside the run's limit, but outside the contender's cost, time and steps."""

from dataclasses import replace

from thread_replay.agents.protocol import Activity, Allowance, Event, Overage, Spawned
from thread_replay.engine.events import log_event
from thread_replay.engine.job import Job
from thread_replay.records.runs import Run

LOG_FOLDER = "simulator"


class SimulatorJob(Job):
    """The simulated user's side of a job. It has a run record of its own, inside the contender's."""

    def __init__(self, parent: Job) -> None:
        assert parent.spec.simulator
        self._parent = parent
        self.context, self.batch, self.caller, self.limit = parent.context, parent.batch, parent.caller, parent.limit
        self.spec, self.task = parent.spec.as_simulator(), parent.task
        self.run = parent.run.simulator = parent.run.simulator or Run(id=parent.run.id)
        self.meter = replace(parent.meter, spec=self.spec, run=self.run)
        self.watchers = [self.meter.count]
        self.folder = parent.folder / LOG_FOLDER
        self.folder.mkdir(exist_ok=True)

    def show(self, activity: str) -> None:
        self._parent.show("Waiting for the simulated user")

    def observe(self, event: Event) -> None:
        if isinstance(event, Spawned):
            self._parent.observe(event)
            return
        if isinstance(event, Allowance | Overage):
            self._parent.on_account_limit(self.spec, event)
        for watcher in self.watchers:
            watcher(event)
        self.batch.disk_reserve.write(lambda: log_event(self.folder, event))
        if not isinstance(event, Activity):
            self.batch.save(self._parent.run)
            self.batch.changes.notify()
