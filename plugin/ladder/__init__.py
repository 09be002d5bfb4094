"""The plugin's code: Python 3.9, standard library only.

A hook is a new process before every tool call, so imports are most of its cost. `json`, `re`,
`pathlib`, `typing` and `dataclasses` each take about as long as starting Python. Modules that hooks
load do without them, and import what only one branch needs inside that branch.

    main, commands  which event or slash command runs what
    policy          the text that the model is given
    inline_budget   how much the main loop may explore (known_files, file_access, shell)
    spawn           what happens to a delegation (sensitivity, overrides, agents, spend)
    meter           turns transcripts into lines of metrics.jsonl (transcript, worker_work, savings)
    records         reads those lines back as money (prices)
    bill, badge     the report; the status line's running totals (totals, statusline)
"""
