"""`frugal worker join`: serves a provider from this machine's config to a kernel elsewhere.

remote kernel <-CURVE-> joining.py -> relay.py -> the local supervisor's pool -> any worker

joining.py   one connection after another, for as long as we run
lease.py     whether what a connection delivers is still fresh
relay.py     one request, checked against this machine's own rules and passed to its worker
"""
