"""Saved optimizer states go back to their own weights, with their counts, on any contexts.

A file is the wheel's pickle, followed by a second one that the wheel does not read. That holds the
counts of updates, and for each key its weight's name and its place in the order of creation.
"""

import copy
import io
import pickle
from collections.abc import Mapping
from typing import Any

from .._safety import optimizer_states
from ..base import MXNetError

# For each key of an updater's states, the name of its weight. The order is that of creation.
Names = Mapping[Any, str]


def _counts_of(optimizer: Any) -> dict[Any, int]:
    """Every device counts for itself."""
    held = vars(optimizer)
    tables = held.get("_all_index_update_counts", {0: held.get("_index_update_count", {})})
    counts: dict[Any, int] = {}
    for table in (held.get("_resumed_counts", {}), *tables.values()):
        counts |= {key: max(count, counts.get(key, 0)) for key, count in table.items()}
    return counts


def claim(updater: Any, key: Any) -> None:
    """A state that was saved under its weight's name stays there until it is first needed."""
    if key not in updater.states and (name := updater.names.get(key)) in updater.states:
        updater.states[key], updater.states_synced[key] = updater.states.pop(name), False


def dumps(updater: Any, with_optimizer: bool) -> bytes:
    for key in updater.names:
        claim(updater, key)
    states = (updater.states, updater.optimizer) if with_optimizer else updater.states
    notes = {"counts": _counts_of(updater.optimizer), "names": dict(updater.names)}
    return pickle.dumps(states) + pickle.dumps(notes)


def load(updater: Any, saved: bytes) -> None:
    file, optimizer = io.BytesIO(saved), updater.optimizer
    states = optimizer_states.load(file, optimizer)
    notes = optimizer_states.load(file) if file.tell() < len(saved.rstrip()) else {}
    counts, is_by_creation = notes.get("counts"), None
    if isinstance(states, tuple) and len(states) == 2:
        states, optimizer = states
        # MXNet 1.6 added the attribute, and began to number a Trainer's weights by name.
        is_by_creation = "allow_np_array" not in vars(optimizer)
        counts = _counts_of(optimizer)
        _add_newer_attributes(optimizer, updater.optimizer)
        _add_newer_attributes(optimizer.lr_scheduler, updater.optimizer.lr_scheduler)
    sources = _sources(updater.names, notes.get("names"), states, is_by_creation)
    if sources is not None:
        if sources != updater.names or len(set(sources.values())) < len(sources):
            states = {
                key: copy.deepcopy(states[old]) for key, old in sources.items() if old in states
            }
        counts = counts and {key: counts[old] for key, old in sources.items() if old in counts}
    if counts:
        optimizer._resumed_counts = counts
        optimizer._all_index_update_counts = {}
        optimizer._set_current_context(0)
        if optimizer is updater.optimizer:
            optimizer.num_update = max(counts.values())
    updater.states, updater.optimizer = states, optimizer
    updater.aggregate_updates = optimizer.aggregate_num > 0


def _add_newer_attributes(loaded: Any, current: Any) -> None:
    if type(loaded) is type(current) and hasattr(loaded, "__dict__"):
        for name in vars(current).keys() - vars(loaded).keys() - {"_resumed_counts"}:
            setattr(loaded, name, copy.copy(getattr(current, name)))


def _sources(
    ours: Names, theirs: Names | None, states: Any, is_by_creation: bool | None
) -> dict[Any, Any] | None:
    """For each of our keys the saved one, or None if they are the same."""
    if not ours or not isinstance(states, dict) or not states:
        return None
    if not theirs and all(isinstance(key, str) for key in states):
        theirs = {name: name for name in states}
    if theirs:
        keys = {name: key for key, name in reversed(list(theirs.items()))}
        if keys.keys() <= set(ours.values()) or keys.keys() >= set(ours.values()):
            return {key: keys[name] for key, name in ours.items() if name in keys}
        # Gluon's automatic names differ each time that a process builds a network.
        if len(keys) == len(ours) == len(theirs):
            return dict(zip(ours, theirs, strict=True))
        raise MXNetError("these optimizer states are of other weights")
    if any(isinstance(key, str) for key in ours) or len(set(ours.values())) < len(ours):
        return _by_position(ours, states)
    if not states.keys() <= ours.keys():
        raise MXNetError("these optimizer states are of more weights, or of more contexts")
    if is_by_creation is None and list(ours) != sorted(ours):
        raise MXNetError(
            "these optimizer states do not say in which order their weights are. Give the Trainer "
            "a list of the parameters in that order"
        )
    return {key: place for place, key in enumerate(ours)} if is_by_creation else None


def _by_position(ours: Names, states: dict[int, Any]) -> dict[Any, int] | None:
    """The wheel's Module numbers each weight's copies in turn, and says nothing of how many."""
    places = {name: place for place, name in enumerate(dict.fromkeys(ours.values()))}
    if max(states) < len(places):
        return {key: places[name] for key, name in ours.items()}
    if states.keys() <= ours.keys():
        return None
    raise MXNetError("these optimizer states were saved on another number of contexts")
