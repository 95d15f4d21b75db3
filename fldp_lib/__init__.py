"""Texture analysis of breast images, for research and teaching. Not for diagnosis.

Import the part you need: ``from fldp_lib import datasets, descriptors, evaluation``.
"""

import time

__version__ = "0.1.0"

# The cache distrusts any source file that is edited after this moment.
IMPORTED_AT = time.time()
