"""Diagnostics and evidence sentences that more than one search reports."""

from collections.abc import Iterable, Sequence

from sepset.runtime.messages import Message


class AlphaChosen(Message):
    template = "Chose alpha = {alpha:g} from the table's shape."
    alpha: float


class UntestablePairs(Message):
    template = (
        "No test result, and so no edge, for {pair_count:count pair} that cannot be tested on "
        "these "
        "data: {pairs:names}."
    )
    pairs: tuple[str, ...]

    @property
    def pair_count(self) -> int:
        return len(self.pairs)


class LatentConfounderSuspected(Message):
    template = (
        "A hidden common cause may confound {pairs:names 4}: {symptom}. The method 'fci' does not "
        "assume causal sufficiency."
    )
    pairs: tuple[str, ...]
    symptom: Message


class OrientedByKnowledge(Message):
    template = "The knowledge allows only this direction."


def report_untestable_pairs(pairs: Iterable[Iterable[int]], names: Sequence[str]) -> list[Message]:
    """Return one diagnostic that lists the index `pairs`, or none if there are no pairs."""
    labels = _label_pairs(pairs, names)
    return [UntestablePairs(labels)] if labels else []


def report_latent_confounders(
    pairs: Iterable[Iterable[int]], names: Sequence[str], symptom: Message
) -> list[Message]:
    """Return one diagnostic for the index `pairs` with `symptom`, or none if there are no pairs."""
    labels = _label_pairs(pairs, names)
    return [LatentConfounderSuspected(labels, symptom)] if labels else []


def _label_pairs(pairs: Iterable[Iterable[int]], names: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted({" and ".join(sorted(names[index] for index in pair)) for pair in pairs}))
