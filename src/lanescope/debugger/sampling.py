"""`across`: one expression, at the same visit of the same statement, in every work-item."""

import numpy as np

from lanescope.debugger.results import Across
from lanescope.debugger.state import Moment
from lanescope.debugger.stops import why_cut_short
from lanescope.debugger.unset_reads import review
from lanescope.expressions import (
    UNINITIALIZED,
    Expression,
    evaluate,
    is_exact,
    numpy_dtype,
    variables_in,
)
from lanescope.symbols.types import Array, Pointer, Record, Vector
from lanescope.trace.events import Kind
from lanescope.trace.probes import Reach, Sample, Sampled

_MOST_TRACED = 4096


def sample(moment: Moment, expression: Expression) -> Across:
    site, visit = moment.stack[0].site, moment.visit
    launch, type_ = moment.item.launch, expression.type
    geometry, symbols = launch.layout.geometry, launch.layout.symbols
    unset = [each for each in variables_in(expression) if each.id in symbols.sometimes_unset]
    tracked = tuple(sorted(e.id for e in unset if not isinstance(e.type, Array | Record | Vector)))
    result = launch.runs.run(Sample(site.id, visit, expression, tracked))
    reasons = _decide(moment, expression, result) if result.is_undecided else []
    reviewed = review(moment, expression, result)
    reasons += [each for each in reviewed.reasons if each not in reasons]

    shape, dtype = geometry.global_size[: geometry.dimensions][::-1], numpy_dtype(type_)
    values = result.values.view(dtype.base).reshape(*shape, *dtype.shape)
    reach = result.reach.reshape(shape)
    caveats = [_disagreement(moment, expression, result), reviewed.caveat]
    if reviewed.has_removed:
        values[reach != Reach.SAMPLED.value] = np.zeros((), dtype.base)
    unknown = np.zeros(shape, np.bool_)
    if result.cut_short is not None:
        unknown = result.cut_short.reshape(shape) & (reach == Reach.NOT_REACHED.value)
    reasons += [f"cut short, since {why_cut_short(launch, result)}"] * bool(unknown.any())
    if (broken := moment.item.timeline.broken) and broken.kind == Kind.DIVERGED:
        caveats.append("values from after a divergent barrier mean nothing")
    return Across(
        type_,
        geometry,
        values[..., : type_.lanes] if isinstance(type_, Vector) else values,
        reach == Reach.SAMPLED.value,
        reach == Reach.UNINITIALIZED.value,
        reach == Reach.NO_VALUE.value,
        visit,
        "; ".join(filter(None, caveats)) or None,
        unknown | (reach == Reach.UNDECIDED.value),
        ", or ".join(reasons) or None,
    )


def _decide(moment: Moment, expression: Expression, result: Sampled) -> list[str]:
    """Fill in from their traces the work-items that the device left undecided.

    Return the reasons why some are still unknown.
    """
    launch, site = moment.item.launch, moment.stack[0].site
    undecided = np.flatnonzero(result.reach == Reach.UNDECIDED.value)
    values, reasons = result.values.reshape(len(result.reach), -1), []
    for number in undecided[:_MOST_TRACED].tolist():
        item = launch.work_item(launch.layout.geometry.item_numbered(number))
        if moment.visit >= len(visits := item.timeline.visits(site)):
            reasons.append("their traces end early")
            continue
        value = evaluate(expression, Moment(item, int(visits[moment.visit])))
        if value.reason is None:
            values[number], result.reach[number] = value.data.raw, Reach.SAMPLED
        elif value.reason == UNINITIALIZED:
            result.reach[number] = Reach.UNINITIALIZED
        else:
            reasons.append(f"their traces say <{value.reason}>")
    if len(undecided) > _MOST_TRACED:
        reasons.append(
            "work-items pass values through this memory, so only their traces can tell, "
            f"and only those of the first {_MOST_TRACED:,} were read"
        )
    return list(dict.fromkeys(reasons))


def _disagreement(moment: Moment, expression: Expression, result: Sampled) -> str | None:
    """The sample is another run than the trace."""
    item, size = moment.item, expression.type.size
    number = item.launch.layout.geometry.number_of(item.id)
    traced = evaluate(expression, moment)
    if traced.reason is not None and result.reach[number] == Reach.SAMPLED:
        return (
            f"for this work-item the trace says <{traced.reason}>; the device read what lay there"
        )
    if result.cut_short is not None and result.cut_short[number] and not result.reach[number]:
        return None
    is_known = traced.data.gaps == 0
    sampled = result.values[number * size : (number + 1) * size]
    differs = result.reach[number] == Reach.NOT_REACHED
    if is_exact(expression) and not isinstance(expression.type, Pointer):
        differs |= not np.array_equal(sampled[is_known], traced.data.raw[is_known])
    # Which work-items a run cuts short is a matter of timing, so its outputs prove nothing.
    is_whole = result.cut_short is None
    if differs or (
        is_whole and not item.launch.are_alike(result.outputs, item.trace.first.outputs)
    ):
        return "these values come from a run that differed from the traced one"
    return None
