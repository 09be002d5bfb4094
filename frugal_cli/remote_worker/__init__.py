"""`frugal worker join`: serves a provider from this machine's config to a kernel elsewhere.

remote kernel <-CURVE-> joining.py -> relay.py -> kernel.LocalWorker -> any worker

joining.py   connects to the kernel, and reconnects
lease.py     detects requests that a stalled connection delivered too late
relay.py     checks a request against this machine's rules and passes it to its worker
"""
