"""What leaves a real daemon for a neighbour or the coordinator."""

import copy
import itertools
import resource

import pytest
import yaml
from google.protobuf.message_factory import GetMessageClass
from programs import PATIENCE, lines, wait_until
from sepset.v1 import control_pb2, owner_pb2, peer_pb2
from sepset.v1.control_pb2 import ConfigureRequest
from vendors import Consortium, call, refusal
from wiretap import Wiretap

MARKER = "SECRET"

# Each variable's parents. Names in capitals are private. Agents west and east meet only the hub.
FAMILIES = {
    "west": {"A": "", "flow": "A", "heat": "A", "B": "flow heat", "load": ""},
    "hub": {
        "flow": "",
        "heat": "",
        "load": "",
        "C": "flow",
        "volts": "C",
        "D": "heat",
        "watts": "D",
    },
    "east": {"volts": "", "watts": "", "E": "volts", "F": "watts E"},
}
LINKS = [
    {"between": ["west", "hub"], "shared": ["flow", "heat", "load"]},
    {"between": ["hub", "east"], "shared": ["volts", "watts"]},
]
PLACEHOLDERS = {"hub": ["flow", "heat", "load"], "east": ["volts", "watts"]}


def marked(name):
    return f"{MARKER}_{name}" if name.isupper() else name


def model_text(agent, parents=None, rows=None, states=None):
    """The agent's model, with other parents, rows or states for some variables."""
    families = {k: v.split() for k, v in (FAMILIES[agent] | (parents or {})).items()}
    rows = dict.fromkeys(PLACEHOLDERS.get(agent, []), "0.5, 0.5") | (rows or {})
    states = {
        name: [f"{MARKER}_off", f"{MARKER}_on"] if name.isupper() else ["off", "on"]
        for name in families
    } | (states or {})
    text = f"network {MARKER} {{ }}\n"
    for name in families:
        text += (
            f"variable {marked(name)} {{ type discrete [2] {{ {', '.join(states[name])} }}; }}\n"
        )
    for name, given in families.items():
        condition = " | " + ", ".join(map(marked, given)) if given else ""
        text += f"probability ({marked(name)}{condition}) {{\n"
        for i, key in enumerate(itertools.product(*(states[parent] for parent in given))):
            label = f"({', '.join(key)})" if key else "table"
            text += f"  {label} {rows.get(name, f'0.{2 + i}, 0.{8 - i}')};\n"
        text += "}\n"
    return text


def write_system(folder, models, links, **sections):
    """`models` holds each agent's file name and text."""
    for file, text in models.values():
        (folder / file).write_text(text)
    agents = {name: {"model": file} for name, (file, _) in models.items()}
    (folder / "system.yaml").write_text(
        yaml.safe_dump({"agents": agents, "links": links} | sections)
    )
    return folder / "system.yaml"


@pytest.fixture
def plant(tmp_path):
    models = {name: (f"{MARKER}{name}.bif", model_text(name)) for name in FAMILIES}
    with Consortium(write_system(tmp_path, models, LINKS), prefix=MARKER) as consortium:
        yield consortium


def dial(plant, name):
    """The coordinator's channel, by the address in its system file."""
    return plant.coordinator.dial(plant[name], plant.system["agents"][name]["address"])


def use_everything(plant):
    plant.coordinate("compile", "--method", "published")
    plant.coordinate("compile")
    for name, variable in ("west", "B"), ("hub", "C"), ("east", "F"):
        plant[name].run("observe", f"{marked(variable)}={MARKER}_on")
    plant["hub"].run("observe", "--likelihood", f"{marked('D')}=0.2,0.7")
    plant.coordinate("communicate", "--mpe")
    plant.coordinate("status")
    for vendor in plant:
        vendor.ask(owner_pb2.LoadCasesRequest(batch=7, ends=[0, 1], variables=[0], states=[1]))
    with dial(plant, "hub") as channel:
        assert not call(channel, control_pb2.CommunicateRequest(batch=7, explain=True)).unreachable
        refusal(channel, control_pb2.CommunicateRequest(batch=8))


def provoke_misfits(plant):
    """Models that do not fit together."""
    cycle = {
        "west": {"parents": {"flow": "", "A": "flow"}, "rows": {"flow": "0.5, 0.5"}},
        "hub": {"parents": {"C": "heat", "flow": "C"}, "rows": {"flow": "0.1, 0.9"}},
    }
    split = {"west": {"parents": {"load": "flow"}}, "hub": {"parents": {"load": "heat"}}}
    for changes, complaint in [
        ({"west": {"states": {"flow": ["no", "yes"]}}}, "flow has the states"),
        ({"east": {"parents": {"E": "", "volts": "E"}}}, "no d-sepset"),
        ({"hub": {"rows": {"load": "0.9, 0.1"}}}, "different tables"),
        ({"hub": {"parents": {"load": "flow"}}}, "but a uniform table"),
        (split, "none has them all"),
        (cycle, "directed cycle"),
        ({}, ""),
    ]:
        for vendor in plant:
            text = model_text(vendor.name, **changes.get(vendor.name, {}))
            if text != vendor.model.read_text():
                vendor.model.write_text(text)
                vendor.restart()
        assert complaint in plant.coordinate("compile", status=1 if changes else 0).stderr


def provoke_disagreements(plant):
    """A coordinator that tells the two ends of a link different things."""
    for complaint, owners, shared in [
        ("disagree on which variables", {}, ["volts"]),
        ("different `owners:`", {"volts": "hub"}, ["volts", "watts"]),
    ]:
        number = plant["hub"].ask(owner_pb2.GetHealthRequest()).status.latest_compilation + 1
        with dial(plant, "hub") as hub, dial(plant, "east") as east:
            links = [{"neighbour": "hub", "shared": ["volts", "watts"]}]
            call(
                east, ConfigureRequest(compilation=number, agent="east", links=links, owners=owners)
            )
            links = [{"neighbour": "east", "shared": shared}]
            call(hub, ConfigureRequest(compilation=number, agent="hub", links=links))
            refusal(hub, control_pb2.VerifyRequest(compilation=number))
            assert complaint in call(east, control_pb2.GetStatusRequest()).failure


def provoke_local_failures(plant):
    """Failures whose causes name private things, even to the owner."""
    east = plant["east"]
    original = copy.deepcopy(east.config)
    graph = east.folder / f"{MARKER}.graph"
    graph.write_text(f"volts {MARKER}_E\n{MARKER}_E watts\n")
    for config, complaint in [
        ({"model": graph.name}, "bare graph"),
        ({"memory_limit": 1}, "only its owner may see"),
        ({"consent": {}}, "needs the consent"),
    ]:
        east.config = original | config
        east.restart()
        assert complaint in plant.coordinate("compile", "--method", "published", status=1).stderr
        plant.coordinate("communicate", status=None)

    resource.prlimit(east.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    assert "only its owner may see" in plant.coordinate("compile", status=1).stderr
    assert MARKER in east.status()["compilation_failure"]
    east.model.write_text(model_text("east", rows={"E": "1, 0"}))
    east.restart()
    plant.coordinate("compile")
    east.run("observe", f"{marked('E')}={MARKER}_on")
    plant.coordinate("communicate", "--mpe", status=None)
    assert "impossible" in plant["west"].run("query", status=1).stderr


def provoke_refusals(plant):
    """Every method, with an empty request and with bytes that are no request."""
    hub = plant["hub"]
    routes = [
        (plant.coordinator, plant.system["agents"]["hub"]["address"]),
        (plant["west"], plant["west"].config["neighbours"]["hub"]["address"]),
    ]
    for (party, address), module in itertools.product(routes, [control_pb2, owner_pb2, peer_pb2]):
        [service] = module.DESCRIPTOR.services_by_name.values()
        with party.dial(hub, address) as channel:
            for method in service.methods:
                request = GetMessageClass(method.input_type)()
                if hasattr(request, "compilation"):
                    request.compilation = hub.compilation()
                for payload in request.SerializeToString(), b"\xff":
                    send = channel.unary_unary(f"/{service.full_name}/{method.name}")
                    send.future(payload, timeout=PATIENCE).exception()


def assert_unmarked(tap):
    for sender, receiver in list(tap.streams):
        assert MARKER.lower().encode() not in tap.sent(sender, receiver).lower(), (sender, receiver)


def test_no_private_name_is_in_any_byte_that_leaves_a_daemon(plant):
    tap = Wiretap(plant)
    plant.start(consent={"published_method": True, "batches": True})
    use_everything(plant)
    provoke_refusals(plant)
    provoke_disagreements(plant)
    provoke_misfits(plant)
    provoke_local_failures(plant)
    plant["east"].end()
    for command in "communicate", "compile", "status":
        assert "east" in plant.coordinate(command, "--timeout", "0.3s", status=1).stderr

    assert_unmarked(tap)
    # A variable that is shared on one link is private on the other.
    for neighbour, own, other in ("west", b"heat", b"volts"), ("east", b"volts", b"heat"):
        assert own in tap.sent("hub", neighbour)
        assert other not in tap.sent("hub", neighbour)
    # The record holds errors, as legible text.
    assert b"compilation failed at or beyond" in tap.sent("west", "hub")
    assert b"only its owner may see" in tap.sent("east", "coordinator")
    assert b"is malformed" in tap.sent("hub", "west")


def test_nor_in_sensor_interpretation(tmp_path):
    def station(**rows):
        return model_text("west", {"flow": "", "heat": "", "A": "flow"}, rows)

    models = {name: (f"{MARKER}{name}.bif", station()) for name in ("east", "west")}
    links = [{"between": ["east", "west"]}]
    system = write_system(tmp_path, models, links, sensing={"events": ["flow", "heat"]})
    with Consortium(system, prefix=MARKER) as field:
        tap = Wiretap(field)
        east, west = field.start()
        assert "among the `events`" in field.coordinate("compile", status=1).stderr
        field.end()
        field.start(events=["flow", "heat"]).coordinate("compile")
        before = west.marginals()
        east.run("observe", f"{marked('A')}={MARKER}_on")
        wait_until(lambda: west.marginals() != before)

        east.model.write_text(station(flow="0.9, 0.1"))
        east.restart()
        assert "prior" in field.coordinate("compile", status=1).stderr
        east.config["memory_limit"] = 1
        east.restart()
        assert "only its owner may see" in field.coordinate("compile", status=1).stderr
        field.coordinate("status")

        assert b"heat" in tap.sent("east", "west")
        assert_unmarked(tap)


def test_a_coordinator_that_names_a_private_variable_learns_nothing(plant):
    plant.start().coordinate("compile")
    before = plant.coordinate("status", "--json").stdout

    def answer(name, **fields):
        link = {"neighbour": "west", "shared": ["flow", name]}
        request = ConfigureRequest(compilation=2**60, agent="hub", links=[link], **fields)
        with plant.coordinator.dial(plant["hub"]) as channel:
            code, message = refusal(channel, request)
        return code, message.replace(name, "NAME")

    names = [marked("C"), marked("Z"), marked("C").lower(), "volts", "floww"]
    assert len({answer(name) for name in names}) == 1
    assert len({answer(name, owners={name: "west"}) for name in names}) == 1
    assert answer("volts")[1] == "hub does not share NAME with west"
    assert plant.coordinate("status", "--json").stdout == before


def test_owners_cannot_touch_a_private_table(plant):
    plant.start()
    with plant.coordinator.dial(plant["west"]) as channel:
        # The variable A exists and Z does not, and the coordinator must not learn which.
        refusals = set()
        for name in marked("A"), marked("Z"):
            request = ConfigureRequest(compilation=1, agent="west", owners={name: "hub"})
            refusals.add(str(refusal(channel, request)).replace(name, "NAME"))
        [only] = refusals
        assert "NAME, which west's config shares with nobody" in only


def test_a_neighbour_cannot_claim_a_table_whose_parents_are_private(plant):
    plant.start()
    link = {"neighbour": "hub", "shared": ["flow", "heat"]}
    with plant.coordinator.dial(plant["west"]) as control, plant["hub"].dial(plant["west"]) as peer:
        call(control, ConfigureRequest(compilation=1, agent="west", links=[link]))
        call(peer, peer_pb2.ShareParentsRequest(compilation=1))
        claims = [{"variable": "flow", "real": "hub"}]
        call(peer, peer_pb2.ShareClaimsRequest(compilation=1, side={"claims": claims}))
        refusal(peer, peer_pb2.ShareTiedTablesRequest(compilation=1))
        assert (
            "hub claims the table of flow" in call(control, control_pb2.GetStatusRequest()).failure
        )


def test_what_reveals_more_needs_consent_which_can_be_withdrawn(plant):
    west = plant.start()["west"]
    cases = owner_pb2.LoadCasesRequest(batch=1, ends=[0])
    assert (
        "published_method" in plant.coordinate("compile", "--method", "published", status=1).stderr
    )
    plant.coordinate("compile")
    with west.dial_socket() as channel:
        assert "`batches`" in refusal(channel, cases)[1]
    plant.system["owners"] = {"flow": "hub"}
    assert "`owner_overrides` in west's config" in plant.coordinate("compile", status=1).stderr

    west.config["consent"] = {"owner_overrides": True, "batches": True}
    west.restart()
    plant.coordinate("compile")
    west.ask(cases)
    assert west.marginals()["west", "flow", "on"] == pytest.approx(0.5)

    west.config["consent"] = {}
    west.restart()
    assert west.status()["phase"] == "uncompiled"
    assert "owner_overrides" in west.status()["compilation_failure"]


def test_private_graphs_with_the_same_connectivity_send_the_same_messages(tmp_path):
    """In each, a private component joins a, b and c, another c and d, and a third d and e."""
    private_graphs = [
        "p a\np b\np c\nq c\nq d\nr d\nr e",
        "e z1\nz1 z2\nz2 z3\nz3 z4\nz4 z1\nz3 d\nd y1\ny1 y2\ny2 c\n"
        "c x1\nx1 x2\nx2 x3\nx3 b\nx2 x4\nx4 a\nx4 x1\nx3 x5\nw1 w2\nw3 a",
    ]
    models = {
        "left": ("left.graph", "e l\nl a\nb\nc\nd\n"),
        "right": ("right.graph", "a r\nr c\nd\n"),
    }
    links = [
        {"between": ["left", "middle"], "shared": list("abcde")},
        {"between": ["middle", "right"], "shared": list("acd")},
    ]
    transcripts = []
    for graph in private_graphs:
        system = write_system(tmp_path, models | {"middle": ("middle.graph", graph)}, links)
        with Consortium(system) as consortium:
            consortium.start()
            for root in consortium.vendors:
                consortium.coordinate("compile", "--root", root)
            transcript = [
                (vendor.name, neighbour, entry["type"], entry["message"] | {"compilation": None})
                for vendor in consortium
                for neighbour in vendor.config["neighbours"]
                for entry in lines(vendor.run("audit", "--json", "--to", neighbour))
            ]
            transcripts.append((transcript, consortium["middle"].status()["table_entries"]))
    [(first, first_size), (second, second_size)] = transcripts
    assert first == second
    assert first_size != second_size
    fill_ins = [message.get("fill_ins", {}) for sender, *_, message in first if sender == "middle"]
    assert any({"a": "a", "b": "b"} in edges.get("edges", []) for edges in fill_ins)
