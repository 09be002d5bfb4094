"""Every hook starts here. Python compiles a script on each run, so it stays short."""

import sys

if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        sys.exit(1)  # start.ps1 then tries the next Python.
    # Once installed, this folder is named after the version, so it cannot be imported by name.
    sys.path.append(__file__[: -len("run.py")])
    __import__("ladder.main").main.main(sys.argv[1:])
