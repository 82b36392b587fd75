"""A collector made of OpenTelemetry's own messages: otlp_collector.py HTTP_PORT GRPC_PORT.

GET on the HTTP port returns the spans that it has received on either, as JSON.
"""

import json
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as messages
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as service
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

SPANS: list[dict[str, Any]] = []


def plain(value: Any) -> Any:
    kind = value.WhichOneof("value")
    return [plain(item) for item in value.array_value.values] if kind == "array_value" else getattr(value, kind)


def by_key(attributes: Iterable[Any]) -> dict[str, Any]:
    return {attribute.key: plain(attribute.value) for attribute in attributes}


def keep(request: Any, authorization: str | None) -> None:
    for resource in request.resource_spans:
        for scope in resource.scope_spans:
            SPANS.extend(
                {
                    "name": span.name,
                    "kind": Span.SpanKind.Name(span.kind),
                    "status": Status.StatusCode.Name(span.status.code),
                    "trace_id": span.trace_id.hex(),
                    "parent_id": span.parent_span_id.hex(),
                    "seconds": (span.end_time_unix_nano - span.start_time_unix_nano) / 1e9,
                    "events": [event.name for event in span.events],
                    "attributes": by_key(span.attributes),
                    "resource": by_key(resource.resource.attributes),
                    "authorization": authorization,
                }
                for span in scope.spans
            )


class OverGRPC(service.TraceServiceServicer):
    def Export(self, request: Any, context: Any) -> Any:
        keep(request, dict(context.invocation_metadata()).get("authorization"))
        return messages.ExportTraceServiceResponse()


class OverHTTP(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path != "/v1/traces":
            self.send_error(404)
            return
        keep(messages.ExportTraceServiceRequest.FromString(body), self.headers["Authorization"])
        self.answer(b"")

    def do_GET(self) -> None:
        self.answer(json.dumps(SPANS).encode())

    def answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(1))
    service.add_TraceServiceServicer_to_server(OverGRPC(), server)
    server.add_insecure_port(f"127.0.0.1:{sys.argv[2]}")
    server.start()
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), OverHTTP).serve_forever()
