"""`sepset-agent audit` says which states each number that was sent belongs to."""

import math

import pytest
import yaml
from programs import lines
from vendors import Consortium

# Neither the variables nor their states are in name order, which is the order on a link.
STATES = {"wind": ["up", "down"], "rain": ["some", "none", "much"], "flood": ["yes", "no"]}
WIND = [0.2, 0.8]
RAIN_GIVEN_WIND = [[0.5, 0.0, 0.5], [0.3, 0.6, 0.1]]
FLOOD_GIVEN_RAIN = [[0.1, 0.9], [0.0, 1.0], [0.7, 0.3]]
ALARM_GIVEN_FLOOD = [[0.9, 0.1], [0.25, 0.75]]


def model_text(states):
    """The chain wind, rain, flood, and a private alarm."""
    states = states | {"alarm": ["on", "off"]}
    text = "network chain {}\n"
    for name, own in states.items():
        text += f"variable {name} {{ type discrete [{len(own)}] {{ {', '.join(own)} }}; }}\n"
    text += f"probability ( wind ) {{ table {WIND[0]}, {WIND[1]}; }}\n"
    names = list(states)
    tables = [RAIN_GIVEN_WIND, FLOOD_GIVEN_RAIN, ALARM_GIVEN_FLOOD]
    for parent, child, table in zip(names, names[1:], tables, strict=False):
        rows = "".join(
            f"({state}) {', '.join(map(str, row))}; "
            for state, row in zip(states[parent], table, strict=True)
        )
        text += f"probability ( {child} | {parent} ) {{ {rows}}}\n"
    return text


def two_vendors(folder, link, **sections):
    for name in "east", "west":
        (folder / f"{name}.bif").write_text(model_text(STATES))
    agents = {name: {"model": f"{name}.bif"} for name in ("east", "west")}
    system = {"agents": agents, "links": [{"between": ["east", "west"]} | link]} | sections
    (folder / "system.yaml").write_text(yaml.safe_dump(system))
    return Consortium(folder / "system.yaml")


def joint_states(states):
    """Each joint state of the shared variables, its prior, and the likelihood of alarm=on."""
    for w, wind in enumerate(states["wind"]):
        for r, rain in enumerate(states["rain"]):
            for f, flood in enumerate(states["flood"]):
                prior = WIND[w] * RAIN_GIVEN_WIND[w][r] * FLOOD_GIVEN_RAIN[r][f]
                yield {"wind": wind, "rain": rain, "flood": flood}, prior, ALARM_GIVEN_FLOOD[f][0]


def number_at(table, states):
    """Zero if it was left out."""
    return sum(
        float(number["value"]) * 2 ** number["exponent"]
        for number in table["numbers"]
        if number["states"].items() <= states.items()
    )


def latest_tables(entries, field):
    labelled = [entry["tables"] for entry in entries if "tables" in entry]
    return [tables for tables in labelled if tables[0]["field"].endswith(field)][-1]


def assert_is_posterior(tables, states):
    assert all(table["complete"] for table in tables)
    sent, due = [], []
    for joint_state, prior, likelihood in joint_states(states):
        sent.append(math.prod(number_at(table, joint_state) for table in tables))
        due.append(prior * likelihood)
    assert [p / sum(sent) for p in sent] == pytest.approx([p / sum(due) for p in due])


def test_beliefs_keep_their_labels_through_a_new_model_and_a_stop(tmp_path):
    renamed = STATES | {"rain": ["light", "zero", "heavy"]}
    with two_vendors(tmp_path, {"shared": list(STATES)}) as consortium:
        east = consortium["east"]
        counts = []
        for states in STATES, renamed:
            for vendor in consortium:
                vendor.model.write_text(model_text(states))
            consortium.start().coordinate("compile")
            east.run("observe", "alarm=on")
            consortium.coordinate("communicate")
            consortium.end()
            counts.append(len(lines(east.run("audit", "--json"))))

        entries = lines(east.run("audit", "--json"))
        for count, states in zip(counts, (STATES, renamed), strict=True):
            tables = latest_tables(entries[:count], "belief.values")
            assert [table["given"] for table in tables] == [[], ["rain"]]
            assert_is_posterior(tables, states)
        text = east.run("audit", "--to", "west").stdout
        assert {"rain=much", "rain=heavy", "given"} <= set(text.split())
        assert "alarm" not in text


def test_a_fields_prior_and_vectors_are_labelled(tmp_path):
    with two_vendors(tmp_path, {}, sensing={"events": list(STATES)}) as field:
        east = field.start(events=list(STATES))["east"]
        field.coordinate("compile")
        east.run("observe", "alarm=on")
        field.coordinate("communicate")
        entries = lines(east.run("audit", "--json"))
    [priors] = latest_tables(entries, "log_prior")
    [vector] = latest_tables(entries, "log_likelihoods")
    ratios = []
    for joint_state, prior, likelihood in joint_states(STATES):
        assert math.exp(number_at(priors, joint_state)) == pytest.approx(prior)
        if prior > 0:
            ratios.append(math.exp(number_at(vector, joint_state)) / likelihood)
    assert ratios == pytest.approx(ratios[:1] * len(ratios))
