# Lets bubblewrap create its namespaces and mounts. See "Scoring programs" in docs/deployment.md.
x-sandbox: &sandbox
  security_opt: ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined"]

services:
  web: *sandbox # A load makes a trial run.
  worker: *sandbox
