"""Starts workers, talks to them, and kills the ones that misbehave.

supervisor.py   one pool for each provider, and the watchdog's clock
pool.py         a provider's workers: lending them to calls, restarts, the idle stop
link.py         one worker's conversation and the rules that it must keep; no sockets
port.py         a ROUTER socket and the links behind it
process.py      one local worker, from exec to exit
keeper.py       the small process between the kernel and a worker that reaps its descendants
launch.py       a worker's command and environment
memory.py       what a worker and its descendants use
remote.py       the port for workers on other machines
"""
