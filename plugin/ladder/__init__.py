"""The plugin's code: Python 3.9, standard library only.

A hook is a new process before every tool call, so imports are most of its cost. `json`, `re`,
`pathlib`, `typing` and `dataclasses` each take about as long as starting Python. Modules that hooks
load do without them, and import what only one branch needs inside that branch.

    main            which event or command runs what
    policy, inline  the text that the model is given; the search budget (shell, shell_syntax)
    spawn           what happens to a delegation (sensitivity, overrides, agents, spend)
    meter           turns transcripts into lines of metrics.jsonl (transcript, overhead)
    records         reads those lines back as money (prices)
    bill, badge     the report; the status line's running totals (totals, statusline)
"""
