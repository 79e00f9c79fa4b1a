"""`uvmprof run` puts this folder first on PYTHONPATH, so every Python that the program starts runs this.

It must therefore parse in any version, and leave sys.path and the real sitecustomize as they would have been.
"""

import os
import sys

try:
    if sys.hexversion >= 0x03090000:
        __import__("_uvmprof_cupy").watch_for_cupy()
finally:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]

# The reference keeps old versions from clearing this module while it runs. If there is no other
# sitecustomize, the ImportError is the one that Python expects and ignores.
this_module = sys.modules.pop(__name__)
__import__("sitecustomize")
