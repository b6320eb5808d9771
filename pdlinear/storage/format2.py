"""Format 2 as format 3, with the same limits and intervals."""

import numpy as np

from pdlinear.storage.codecs import ARRAY
from pdlinear.storage.format1 import Stored


def migrate(old: Stored) -> Stored:
    if old["method"] not in ("ace", "avas"):
        return old
    return old | {"terms": [term | {"bias": None, "wander": ARRAY.write(np.zeros(2))} for term in old["terms"]]}
