"""From a batch's standings to advice: the decision, on evidence that can be believed, with its saving or next step."""

from collections.abc import Sequence
from statistics import fmean

from thread_replay.api.verdicts import Extension, Recommendation, ReviewAudit
from thread_replay.planning.planner import counted
from thread_replay.records.outcomes import Outcome
from thread_replay.records.usage import dollars
from thread_replay.replay.design import Options
from thread_replay.scoring.evidence import PLANTED
from thread_replay.storage.batch import Batch
from thread_replay.verdict.recommendation import Decision
from thread_replay.verdict.saving import saving_of
from thread_replay.verdict.standings import Standings
from thread_replay.verdict.statistics.figures import grouped
from thread_replay.verdict.statistics.forecasts import threads_to_settle
from thread_replay.verdict.variants import base_of, compares_variants, recommend_variant


def advise(batch: Batch, found: Sequence[Outcome], standings: Standings, audit: ReviewAudit | None) -> Recommendation:
    options, sound = Options.of(batch.plan), standings.believed
    base = base_of(sound) if compares_variants(sound) else None
    decision = Decision(sound, options.margin, _usual(found, options))
    advice = recommend_variant(sound, options.margin) if base else decision.recommendation()
    if chosen := advice.label:
        costs = sound.against_contender(chosen, base) if base else sound.against_history(chosen)
        at_least = not base and sound.models[chosen].at_least is not None
        advice.saving = saving_of(costs, batch.plan, chosen, at_least=at_least) if costs and sound.of_threads else None
    elif advice.action == "undecided" and sound.final and any(totals.done for totals in sound.models.values()):
        if audit and sound is not standings:
            advice.reason = _distrust(batch, audit)
        elif audit is None and sound.with_reference and sound.has_unjudged():
            advice.reason += f" To judge the results, preview with extend={batch.id} and a `reviewer`."
        elif scores := _open_question(sound, decision, base):
            advice.to_settle = _extension(batch, found, options, *scores)
            advice.reason += _offer(advice.to_settle)
    return advice


def _usual(found: Sequence[Outcome], options: Options) -> list[str]:
    """The contenders that held most of these threads, at the effort that the person has set."""
    held = grouped((each.contender.label, each.control) for each in found)
    controls = [label for label, flags in held.items() if fmean(flags) > 0.5]
    return [label for label in controls if options.usual is None or label in options.usual]


def _distrust(batch: Batch, audit: ReviewAudit) -> str:
    extend = f"Preview with extend={batch.id} and another `reviewer`, which pays for reviews only."
    if audit.trusted is False:
        wrong = f"it was right on only {audit.planted_right} of {audit.planted} pairs with a known answer"
        return f"No recommendation: the reviewer failed its audit, as {wrong}. {extend}"
    if audit.planned:
        return f"No recommendation: the reviewer's audit did not finish. To finish it, preview with retry={batch.id}."
    return f"No recommendation: the reviewer was never audited, and its ballots do not show that it can judge. {extend}"


def _open_question(standings: Standings, decision: Decision, base: str | None) -> tuple[str, list[float]] | None:
    """The contender that more threads could settle, with its scores so far."""
    if base:
        scores = {label: standings.scores_against(label, base) for label in standings.models if label != base}
        best = max(scores, key=lambda label: fmean(scores[label] or [-1]))
        return (best, scores[best]) if scores[best] and standings.with_reference else None
    label = decision.hopeful()
    if label is None or (standings.of_threads and not standings.against_history(label)):
        return None
    return label, standings.scores(label)


def _extension(batch: Batch, found: Sequence[Outcome], options: Options, label: str, scores: list[float]) -> Extension:
    """New threads go to every contender, unless the cheapest come first."""
    labels = {each.contender.label for each in found}
    threads = threads_to_settle(scores, options.margin, len(labels))
    paying = [label] if options.strategy == "cheapest_first" else labels
    costs = grouped((each.contender.label, each.run.spend.known_usd) for each in found)
    reviews = [run.spend.known_usd for spec, run in batch.each(role="review") if spec.kind not in PLANTED]
    review = fmean([usd for usd in reviews if usd] or [0])
    runs = len(found) / len(labels) / len({each.task.thread or each.task.id for each in found})
    known = costs.keys() >= set(paying)
    usd = round(threads * runs * sum(fmean(costs[each]) + review for each in paying), 4) if known else None
    return Extension(extend=batch.id, threads=threads, usd=usd)


def _offer(extension: Extension) -> str:
    price = f", for about {dollars(extension.usd)}," if extension.usd else ""
    more = counted(extension.threads, "more thread")
    return f" About {more}{price} would probably settle it: preview them with extend={extension.extend}."
