"""Each weight keeps its own state, counts and multipliers, whoever shares its optimizer."""

import copy
from collections.abc import Collection, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .. import ndarray as nd
from ..base import MXNetError
from . import resuming

# For each optimizer, the rescale_grad that a Trainer's step left in it, and the one before.
_rescalings: WeakKeyDictionary[Any, tuple[float, float]] = WeakKeyDictionary()


def adopt_optimizer(trainer: Any) -> None:
    """Give a Trainer its own view of an optimizer, which goes on from the optimizer's counts."""
    optimizer = trainer._optimizer
    trainer._param_dict = optimizer.param_dict = dict(enumerate(trainer._params))
    trainer._counts = copy.deepcopy(optimizer._all_index_update_counts)
    optimizer._all_index_update_counts = trainer._counts
    optimizer._set_current_context(0)


def names_of(parameters: Sequence[Any], in_order_of_creation: Sequence[Any]) -> dict[int, str]:
    indices = {id(each): index for index, each in enumerate(parameters)}
    are_unique = len({each.name for each in parameters}) == len(parameters)
    return {
        indices[id(each)]: each.name if are_unique else str(place)
        for place, each in enumerate(in_order_of_creation)
    }


def first_scale(optimizer: Any) -> float:
    left, before = _rescalings.get(optimizer, (None, 1.0))
    return before if left == optimizer.rescale_grad else optimizer.rescale_grad


def use_optimizer(trainer: Any) -> None:
    optimizer = trainer._optimizer
    if optimizer._all_index_update_counts is not trainer._counts or not optimizer.param_dict:
        optimizer.param_dict = trainer._param_dict
        optimizer._all_index_update_counts = trainer._counts


def rescale(trainer: Any, scale: float) -> None:
    use_optimizer(trainer)
    trainer._optimizer.rescale_grad = scale
    _rescalings[trainer._optimizer] = (scale, trainer._scale)


def _overwrite(store: Any, key: Any, value: Any) -> None:
    """A local store shows its own copy of a weight only to its updater."""
    updater = store._updater
    store._set_updater(lambda _, new, stored: new.copyto(stored))
    try:
        store.push(key, value)
    finally:
        store._set_updater(updater)


def _refresh_master_copy(optimizer: Any, states: dict[Any, Any], key: Any, weight: Any) -> None:
    """With multi_precision, each step overwrites a float16 weight from its state's float32 copy."""
    if not (optimizer.multi_precision and weight.dtype == np.float16 and key in states):
        return
    # Optimizers differ in where they keep it.
    probe = optimizer.create_state_multi_precision(key, nd.full((1, 1), 3, dtype="float16"))
    for part, master in zip(probe, states[key], strict=True):
        if isinstance(part, nd.NDArray) and part.asnumpy().item() == 3:
            new = weight.as_nd_ndarray().as_in_context(master.context).astype("float32")
            nd.where(master.astype("float16").astype("float32") == new, master, new, out=master)


def weight_was_set(parameter: Any) -> None:
    trainer = parameter._trainer
    if trainer is None or parameter._data is None:
        return
    index, weight = trainer._param2idx[parameter.name], parameter._data[0]
    store = trainer._kvstore
    if trainer._update_on_kvstore and parameter not in trainer._params_to_init:
        if isinstance(trainer._kvstore_params["kvstore"], str) or "dist" in store.type:
            trainer._reset_kvstore()
        else:
            _overwrite(store, index, weight)
    for updater in trainer._updaters:
        _refresh_master_copy(trainer._optimizer, updater.states, index, weight)


def give_optimizer(trainer: Any, store: Any) -> None:
    """The Trainer's first updater serves the store, so that its states outlive that."""
    store.set_optimizer(trainer._optimizer)
    if getattr(store, "_updater", None) is not None:
        store._set_updater(trainer._updaters[0])


def check_module_can_take(module: Any, weights: dict[str, Any] | None) -> None:
    if not (module.optimizer_initialized and module._update_on_kvstore):
        return
    if "dist" not in module._kvstore.type:
        return
    group = module._exec_group
    for name, held in zip(group.param_names, group.param_arrays, strict=True):
        new = held[0] if weights is None else weights.get(name, held[0])
        is_same = held[0].stype != "default" or np.array_equal(new.asnumpy(), held[0].asnumpy())
        if weights is None or not is_same:
            raise MXNetError("the servers hold the weights now; set them before init_optimizer")


def module_weights_were_set(module: Any, names: Collection[str]) -> None:
    if not module.optimizer_initialized or (updater := module_updater(module)) is None:
        return
    held = zip(module._exec_group.param_names, module._exec_group.param_arrays, strict=True)
    weights = {name: copies[0] for name, copies in held if name in names}
    for key, name in module_keys(module).items():
        if name in weights:
            if module._update_on_kvstore:
                _overwrite(module._kvstore, key, weights[name])
            resuming.claim(updater, key)
            _refresh_master_copy(updater.optimizer, updater.states, key, weights[name])


def module_updater(module: Any) -> Any:
    return getattr(module._kvstore if module._update_on_kvstore else module, "_updater", None)


def module_keys(module: Any) -> dict[Any, str]:
    """The weight's name for each key of the updater's states."""
    if module._update_on_kvstore:
        return {name: name for name in module._slots}
    devices = len(module._context)
    return {i * devices + k: name for name, i in module._slots.items() for k in range(devices)}


def name_states(module: Any) -> None:
    module._slots = {name: i for i, name in enumerate(module._exec_group.param_names)}
    if updater := module_updater(module):
        updater.names = module_keys(module)


def slots(module: Any) -> list[int]:
    """Modules that share an optimizer number their weights alike, by name."""
    return [module._slots.setdefault(n, len(module._slots)) for n in module._exec_group.param_names]


def honour_multipliers(optimizer: Any, graph: Any) -> None:
    """Those of a graph's variables, for an optimizer that was made without the graph."""
    for name, attributes in graph.attr_dict().items():
        for kind in ("lr_mult", "wd_mult"):
            if f"__{kind}__" in attributes:
                getattr(optimizer, kind).setdefault(name, float(attributes[f"__{kind}__"]))


def padding_of(batch: Any) -> int:
    """What `roll_over` calls padding are real samples, left from the pass before."""
    return 0 if getattr(batch, "has_rolled_over", False) else getattr(batch, "pad", 0) or 0


def without_padding(
    group: Any, labels: Sequence[Any], outputs: Sequence[Any], rows: int, kept: int
) -> tuple[list[Any], list[Any]]:
    """An output may have several entries for each row, flattened in the order of the labels."""
    is_time_major = any(axis > 0 for axis in group.label_layouts or ())

    def first_rows(array: Any, axis: int) -> Any:
        if not 0 <= axis < array.ndim or array.shape[axis] % rows:
            return array
        if is_time_major and axis == 0 and len(array) > rows:
            entry = array.shape[1:]
            return array.reshape(-1, rows, *entry)[:, :kept].reshape(-1, *entry)
        return array.slice_axis(axis=axis, begin=0, end=array.shape[axis] // rows * kept)

    return (
        list(map(first_rows, labels, group.label_layouts or ())),
        list(map(first_rows, outputs, group.output_layouts)),
    )
