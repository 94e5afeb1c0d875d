# The API from Python, with an address and a token: the example of docs/api.md, and more calls by its class.
alice$ export $(scontrol token); python3 /srv/prefix/share/sluice/api_example.py localhost:6817; sacct -nPX -o user,state
| submitted job 1
| runs on n1
| ended as JOB_CANCELLED
| alice|CANCELLED by 2001
alice$ SLURM_JWT=$(scontrol token | cut -d= -f2 | sed 's/^e/f/') python3 /srv/prefix/share/sluice/api_example.py localhost:6817
! UNAUTHENTICATED: Protocol authentication error
? 1
root$ cat >/srv/api.py <<'END'
> import os, sys, grpc
> sys.dont_write_bytecode = True
> sys.path.append("/srv/prefix/share/sluice")
> from api_example import Sluice
> api = Sluice("localhost:6817", os.environ["SLURM_JWT"])
> def refusal(*call, **fields):
>     try:
>         next(api.call(*call, **fields))
>     except grpc.RpcError as error:
>         kind = lambda name: api._class(api.pool.FindMessageTypeByName("sluice.v1." + name))
>         details = kind("StatusDetails").FromString(dict(error.trailing_metadata())["grpc-status-details-bin"])
>         print(error.code().name, kind("Refusal").FromString(details.details[0].value).error)
> exec(sys.stdin.read())
> END
# A refusal has gRPC's code, and Slurm's error in its details.
alice$ export $(scontrol token); python3 /srv/api.py <<'END'
> refusal("Jobs", "Submit", spec={"partition": "none", "work_dir": b"/"}, script={"text": b"#!/bin/sh"})
> refusal("Cluster", "Reconfigure")
> refusal("Site", "IssueToken")
> refusal("Events", "WatchJobs", cursor="0-1")
> refusal("Events", "WatchJobs", filter={"jobs": [{"id": 99}]})
> END
| NOT_FOUND INVALID_PARTITION
| PERMISSION_DENIED INVALID_USER
| PERMISSION_DENIED ACCESS_DENIED
| OUT_OF_RANGE INVALID_CURSOR
| NOT_FOUND INVALID_JOB_ID
# Health, paging, and every service by reflection.
alice$ for i in 1 2 3 4 5; do sbatch -Q -H --wrap true; done; export $(scontrol token); python3 /srv/api.py <<'END'
> print(api.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01")
> after = 0
> while ids := [job.id for page in api.call("Jobs", "List", after_id=after, limit=4) for job in page.jobs]:
>     print(ids)
>     after = ids[-1]
> ask = api.channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
> [reply] = ask(iter([b"\x3a\x00"]))
> import re
> print(*(api._reflect(name.decode()).name for name in re.findall(rb"sluice\.v1\.\w+", reply)))
> END
| True
| [1, 2, 3, 4]
| [5, 6]
| Jobs Steps Cluster Scheduling Accounts History Events Site
# A cursor outlasts the controller, and so does a token.
alice$ scontrol token >token; export $(cat token); python3 /srv/api.py >cursor <<<'print(next(api.call("Events", "WatchJobs")).cursor)'
> scontrol release 2; await-job 2 COMPLETED; scancel 3
root$ daemon kill ctl; daemon start ctl
alice$ scancel 4; export $(cat token); python3 /srv/api.py <<'END'
> for page in api.call("Events", "WatchJobs", cursor=open("cursor").read().strip()):
>     for event in page.events:
>         print(event.job.id, event.job.status.state, event.job.status.completing, event.HasField("outcome"))
>         if event.job.id == 4: sys.exit()
> END
| 2 1 False False
| 2 3 True False
| 2 3 False True
| 3 4 False True
| 4 4 False True
# A token's default life gives way to the site's limit.
root$ echo AuthAltParameters=max_token_lifespan=600 >>/srv/etc/slurm.conf; scontrol reconfigure 2>/dev/null
alice$ scontrol token | cut -d. -f2 | basenc -d --base64url 2>/dev/null | jq '.exp - .iat'; scontrol token lifespan=601 2>&1 | grep -o 'max_token_lifespan.*'
| 600
| max_token_lifespan is 600 seconds
