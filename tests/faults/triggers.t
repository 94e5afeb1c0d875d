# strigger, with the example that posts to a webhook. The mock fails its first request.
root$ cat >/tmp/mock.py <<'END'
> import http.server
> class Hook(http.server.BaseHTTPRequestHandler):
>     calls = 0
>     def do_POST(self):
>         body = self.rfile.read(int(self.headers["Content-Length"])).decode()
>         Hook.calls += 1
>         if Hook.calls > 1:
>             print(self.path, self.headers["Content-Type"], body, flush=True)
>         self.send_response(200 if Hook.calls > 1 else 503)
>         self.end_headers()
> server = http.server.HTTPServer(("127.0.0.1", 8099), Hook)
> open("/tmp/url", "w").write("http://127.0.0.1:8099/hook\r\n")
> server.serve_forever()
> END
> python3 /tmp/mock.py >/tmp/posts 2>/dev/null & await 'test -s /tmp/url'
alice$ sbatch -Q -w n3 --wrap 'await "ls go"'; strigger --set --down -p /bin/true
! slurm_set_trigger: Access/permission denied
? 1
root$ hook='/srv/prefix/share/sluice/strigger-webhook /tmp/url'
> strigger --set --node=n[1-2] --drained --flags=PERM -p "$hook drained:"
> strigger --set -j 1 --fini -p "$hook \"ended\":"
> strigger --set -A -o 3000 -p /bin/true; strigger --set -A -o 3000 -p /bin/true
! slurm_set_trigger: Duplicate event trigger
? 1
root$ daemon restart ctl; strigger --get
| TRIG_ID RES_TYPE   RES_ID TYPE                                OFFSET USER     FLAGS PROGRAM
|       1 node       n[1-2] drained                                  0 root     PERM  {*}strigger-webhook /tmp/url drained:
|       2 job             1 fini                                     0 root           {*}strigger-webhook /tmp/url "ended":
|       3 slurmctld       * primary_slurmctld_resumed_operation   3000 root           /bin/true
root$ for filter in -n -j1 --id=3 --fini --user=alice; do strigger --get -N $filter | awk '{print $1}'; done | xargs
| 1 2 3 2
root$ scontrol update nodename=n[1-2,4] state=drain reason=x; await 'test -s /tmp/posts'; touch ~alice/go; await 'grep ended /tmp/posts'; cat /tmp/posts
| /hook application/json {"text": "drained: n[1-2]"}
| /hook application/json {"text": "\"ended\": 1"}
root$ strigger --clear --id=3; strigger --get -N | awk '{print $1}'; strigger --clear -Q --id=3; strigger --clear --id=3
| 1
! slurm_clear_trigger: No such process
? 1
root$ strigger --set --fini -p /bin/true; strigger --set --down -p /none; strigger --set -g -p /bin/true
! strigger: error: You must specify a --jobid value
! strigger: error: Invalid --program value, file not found
! strigger: error: --primary_slurmdbd_failure is not supported by Sluice
? 1
