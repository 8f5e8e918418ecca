"""Sets a system up as separate vendors would: a folder, a key and a daemon each, on mutual TLS."""

import copy
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import grpc
import pytest
import yaml
from google.protobuf.message_factory import GetMessageClass
from programs import BIN, PATIENCE, agent, flags, line, probabilities, sepset, wait_until
from sepset.v1 import owner_pb2

CHANNEL_OPTIONS = [
    ("grpc.ssl_target_name_override", "sepset"),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
]


def path_of(method):
    return f"/{method.containing_service.full_name}/{method.name}"


def call(channel, request, timeout=PATIENCE):
    """Calls the unary method that takes this type of request."""
    [method] = [
        method
        for service in request.DESCRIPTOR.file.services_by_name.values()
        for method in service.methods
        if method.input_type is request.DESCRIPTOR
    ]
    response = channel.unary_unary(path_of(method))(request.SerializeToString(), timeout=timeout)
    return GetMessageClass(method.output_type).FromString(response)


def refusal(channel, request):
    """The code and the message of a call that must fail."""
    with pytest.raises(grpc.RpcError) as failure:
        call(channel, request)
    return failure.value.code(), failure.value.details()


class Party:
    """Whoever holds NAME.key and NAME.crt in a folder."""

    def __init__(self, folder, name):
        self.name = name
        self.folder = folder
        self.key = folder / f"{name}.key"
        self.certificate = folder / f"{name}.crt"

    def dial(self, vendor, address=None):
        credentials = grpc.ssl_channel_credentials(
            vendor.certificate.read_bytes(), self.key.read_bytes(), self.certificate.read_bytes()
        )
        return grpc.secure_channel(address or vendor.address, credentials, CHANNEL_OPTIONS)


class Vendor(Party):
    """Changes to `config` take effect at the next start."""

    def __init__(self, folder, name, model, address):
        super().__init__(folder, name)
        folder.mkdir()
        self.model = Path(shutil.copy(model, folder))
        self.address = address
        self.run("init", "--name", name, "--model", self.model.name, "--listen", address)
        self.config = yaml.safe_load((folder / "agent.yaml").read_text()) | {"neighbours": {}}
        self.state = folder / self.config["state"]
        self.socket = self.state / f"{name}.sock"
        self.log = folder / "log"
        self.process = None

    def run(self, *words, **options):
        return agent(*words, cwd=self.folder, **options)

    def save(self):
        (self.folder / "agent.yaml").write_text(yaml.safe_dump(self.config))

    def launch(self, **options):
        self.save()
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [BIN / "sepset-agent", "serve", "--ready-fd", "1"],
                cwd=self.folder,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                **options,
            )

    def await_ready(self):
        with self.process.stdout as output:
            assert output.readline() == "ready\n", self.log.read_text()

    def start(self, **options):
        self.launch(**options)
        self.await_ready()

    def end(self, number=signal.SIGKILL):
        """Returns the exit status."""
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def restart(self):
        self.end()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def dial_socket(self):
        return grpc.insecure_channel(f"unix:{self.socket}", CHANNEL_OPTIONS[1:])

    def ask(self, request, timeout=PATIENCE):
        """A call by the owner."""
        with self.dial_socket() as channel:
            return call(channel, request, timeout)

    def query(self, *words):
        return line(self.run("query", "--json", *words))

    def status(self):
        return line(self.run("status", "--json"))

    def marginals(self):
        return {
            (self.name, marginal.variable, state): probability
            for marginal in self.ask(owner_pb2.QueryRequest()).marginals
            for state, probability in zip(marginal.states, marginal.probabilities, strict=True)
        }

    def compilation(self):
        return self.ask(owner_pb2.GetHealthRequest()).status.compilation

    def stale(self):
        health = self.ask(owner_pb2.GetHealthRequest())
        return sorted(part.agent for part in health.status.stale)


class Consortium(ExitStack):
    """The vendors of a system of models, and their integrator. Nothing runs until `start`."""

    def __init__(self, models, prefix="v"):
        super().__init__()
        self.models = models
        # Short, since the owners' sockets lie within.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory("", prefix, "/tmp")))
        self.system = yaml.safe_load(models.read_text())
        self.coordinator = self.new_party("integrator")
        self.vendors = {}
        for name, entry in copy.deepcopy(self.system["agents"]).items():
            model = models.parent / entry["model"]
            vendor = Vendor(self.folder / name, name, model, self.reserve_address())
            self.vendors[name] = vendor
            shutil.copy(self.coordinator.certificate, vendor.folder)
            self.system["agents"][name] = self.introduce(vendor, self.coordinator)
        events = self.system.get("sensing", {}).get("events", [])
        for link in self.system["links"]:
            a, b = (self[name] for name in link["between"])
            for one, other in (a, b), (b, a):
                entry = self.introduce(other, one) | {"shared": list(link.get("shared", events))}
                one.config["neighbours"][other.name] = entry
        self.callback(self.end)

    def __getitem__(self, name):
        return self.vendors[name]

    def __iter__(self):
        return iter(self.vendors.values())

    def new_party(self, folder):
        sepset("init", "--folder", self.folder / folder)
        return Party(self.folder / folder, "coordinator")

    def reserve_address(self):
        """Keeps a port from other programs, even while the daemon that listens on it is down."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{holder.getsockname()[1]}"

    @staticmethod
    def introduce(vendor, to):
        shutil.copy(vendor.certificate, to.folder)
        return {"address": vendor.address, "certificate": vendor.certificate.name}

    def start(self, **config):
        """Starts each daemon, with these further keys in its config."""
        for vendor in self:
            vendor.config |= config
            vendor.launch()
        for vendor in self:
            vendor.await_ready()
        return self

    def end(self):
        for vendor in self:
            if vendor.process:
                vendor.end()

    def coordinate(self, command, *words, **options):
        with tempfile.NamedTemporaryFile("w", dir=self.coordinator.folder, suffix=".yaml") as file:
            yaml.safe_dump(self.system, file)
            return sepset(command, file.name, *words, **options)

    def marginals(self, *names):
        vendors = [self[name] for name in names] or self
        return {key: value for vendor in vendors for key, value in vendor.marginals().items()}

    def exact(self, findings=(), likelihoods=(), names=None):
        """What `marginals` must equal, given this evidence."""
        evidence = flags("--observe", findings) + flags("--likelihood", likelihoods)
        answer = line(sepset("run", self.models, "--in-process", "--json", *evidence))
        expected = {k: p for k, p in probabilities(answer).items() if not names or k[0] in names}
        return pytest.approx(expected, abs=1e-10)

    def await_fresh(self):
        wait_until(lambda: not any(vendor.stale() for vendor in self))
