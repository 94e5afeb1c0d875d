#!/usr/bin/python3
"""Submit a job, watch it start, cancel it, and watch it end.

    export $(scontrol token)
    api_example.py HOST:PORT

It needs python3-grpcio and python3-protobuf, and no generated code: it asks the controller what the
messages look like.
"""

import os
import sys
from typing import Any, Iterator

import grpc
from google.protobuf import (  # type: ignore[import]
    descriptor_pb2,
    descriptor_pool,
    json_format,
    message_factory,
)

# Of gRPC's reflection, only field 4 is needed: a name on the way out, its files on the way back.
REFLECTION = {
    "name": "reflection.proto",
    "messageType": [{"name": "Part", "field": [{"name": "text", "number": 4, "type": 12}]}],
}


class Sluice:
    def __init__(self, address: str, token: str) -> None:
        self.channel = grpc.insecure_channel(address)
        self.headers = [("authorization", "Bearer " + token)]
        self.pool = descriptor_pool.DescriptorPool()
        self.pool.Add(json_format.ParseDict(REFLECTION, descriptor_pb2.FileDescriptorProto()))
        self.known: set[str] = set()

    def call(self, service: str, name: str, **fields: Any) -> Iterator[Any]:
        """The replies of a method: one, or a stream of them."""
        method = self._reflect("sluice.v1." + service).methods_by_name[name]
        request = self._class(method.input_type)(**fields).SerializeToString()
        stub = self.channel.unary_stream(f"/sluice.v1.{service}/{name}")
        for reply in stub(request, metadata=self.headers, wait_for_ready=True):
            yield self._class(method.output_type).FromString(reply)

    def watch(self, job_id: int) -> Iterator[Any]:
        """The job's events, with none missed if the controller restarts."""
        cursor = ""
        while True:
            try:
                jobs = {"jobs": [{"id": job_id}]}
                for page in self.call("Events", "WatchJobs", filter=jobs, cursor=cursor):
                    yield from page.events
                    cursor = page.cursor
            except grpc.RpcError as error:
                if error.code() != grpc.StatusCode.UNAVAILABLE:
                    raise

    def _reflect(self, service: str) -> Any:
        if service not in self.known:
            part = self._class(self.pool.FindMessageTypeByName("Part"))
            ask = self.channel.stream_stream(
                "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
            )
            [reply] = ask(iter([part(text=service.encode()).SerializeToString()]))
            found = descriptor_pb2.FileDescriptorSet.FromString(part.FromString(reply).text)
            self._add(found.file[0].name, {file.name: file for file in found.file})
            self.known.add(service)
        return self.pool.FindServiceByName(service)

    def _add(self, name: str, files: dict[str, Any]) -> None:
        if name not in self.known:
            for imported in files[name].dependency:
                self._add(imported, files)
            self.pool.Add(files[name])
            self.known.add(name)

    def _class(self, descriptor: Any) -> Any:
        if hasattr(message_factory, "GetMessageClass"):
            return message_factory.GetMessageClass(descriptor)
        return message_factory.MessageFactory(self.pool).GetPrototype(descriptor)


def main() -> None:
    sluice = Sluice(sys.argv[1], os.environ["SLURM_JWT"])
    [submitted] = sluice.call(
        "Jobs",
        "Submit",
        spec={"name": b"example", "work_dir": os.getcwdb(), "time_limit": 10},
        script={"text": b"#!/bin/sh\nsleep 600\n", "environment": b"PATH=/usr/bin:/bin\0"},
    )
    print("submitted job", submitted.job_id)
    states = sluice.pool.FindEnumTypeByName("sluice.v1.JobState").values_by_number
    for event in sluice.watch(submitted.job_id):
        state = states[event.job.status.state].name
        if event.HasField("outcome"):
            print("ended as", state)
            return
        if state == "JOB_RUNNING":
            print("runs on", event.job.status.nodes)
            [_] = sluice.call("Jobs", "Signal", filter={"jobs": [{"id": submitted.job_id}]})


if __name__ == "__main__":
    try:
        main()
    except grpc.RpcError as failure:
        sys.exit(f"{failure.code().name}: {failure.details()}")
