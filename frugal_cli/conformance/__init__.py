"""The conformance kit: runs any program as a worker, and checks it against docs/protocol.md.

kit.py                runs the rules in order and collects their results
rules.py              one experiment for each rule
worker_under_test.py  the worker's process, and the messages that it has sent
mock_server.py        its provider, which answers, fails or hangs on demand
netns.py              cuts the check off from the network
parent.py             runs between reaper and worker, so that stdin can end without a kill
"""
