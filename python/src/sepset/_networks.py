"""Reads pgmpy's and pyAgrum's networks, without importing either library.

Their own writers round the numbers, and change or refuse some names.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._names import Labels, texts

# As the library takes it: a variable's name, states, parents and table.
Family = tuple[str, list[str], list[str], NDArray[np.float64]]


@dataclass
class _Family:
    child: Hashable
    states: list[Hashable]
    parents: list[Hashable]
    table: NDArray[np.float64]  # With an axis for the child, and then one for each parent.


def read_network(network: object) -> tuple[list[Family], Labels]:
    """The network with its names and states as text, and its own objects for those texts."""
    kinds = {(kind.__module__.split(".")[0].lower(), kind.__name__) for kind in type(network).mro()}
    if ("pyagrum", "BayesNet") in kinds:
        families = list(_from_pyagrum(network))
    elif kinds & {("pgmpy", "DiscreteBayesianNetwork"), ("pgmpy", "BayesianNetwork")}:
        families = list(_from_pgmpy(network))
    else:
        raise InputError(
            f"a {type(network).__name__} cannot be a model: give a file's path, a pgmpy "
            "DiscreteBayesianNetwork or a pyAgrum BayesNet"
        )
    spelt = [
        (str(f.child), texts(f.states), texts(f.parents), np.moveaxis(f.table, 0, -1).flatten())
        for f in families
    ]
    labels = {str(f.child): (f.child, {str(state): state for state in f.states}) for f in families}
    return spelt, labels


def _from_pyagrum(network: Any) -> Iterator[_Family]:
    for node in sorted(network.nodes()):
        cpt = network.cpt(node)
        child, *parents = cpt.variablesSequence()
        # The array of a noisy or aggregate node is not its table, but that of a plain copy is.
        tensor = type(cpt)()
        for variable in child, *parents:
            tensor.add(variable)
        tensor.fillWith(cpt)
        table = tensor.toarray().transpose()  # Its first variable is the last axis.
        yield _Family(child.name(), list(child.labels()), [p.name() for p in parents], table)


def _from_pgmpy(network: Any) -> Iterator[_Family]:
    cpds = {cpd.variable: cpd for cpd in network.get_cpds()}
    for node in network.nodes():
        if not hasattr(cpds.get(node), "state_names"):
            raise InputError(f"{node!r} has no TabularCPD")
    for node in network.nodes():
        cpd = cpds[node]
        parents = list(cpd.variables[1:])
        if set(parents) != set(network.get_parents(node)):
            raise InputError(
                f"the CPD of {node!r} is conditioned on {parents}, but its parents in the graph "
                f"are {network.get_parents(node)}"
            )
        table = np.asarray(cpd.values, dtype=np.float64)
        # Each CPD has its own list of a parent's states.
        for axis, parent in enumerate(parents, 1):
            here, there = list(cpd.state_names[parent]), list(cpds[parent].state_names[parent])
            if len(here) != len(there) or set(here) != set(there):
                raise InputError(
                    f"the CPD of {node!r} gives {parent!r} the states {here}, but its own CPD "
                    f"gives it {there}"
                )
            if here != there:
                table = table.take([here.index(state) for state in there], axis)
        yield _Family(node, list(cpd.state_names[node]), parents, table)
