"""Calls to one agent over gRPC, with failures as this package's exceptions."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import grpc
from google.protobuf.message import Message

from ._errors import InputError, SepsetError, refusal
from .v1 import control_pb2, owner_pb2

Response = TypeVar("Response", bound=Message)
FilePath = str | os.PathLike[str]

# Each method has a request type of its own.
_PATHS = {
    method.input_type.full_name: f"/{service.full_name}/{method.name}"
    for module in (control_pb2, owner_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
# common/grpc/grpc_wire.cc gives the reasons for these.
_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", 512 << 20),
    ("grpc.max_metadata_size", 1 << 20),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.keepalive_time_ms", 1500),
    ("grpc.keepalive_timeout_ms", 4500),
    ("grpc.http2.ping_timeout_ms", 4500),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.min_reconnect_backoff_ms", 5000),
    # Find an agent again soon after it has restarted.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]


def pinned_tls(
    key: FilePath, certificate: FilePath, agent_certificate: FilePath
) -> grpc.ChannelCredentials:
    """Trusts the agent's own certificate alone, which is no authority and vouches for no other."""

    def read(path: FilePath, kind: str) -> bytes:
        try:
            pem = Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if f"{kind.upper()}-----".encode() not in pem:
            raise InputError(f"{path} holds no {kind} in PEM form")
        return pem

    return grpc.ssl_channel_credentials(
        read(agent_certificate, "certificate"),
        read(key, "private key"),
        read(certificate, "certificate"),
    )


class Channel:
    """A connection to one socket. Thread-safe."""

    def __init__(
        self,
        address: str,
        role: str,
        timeout: float,
        *,
        name: str = "the agent",
        tls: grpc.ChannelCredentials | None = None,
    ) -> None:
        self.address = address
        self.name = name
        self._timeout = timeout
        self._metadata = (("sepset-role", role),)
        self._tls = tls is not None
        self._closed = False
        if tls is None:
            path = os.path.abspath(address.removeprefix("unix:"))
            self._channel = grpc.insecure_channel(f"unix:{quote(path)}", _OPTIONS)
        else:
            # Every certificate that Sepset makes has this name, whatever the host's.
            options = [*_OPTIONS, ("grpc.ssl_target_name_override", "sepset")]
            self._channel = grpc.secure_channel(f"dns:///{address}", tls, options)

    def call(self, request: Message, response: type[Response]) -> Response:
        method: Any = self._channel.unary_unary(*self._method(type(request), response))
        try:
            result: Response = method(request, self._timeout, self._metadata)
        except grpc.RpcError as error:
            raise self._failure(error) from None
        return result

    def call_with_bytes(
        self, request_type: str, request: bytes, stopped: Callable[[], bool] | None
    ) -> tuple[int, bytes]:
        """For the library: a status code, with the response or else the error's message."""
        path = self._path(request_type)
        method: Any = self._channel.unary_unary(path)
        try:
            if stopped is None:
                return 0, method(request, self._timeout, self._metadata)
            call = method.future(request, self._timeout, self._metadata)
            while True:
                with contextlib.suppress(grpc.FutureTimeoutError):
                    return 0, call.result(timeout=0.05)
                if stopped() and call.cancel():
                    return grpc.StatusCode.CANCELLED.value[0], b"the call was asked to stop"
        except grpc.RpcError as error:
            message, code = self._explain(error)
            return code, message.encode()

    def stream(
        self, request: Message, response: type[Response], seconds: float | None
    ) -> Generator[Response, None, None]:
        """Ends after `seconds`, or when the channel is closed."""
        method: Any = self._channel.unary_stream(*self._method(type(request), response))
        call = method(request, seconds, self._metadata)
        try:
            yield from call
        except grpc.RpcError as error:
            if not self._closed and error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
                raise self._failure(error) from None
        finally:
            call.cancel()

    def exchange(
        self, kind: type[Message], response: type[Response], requests: Iterator[Message]
    ) -> Generator[Response, None, None]:
        """Streams requests, which another thread draws, and yields the responses."""
        method: Any = self._channel.stream_stream(*self._method(kind, response))
        call = method(requests, None, self._metadata)
        try:
            yield from call
        except grpc.RpcError as error:
            raise self._failure(error) from None
        finally:
            call.cancel()

    def close(self) -> None:
        self._closed = True
        self._channel.close()

    def _path(self, request_type: str) -> str:
        if self._closed:
            raise SepsetError(f"the connection to {self.name} has been closed")
        return _PATHS[request_type]

    def _method(self, request: type[Message], response: type[Message]) -> tuple[str, Any, Any]:
        path = self._path(request.DESCRIPTOR.full_name)
        return path, request.SerializeToString, response.FromString

    def _failure(self, error: grpc.RpcError) -> SepsetError:
        return refusal(*self._explain(error))

    def _explain(self, error: grpc.RpcError) -> tuple[str, int]:
        """A message for the user, and the number of a status code."""
        code, details = error.code(), error.details() or ""
        trailers: Any = error.trailing_metadata() or ()
        if "sepset-answered" in dict(trailers):
            return details, code.value[0]
        who = f"{self.name} at {self.address}"
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return f"{who} gave no answer within {self._timeout:g} s", code.value[0]
        if code != grpc.StatusCode.UNAVAILABLE:
            unknown = grpc.StatusCode.UNKNOWN.value[0]
            return f"the call to {who} failed: {details or code.name}", unknown
        advice = "check that it is running"
        if self._tls:
            advice += ", that agent_certificate is its own, and that it pins yours under `owner`"
        return f"cannot reach {who}; {advice} ({details})", code.value[0]
