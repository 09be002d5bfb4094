"""`parent.py TRIGGER COMMAND...` runs a worker, and ends its stdin when the file TRIGGER appears.

The reaper cannot do this: when its own stdin ends, it kills the worker.
"""

import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    worker = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE)
    while worker.poll() is None and not Path(sys.argv[1]).exists():
        time.sleep(0.02)
    worker.communicate()
