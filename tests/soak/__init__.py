"""The fault soak: `python -m tests.soak [--calls N] [--seed S]`.

Two kernels, one on stdio and one on HTTP, share a ledger and take mixed calls in rounds while
things break. The checks then read what was seen from outside: by the clients, by the providers,
in the ledger's file and in the process table. The seed fixes the calls and the faults, but not
how they interleave.

run.py        the rounds, from start to evidence
stage.py      the two kernels: starting, calling, reloading and stopping them
terms.py      the providers, prices, budgets and time limits, and the configs that are reloaded
workload.py   the calls
clients.py    lean MCP clients, so that the CPU goes to the product
world.py      the providers and the site, and how they misbehave
chaos.py      kills, freezes, reloads, ledger locks and providers' bad spells
processes.py  a kernel's descendants, and what they use
lateness.py   how long the machine kept the driver and the kernels waiting
ledger.py     the ledger's file, read with plain SQL
evidence.py   all that was seen
checks/       the four promises
report.py     the figures
"""
