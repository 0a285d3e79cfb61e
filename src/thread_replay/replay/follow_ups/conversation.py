"""A run's turns under `adapted`: a simulated user sends, rewords or skips each follow-up, and answers questions."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from anyio import to_thread

from thread_replay.engine.job import Job
from thread_replay.errors import RunFailed
from thread_replay.records.runs import Purpose, SentPrompt
from thread_replay.records.tasks import Prompt
from thread_replay.replay.follow_ups.secrecy import HiddenAnswer
from thread_replay.replay.follow_ups.simulator import Move, Situation, ask_simulator
from thread_replay.workspace.git.worktrees import Workspace

MOST_ANSWERS = 3
_ASKS = re.compile(r"\?(\W*\s|\W*$)")
_CORRECTS = re.compile(
    r"^\W*(no|nope)\b|\b(wrong|broken?|still|instead|forgot|missed|undo|revert|doesn't|didn't|should not|shouldn't)\b",
    re.IGNORECASE,
)
_REJECTED = "A wording was rejected, as it had a name or a line that only the reference has."
_TRY_AGAIN = "\n\nA message was rejected for giving an answer away. Use only the person's and the new agent's words."

Send = Callable[[Prompt], Awaitable[str]]


@dataclass
class AdaptedTurns:
    job: Job
    workspace: Workspace
    send: Send
    hidden: HiddenAnswer
    dealt_with: int = 0
    """How many of the task's prompts were sent or skipped."""
    answers: int = 0
    exchanges: list[tuple[str, str]] = field(default_factory=list)

    async def take(self) -> RunFailed | None:
        """Take all the turns. A failure of the simulator is returned, so that the session can close in good order."""
        prompts = self.job.task.prompts
        await self._pass_on(prompts[0], "", "request", "")
        while self.dealt_with < len(prompts) or self._may_answer:
            try:
                move, note = await self._next_move()
            except RunFailed as failure:
                return failure
            if not await self._act_on(move, note):
                break
        return None

    @property
    def _may_answer(self) -> bool:
        return self.answers < MOST_ANSWERS and bool(_ASKS.search(self.exchanges[-1][1][-600:]))

    async def _act_on(self, move: Move, note: str) -> bool:
        """Make the simulated user's move, and return whether the conversation goes on."""
        run, coming = self.job.run, self.job.task.prompts[self.dealt_with :]
        message = self.hidden.restore(move.message or "").strip() if move.action == "send" else ""
        if message and self._may_answer and (move.purpose == "answer" or not coming):
            self.answers += 1
            run.prompts.append(SentPrompt(original=None, sent=message, purpose="answer", note=note))
            self.exchanges.append((message, await self.send(Prompt(text=message))))
        elif not coming:
            return False
        elif move.action == "stop":
            run.ended_after = self.dealt_with
            why = note or "Its intent could not be told without the old agent's reply."
            run.prompts += (
                _unsent(prompt, f"The run ended before prompt {self.dealt_with + 1}. {why}") for prompt in coming
            )
            return False
        elif move.action == "skip":
            self.dealt_with += 1
            run.prompts.append(_unsent(coming[0], f"Skipped: it does not apply to this run. {note}".strip()))
        else:
            # A provider may ignore the schema, and leave the purpose out.
            purpose = move.purpose or ("correction" if _CORRECTS.search(coming[0].request) else "request")
            await self._pass_on(coming[0], message, purpose, note)
        return True

    async def _pass_on(self, prompt: Prompt, wording: str, purpose: Purpose, note: str) -> None:
        text = wording + prompt.attachment if wording else prompt.text
        self.dealt_with += 1
        self.job.run.prompts.append(SentPrompt(original=prompt.original, sent=text, purpose=purpose, note=note))
        self.exchanges.append((wording or prompt.request, await self.send(Prompt(text=text, images=prompt.images))))

    async def _next_move(self) -> tuple[Move, str]:
        """Ask for a move, with a note for the report. If it gives the answer away twice, the run ends here."""
        captured = await to_thread.run_sync(self.workspace.capture)
        lines = captured.patch.decode(errors="replace").split("\n")
        added = "\n".join(line.removeprefix("+++ b/").removeprefix("+") for line in lines if line.startswith("+"))
        own = "\n".join([added, *(reply for _, reply in self.exchanges)])
        hide = partial(self.hidden.hide, contenders_own=own)
        said = [prompt.request for prompt in self.job.task.prompts]
        situation = Situation(
            earlier=[
                hide(text) for text in (*(each.prompt for each in self.job.task.context), *said[: self.dealt_with])
            ],
            coming=[hide(text) for text in said[self.dealt_with :]],
            exchanges=[(hide(sent), reply) for sent, reply in self.exchanges],
            added=added,
            may_answer=self._may_answer,
        )
        known = "\n".join([own, *said, *(each.prompt + each.reply for each in self.job.task.context)])
        for note, reminder in (("", ""), (_REJECTED, _TRY_AGAIN)):
            move = await ask_simulator(self.job, situation.brief() + reminder)
            message = (move.message or "") if move.action == "send" else ""
            if not await to_thread.run_sync(self.hidden.leaked_by, message, known, self._is_in_baseline):
                return move, note
        return Move(action="stop"), _REJECTED

    def _is_in_baseline(self, text: str) -> bool:
        git, tree = self.workspace.trees.git, self.workspace.baseline_tree
        paths = git.fields("ls-tree", "-rz", "--name-only", tree)
        is_a_file = any(text in re.split(r"[/.]", path) for path in paths)
        return is_a_file or bool(git.maybe("grep", "-lwF", "-e", text, tree))


def _unsent(prompt: Prompt, note: str) -> SentPrompt:
    return SentPrompt(original=prompt.original, sent=None, note=note)
