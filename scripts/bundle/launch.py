"""Where the self-contained app starts."""

import os
import sys

from arf_app.cli import main

# Numba would otherwise write beside the kernels: into a signed bundle, or a folder that uninstalling must empty.
os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", "UserWideCacheLocator")
if sys.platform == "linux":  # the file manager that the window starts must not load the app's libraries
    os.environ["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH_ORIG", "")
sys.exit(main())
