"""Small models, and a look at the processes that serve them."""

import contextlib
from pathlib import Path

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from programs import EXAMPLES, VENDORS, observed

CIRCUIT = EXAMPLES / "circuit" / "system.yaml"
SEEN = dict(finding.split("=") for vendor in VENDORS for finding in observed(vendor))


def network(states, parents=None, tables=None, seed=0):
    """A pgmpy network. A table has a row for each state, and is random unless given."""
    random = np.random.default_rng(seed)
    net = DiscreteBayesianNetwork()
    net.add_nodes_from(states)
    for child, own in states.items():
        above = (parents or {}).get(child, [])
        net.add_edges_from((parent, child) for parent in above)
        sizes = [len(states[parent]) for parent in above]
        table = random.dirichlet(np.ones(len(own)), int(np.prod(sizes))).T
        names = {name: states[name] for name in [child, *above]}
        table = (tables or {}).get(child, table)
        net.add_cpds(TabularCPD(child, len(own), table, above or None, sizes or None, names))
    return net


def processes(folder):
    """The command line of each process that was given a runtime folder within this one, by id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            # Only root may read a daemon's environment, but its config lies in that folder.
            words = (process / "cmdline").read_bytes()
            given = f"XDG_RUNTIME_DIR={folder}/".encode()
            if f"{folder}/".encode() in words or given in (process / "environ").read_bytes():
                found[int(process.name)] = words.decode()
    return found


def daemon(folder, name):
    [pid] = [pid for pid, words in processes(folder).items() if f"/{name}.yaml" in words]
    return pid
