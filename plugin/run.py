"""Every hook and command starts here. Python compiles a script on each run, so it stays short."""

import sys

if __name__ == "__main__":
    # Once installed, this folder is named after the version, so it cannot be imported by name.
    sys.path.append(__file__[: -len("run.py")])
    __import__("ladder.main").main.main(sys.argv[1:])
