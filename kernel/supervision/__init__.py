"""Starts workers, talks to them, and kills the ones that misbehave.

supervisor.py     one pool for each provider, and the watchdog
pool.py           a provider's workers: lending them to calls, restarts, the idle stop
connection.py     one worker's messages and the rules that it must keep; no sockets
router_socket.py  a ROUTER socket and the connections behind it
process.py        one local worker, from exec to exit
launch.py         starting a worker, with its command and environment
reaper.py         the small process between the kernel and a worker that kills its descendants
remote.py         the listener for workers on other machines
"""
