"""Who may call what over real TLS, and what a daemon does with bad messages and certificates."""

import datetime
import math
import shutil

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import ParseDict
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from programs import PATIENCE, lines, wait_until
from sepset.v1 import control_pb2, owner_pb2, peer_pb2, types_pb2
from vendors import CHANNEL_OPTIONS, call, path_of, refusal


def services(channel):
    """Sepset's services, as the daemon's reflection gives them."""
    database = ProtoReflectionDescriptorDatabase(channel)
    pool = DescriptorPool(database)
    names = [name for name in database.get_services() if name.startswith("sepset.")]
    return [pool.FindServiceByName(name) for name in names]


def outcome(channel, method):
    """Whether an empty request got as far as the method's handler."""
    responses = channel.stream_stream(path_of(method))(iter([b""]), timeout=PATIENCE)
    try:
        next(responses, None)
    except grpc.RpcError as error:
        if error.code() == StatusCode.PERMISSION_DENIED and " may call " in error.details():
            return "denied"
        if error.code() == StatusCode.UNAVAILABLE:
            return "shut out"
        if error.code() == StatusCode.UNIMPLEMENTED:
            return "absent"
    responses.cancel()
    return "served"


def test_each_role_reaches_its_own_service_and_no_other(consortium):
    keypad = consortium["keypad"]
    owner, stranger = consortium.new_party("owner"), consortium.new_party("stranger")
    private = consortium.reserve_address()
    keypad.config["owner"] = {"listen": private, "certificate": str(owner.certificate)}
    consortium.start().coordinate("compile")
    anonymous = grpc.ssl_channel_credentials(keypad.certificate.read_bytes())

    # Each way of calling, with the one service that it may reach.
    callers = [
        (consortium["adder"].dial(keypad), "PeerService"),
        (consortium["comparator"].dial(keypad), "PeerService"),
        (consortium.coordinator.dial(keypad), "ControlService"),
        (owner.dial(keypad, private), "OwnerService"),
        (keypad.dial_socket(), "OwnerService"),
        *((p.dial(keypad), None) for p in (stranger, owner, keypad, consortium["buzzer"])),
        *((p.dial(keypad, private), None) for p in (stranger, consortium.coordinator)),
        (consortium["adder"].dial(keypad, private), None),
        *(
            (grpc.secure_channel(a, anonymous, CHANNEL_OPTIONS), None)
            for a in (keypad.address, private)
        ),
        *((grpc.insecure_channel(a, CHANNEL_OPTIONS[1:]), None) for a in (keypad.address, private)),
    ]
    offered = services(callers[0][0])
    assert {service.name for service in offered} == {audience for _, audience in callers} - {None}
    methods = [method for service in offered for method in service.methods]
    for index, (channel, allowed) in enumerate(callers):
        with channel:
            for method in methods:
                expected = "served" if method.containing_service.name == allowed else "denied"
                assert outcome(channel, method) == (expected if allowed else "shut out"), (
                    index,
                    method.name,
                )


def test_a_claim_in_the_metadata_changes_no_role(compiled):
    keypad = compiled["keypad"]
    for channel, role, path in [
        (compiled["adder"].dial(keypad), "owner", "OwnerService/Describe"),
        (compiled["adder"].dial(keypad), "coordinator", "ControlService/GetStatus"),
        (keypad.dial_socket(), "coordinator", "ControlService/GetStatus"),
    ]:
        with channel:
            sent = channel.unary_unary(f"/sepset.v1.{path}").future(
                b"", metadata=[("sepset-role", role)]
            )
            assert sent.code() == StatusCode.PERMISSION_DENIED


def test_a_neighbour_speaks_of_its_own_link_alone(compiled):
    adder = compiled["adder"]
    compilation = compiled["adder"].compilation()

    def answer(party, name):
        request = peer_pb2.ShareMarksRequest(compilation=compilation, side={"parentless": [name]})
        with party.dial(adder) as channel:
            return refusal(channel, request)

    # Another link's, private, unknown and empty.
    [(code, message)] = {answer(compiled["buzzer"], name) for name in ["a1", "half", "nothing", ""]}
    assert code == StatusCode.INVALID_ARGUMENT
    assert "not on the link" in message
    assert "another step" in answer(compiled["keypad"], "a1")[1]

    # A neighbour in the config is not yet one in the system.
    with compiled.coordinator.dial(adder) as channel:
        compilation += 1
        call(channel, control_pb2.ConfigureRequest(compilation=compilation, agent="adder"))
    assert answer(compiled["keypad"], "a1")[1] == "adder has no link to keypad"


def test_bad_beliefs_are_refused_and_change_nothing(compiled):
    adder, buzzer = compiled["adder"], compiled["buzzer"]
    [sent] = [
        entry["message"]
        for entry in lines(adder.run("audit", "--json", "--to", "buzzer"))
        if "belief" in entry["message"].get("report", {})
    ]
    good = ParseDict(sent, peer_pb2.DistributeBeliefRequest())
    good.report.version = good.report.sequence = good.report.sequence + 1
    good.report.belief.values[0] *= 2
    values = list(good.report.belief.values)
    before = buzzer.query()

    with adder.dial(buzzer) as channel:
        for field, wrong in [
            *(("values", [x, *values[1:]]) for x in (math.nan, -0.1, math.inf, -math.inf)),
            *(("values", wrong) for wrong in (values[1:], [*values, 0.5], [])),
            ("cases", 2),
            ("cases", -1),
            ("scales", []),
            ("scales", [2**62]),
            ("exponents", [1]),
            ("support", b"\xff\xff\xff"),
        ]:
            fields = {spec.name: value for spec, value in good.report.belief.ListFields()}
            bad = peer_pb2.DistributeBeliefRequest()
            bad.CopyFrom(good)
            bad.report.belief.CopyFrom(types_pb2.Belief(**fields | {field: wrong}))
            assert refusal(channel, bad)[0] == StatusCode.INVALID_ARGUMENT, (field, wrong)
            assert buzzer.query() == before
        call(channel, good)
    assert buzzer.query()["agents"] != before["agents"]


def test_bad_compilation_messages_are_refused_and_change_nothing(compiled):
    compilation = compiled["adder"].compilation()
    edges = {"edges": [{"a": "sum0", "b": "sound"}]}
    requests = [
        peer_pb2.ShareInterfaceRequest(side={"variables": [{"variable": "sound"}]}),
        peer_pb2.ShareParentsRequest(
            side={"families": [{"variable": "sum0", "parents": ["sound"]}]}
        ),
        peer_pb2.ShareClaimsRequest(side={"claims": [{"variable": "sound"}]}),
        *(
            peer_pb2.ShareTiedTablesRequest(
                side={"tables": [{"variable": "sum0", "values": [x, 1]}]}
            )
            for x in (math.nan, -1)
        ),
        peer_pb2.ShareMoralLinksRequest(side=edges),
        peer_pb2.DepthFirstEliminateRequest(fill_ins=edges),
        peer_pb2.DistributeDlinkRequest(fill_ins=edges),
    ]
    buzzer = compiled["buzzer"]
    before = buzzer.status(), buzzer.ask(owner_pb2.DescribeRequest(structure=True))
    with compiled["adder"].dial(buzzer) as channel:
        for request in requests:
            request.compilation = compilation
            assert refusal(channel, request)[0] == StatusCode.INVALID_ARGUMENT
    assert (buzzer.status(), buzzer.ask(owner_pb2.DescribeRequest(structure=True))) == before


def test_health_is_served_to_every_party(compiled):
    buzzer = compiled["buzzer"]
    for channel in (
        compiled.coordinator.dial(buzzer),
        compiled["adder"].dial(buzzer),
        buzzer.dial_socket(),
    ):
        with channel:
            response = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            assert response.status == health_pb2.HealthCheckResponse.SERVING


def load(certificate):
    return x509.load_pem_x509_certificate(certificate.read_bytes())


def fingerprint(certificate):
    return load(certificate).fingerprint(hashes.SHA256()).hex(":").upper()


def write_expired(party, file):
    name = load(party.certificate).subject
    key = serialization.load_pem_private_key(party.key.read_bytes(), None)
    start, end = datetime.datetime(2020, 1, 1), datetime.datetime(2021, 2, 3)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end)
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))


def test_a_wrong_certificate_is_named_with_what_to_do(compiled):
    adder, buzzer = compiled["adder"], compiled["buzzer"]
    fresh = compiled.new_party("fresh")
    message = compiled.coordinate("status", "--key", fresh.key, status=1).stderr
    assert (
        f"refused our certificate, whose fingerprint is {fingerprint(fresh.certificate)}" in message
    )
    assert fingerprint(fresh.certificate) in adder.log.read_text()

    # The vendor changes its key, and tells one party at a time.
    shutil.copy(fresh.key, buzzer.key)
    shutil.copy(fresh.certificate, buzzer.certificate)
    buzzer.restart()
    complaint = f"presented the certificate with fingerprint {fingerprint(buzzer.certificate)}"
    assert complaint in compiled.coordinate("compile", status=1).stderr
    compiled.introduce(buzzer, compiled.coordinator)
    message = compiled.coordinate("compile", status=1).stderr
    assert complaint in message
    assert "get its current certificate from its vendor" in message
    assert "`sepset-agent status` at adder" in compiled.coordinate("communicate", status=1).stderr
    wait_until(lambda: complaint in (adder.status()["retrying"] or ""))
    wait_until(lambda: "adder cannot be reached" in (buzzer.status()["retrying"] or ""))
    compiled.introduce(buzzer, adder)
    adder.restart()
    compiled.await_fresh()


def test_an_expired_certificate_is_named_with_what_to_do(compiled):
    adder, buzzer = compiled["adder"], compiled["buzzer"]
    complaint = "expired on 2021-02-03 00:00 UTC; its holder must make a new key and certificate"
    write_expired(buzzer, adder.folder / "buzzer.crt")
    assert f"the certificate of buzzer {complaint}" in adder.run("check", status=1).stderr
    adder.restart()
    wait_until(lambda: complaint in (adder.status()["retrying"] or ""))
    assert adder.stale() == ["buzzer"]
    assert complaint in compiled.coordinate("compile", status=1).stderr

    buzzer.end()
    write_expired(buzzer, buzzer.certificate)
    assert f"buzzer.crt {complaint}" in buzzer.run("serve", status=1).stderr
    write_expired(compiled.coordinator, compiled.coordinator.certificate)
    assert f"coordinator.crt {complaint}" in compiled.coordinate("status", status=1).stderr
