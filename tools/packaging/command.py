#!python
"""Each command of a wheel is a copy of this script. It starts the one program that holds them all."""

import os
import signal
import sys
from importlib.util import find_spec

package = find_spec("hst")  # Importing it would load NumPy.
if package is None or package.origin is None:
    sys.exit(f"error: {sys.executable} does not find the package hst; add its folder to PYTHONPATH")
for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(ignored_by_python, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(package.origin), "hst-commands"), ["@command@", *sys.argv[1:]])
