"""Sensor interpretation, held against the command line."""

import numpy as np
import pandas as pd
import programs
import pytest
import sepset
from support import network

FIELD = programs.EXAMPLES / "sensor-field"
STATIONS = ["north", "east", "south", "west"]
RING = list(zip(STATIONS, [*STATIONS[1:], "north"], strict=True))


def start(**sensing):
    models = {name: FIELD / f"{name}.bif" for name in STATIONS}
    events = ["storm", "fire", "vehicle", "person"]
    return sepset.start(models, links=RING, sensing={"events": events, **sensing})


@pytest.mark.parametrize("forward", ["all", "own"])
def test_answers_are_the_command_lines(forward, tmp_path):
    cases = pd.read_csv(FIELD / "cases.csv", keep_default_na=False)
    cases["storm"] = ""
    with start(forward=forward) as system:
        cases.loc[0, "storm"] = system.variables["east/storm"][1]
        cases.to_csv(tmp_path / "cases.csv", index=False)
        words = ["--cases", tmp_path / "cases.csv", "--mpe", "--json"]
        wanted = programs.lines(programs.sepset("run", system._cluster.file, *words))
        results = system.run(cases, mpe=True)
        system.observe(cases.loc[0])
        live = system.query()
        system.retract("storm")
        assert not any("storm" in name for name in system.evidence)

    for row, one in enumerate(wanted):
        for (agent, variable, state), p in programs.probabilities(one).items():
            assert results[f"{agent}/{variable}"][state][row] == pytest.approx(p)
            assert row > 0 or live[f"{agent}/{variable}"][state] == pytest.approx(p)
        for agent, part in one["agents"].items():
            found = results.interpretations[agent]
            assert found.events.loc[row].to_dict() == part["interpretation"]
            assert found.probability[row] == pytest.approx(part["interpretation_probability"])
            assert found.missing == live.interpretations[agent].missing == part["missing"]
            assert row > 0 or live.interpretations[agent].events == part["interpretation"]
    logarithms = [one.get("log_evidence", np.nan) for one in wanted]
    np.testing.assert_allclose(results.log_evidence, logarithms)
    assert live.exact == (forward == "all")
    for shown in live, results:
        assert ("APPROXIMATE: north lacks the data of south" in repr(shown)) == (forward == "own")


def test_a_feed_stores_all_before_a_faulty_reading():
    with sepset.start(network({"level": [0, 1, 2], "door": [False, True]})) as system:
        agent = system["network"]
        assert agent.feed([]) == 0
        assert agent.feed({"level": i % 3, "door": [1, i]} for i in range(500)) == 1000
        assert agent.evidence == {"level": 1, "door": {False: 1, True: 499}}
        with pytest.raises(sepset.UnknownNameError, match='no state "7"'):
            agent.feed([{"door": None}, {"level": 2}, {"door": True, "level": 7}, {"level": 0}])
        assert agent.evidence == {"level": 2}
        assert agent.feed(pd.DataFrame({"level": [0, 1], "door": [False, True]})) == 4
        assert agent.evidence == {"level": 1, "door": True}
