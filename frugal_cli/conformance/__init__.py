"""The conformance kit: plays the kernel against any program, and judges it by docs/protocol.md.

kit.py        runs the rules in order, and gives each its verdict
rules.py      one experiment for each rule
worker.py    the worker under test, and all that it has sent
stand_in.py   its provider, which answers, fails or hangs on demand
seal.py       cuts the check off from the network
parent.py     stands between reaper and worker, so that stdin can end without a kill
"""
