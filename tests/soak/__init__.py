"""The soak: `python -m tests.soak [--calls N] [--seed S] [--scenario NAME]`.

Each scenario makes calls while things break. Its checks then read what was seen from outside: by
the clients, by the providers, in the ledger's file and in the process table. The seed fixes the
calls and the faults, but not how they interleave.

scenarios/     mixed calls on two kernels; windows on a shared kernel; network outages
checks/        what must hold
workload.py    the calls
clients.py     makes a call over stdio or HTTP, and records every reply
config.py      the providers, prices, budgets and time limits
kernels.py     starting, calling, reloading and stopping kernels
servers.py     the mock providers and sites, and how they misbehave
pages.py       the site's pages and documents
table_providers.py, mcp_server.py    the providers that are added by a config table alone
chaos.py       the mixed scenario's faults
processes.py   a kernel's descendants, and what they use
scheduling.py  how long the machine kept the driver and the kernels waiting
ledger.py      the ledger's file, read with plain SQL
records.py     all that was seen
report.py      the figures, and a timeline for each breach
"""
