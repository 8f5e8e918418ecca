"""Input beyond each limit of docs/limits.md is refused, with its cause, in 1 GB of memory."""

import gzip
import itertools
import resource
from contextlib import ExitStack
from pathlib import Path

import grpc
import pytest
import yaml
from programs import PATIENCE, agent, flags, line, sepset, wait_until
from sepset.v1 import owner_pb2
from vendors import path_of, refusal

MIB = 1 << 20
GB = 10**9
OWNER = owner_pb2.DESCRIPTOR.services_by_name["OwnerService"].methods_by_name


def cap(size):
    return lambda: resource.setrlimit(resource.RLIMIT_DATA, (size, size))


def refused(*words, program=sepset, memory=GB, **options):
    """The message of a command that must fail under a cap on its memory."""
    return program(*words, status=1, preexec_fn=cap(memory), **options).stderr


def save(folder, name, contents):
    path = folder / name
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def bomb(byte, mebibytes):
    return gzip.compress(byte * MIB) * mebibytes


def network(parents, states=2):
    """NET for a dictionary from each variable to its parents, with uniform tables."""
    names = " ".join(f"s{i}" for i in range(states))
    return "".join(
        f"node {name} {{ states = ({names}); }} potential ({name} | {' '.join(of)}) {{ }}\n"
        for name, of in parents.items()
    )


def roots(count):
    return {f"v{i}": [] for i in range(count)}


def family(count, children=1):
    return roots(count) | {f"c{i}": list(roots(count)) for i in range(children)}


def clique(count, states=2):
    """Small tables, whose moral graph is complete."""
    pairs = itertools.combinations(roots(count), 2)
    return network(roots(count) | {a + b: [a, b] for a, b in pairs}, states)


def aliases():
    shared = ", ".join(roots(10_000))
    return f"links:\n- shared: &all [{shared}]\n" + "- shared: *all\n" * 10_000


FILES = {
    "huge.bif.gz": (lambda: bomb(b" ", 4096), "over the limit of 256 MiB"),
    "disguised.bif": (lambda: bomb(b" ", 4096), "over the limit of 256 MiB"),
    "variables.graph": (lambda: "\n".join(map(str, range(10**6 + 1))), "of 1000000 variables"),
    "variables.uai": (lambda: "BAYES 2000000000", "variables from 1 to 1000000"),
    "states.net": (lambda: network(roots(1), 65_536), "from 1 to 65535"),
    "states.uai": (lambda: "BAYES 1 65536", "states from 1 to 65535"),
    "parents.net": (lambda: network(family(1001), 1), "limit of 1000 parents"),
    "name.graph": (lambda: "x" * 4097, "limit of 4096 bytes"),
    "table.net": (lambda: network(family(100)), "limit of 67108864 entries"),
    "tables.net": (lambda: network(family(20, children=32)), "limit of 67108864 entries"),
    "nesting.net": (lambda: "potential (a) { data = " + "(" * MIB, "at most 2000 open brackets"),
    "clique.net": (lambda: clique(30), "and the limit is 1000 MB"),
    "wide.net": (lambda: clique(70), "and the limit is 1000 MB"),
    "huge.yaml": (lambda: bomb(b" ", 4096), "over the limit of 16 MiB"),
    "aliases.yaml": (aliases, "aliases spelt out, the file is over the limit of 16 MiB"),
    "nesting.yaml": (lambda: "[" * (15 * MIB), "nested too deeply"),
    "name.yaml": (lambda: f"agents: {{{'x' * 65}: {{model: a.bif}}}}", "up to 64 ASCII"),
    "socket.yaml": (lambda: f"agents: {{a: {{address: 'unix:/{'x' * 107}'}}}}", "limit is 107"),
    # Within the limits, yet they would take much memory or time to believe.
    "promise.uai": (lambda: "BAYES 1000000 " + "65535 " * 1000, "too short"),
    "brackets.bif": (lambda: "variable a { type discrete [2] {" + "(" * MIB, "expected a state"),
    "deep.xml": (lambda: "<BIF>" + "<a>" * MIB + "</a>" * MIB + "</BIF>", "no variables"),
    "blank.bif.gz": (lambda: bomb(b" ", 256), "no variables"),
    "states.bif.gz": (
        lambda: gzip.compress(b"variable a { type discrete [2] {") + bomb(b"a,", 100),
        "over the limit of 65535 states",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_models_and_system_files(tmp_path, name):
    contents, cause = FILES[name]
    assert cause in refused("run", save(tmp_path, name, contents()))


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("tables.net", lambda: network(family(24))),
        ("elements.xml.gz", lambda: bomb(b"<a/>", 8)),
        ("items.yaml", lambda: "- a\n" * MIB),
    ],
)
def test_a_file_within_the_limits_but_not_the_memory_is_named(tmp_path, name, contents):
    message = refused("run", save(tmp_path, name, contents()), memory=60 * MIB)
    assert f"{name}: there is not enough memory" in message


def test_a_model_at_the_limits_is_answered(tmp_path):
    name = "x" * 4096
    text = network(family(1000), 1) + network({name: []}, 65_535)
    done = sepset("run", save(tmp_path, "a.net", text), "--json", preexec_fn=cap(GB))
    assert line(done)["agents"]["a"]["marginals"][name]["s65534"] == pytest.approx(1 / 65_535)


CASES = {
    "line.csv.gz": (lambda: bomb(b"x", 4096), ":1: the line is over the limit of 16 MiB"),
    "line.evid.gz": (lambda: bomb(b"1", 4096), ":1: the line is over the limit of 16 MiB"),
    "columns.csv": (lambda: "v0" + "," * (15 * MIB), "limit of 1048576 columns"),
    "titles.csv": (lambda: "title\n" * 21 + "v0\ns0\n", ':1: unknown variable "title"'),
    "quote.csv.gz": (lambda: gzip.compress(b'v0\n"') + bomb(b"x\n", 2048), "never closed"),
    "promise.evid": (lambda: "2000000000\n2000000000 0 0", "found the end of the file"),
}


@pytest.mark.parametrize("name", CASES)
def test_cases(tmp_path, name):
    contents, cause = CASES[name]
    model = save(tmp_path, "a.net", network(roots(1)))
    assert cause in refused("run", model, "--cases", save(tmp_path, name, contents()))


def pair(folder, model, shared, **more):
    """A system of two agents with one model."""
    save(folder, "a.net", model)
    agents = {name: {"model": "a.net"} for name in "ab"}
    system = {"agents": agents, "links": [{"between": ["a", "b"]} | shared]} | more
    return save(folder, "system.yaml", yaml.safe_dump(system))


def test_entries_of_a_belief(tmp_path):
    system = pair(tmp_path, clique(25), {"shared": list(roots(25))})
    assert "the limit is 16777216 entries" in refused("run", system, "--in-process")


def test_joint_states_of_events(tmp_path):
    system = pair(tmp_path, network(roots(25)), {}, sensing={"events": list(roots(25))})
    assert "the limit is 16777216" in refused("run", system, "--in-process")


def test_joint_states_of_targets(tmp_path):
    model = save(tmp_path, "a.net", network(roots(18)))
    assert "the limit is 65536" in refused("run", model, *flags("--next-test", roots(17)))


def test_threads(tmp_path):
    config = save(
        tmp_path,
        "a.yaml",
        "{name: a, model: a.bif, listen: 'unix:/a', threads: 4097, owner: {socket: /b}}",
    )
    assert "from 0 to 4096" in refused("check", "--config", config, program=agent)


@pytest.fixture
def keypad(consortium):
    """A compiled daemon under the cap, which must go on answering."""
    consortium.start(consent={"batches": True}).coordinate("compile")
    vendor = consortium["keypad"]
    resource.prlimit(vendor.process.pid, resource.RLIMIT_DATA, (GB, resource.RLIM_INFINITY))
    yield vendor
    assert vendor.marginals()


@pytest.mark.parametrize(
    ("start", "size", "cause"),
    [
        ("", 16 * MIB + 1, "over the limit of 16 MiB"),
        ("a0", 15 * MIB, "unknown variable"),
        ("a0=:,", 15 * MIB, "has no state"),
    ],
)
def test_line_of_a_feed(keypad, start, size, cause):
    text = start + "/=," * (size // 3 + 1)
    assert cause in refused("observe", "-", program=agent, cwd=keypad.folder, input=text)


def test_cases_in_a_batch(keypad):
    with keypad.dial_socket() as channel:
        _, message = refusal(channel, owner_pb2.LoadCasesRequest(batch=1, ends=[0] * 2 * MIB))
    assert "a batch may have at most" in message


def test_size_of_a_message(keypad):
    with keypad.dial_socket() as channel, pytest.raises(grpc.RpcError, match="limit of 512 MiB"):
        channel.unary_unary(path_of(OWNER["Query"]))(bytes(512 * MIB + 1), timeout=PATIENCE)


def test_calls_at_once(keypad):
    # The cap counts each thread's whole stack, of which little is touched.
    resource.prlimit(
        keypad.process.pid, resource.RLIMIT_DATA, resource.getrlimit(resource.RLIMIT_DATA)
    )
    with keypad.dial_socket() as channel, ExitStack() as streams:
        watch = channel.unary_stream(path_of(OWNER["Watch"]))
        for _ in range(256):
            stream = watch(b"", timeout=PATIENCE)
            streams.callback(stream.cancel)
            next(stream)
        assert "limit of 256 calls" in refusal(channel, owner_pb2.QueryRequest())[1]
    status = Path(f"/proc/{keypad.process.pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) * 1024 < GB
    wait_until(lambda: keypad.run("query", status=None).returncode == 0)
