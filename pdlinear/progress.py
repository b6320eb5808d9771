"""A progress bar that appears only once a job has run for a while."""

import sys
from typing import Any

_QUIET_SECONDS = 2.0


def progress_bar(total: int, description: str, show: bool) -> Any:
    from tqdm import tqdm

    # Passing disable=False would override the user's TQDM_DISABLE. A windowed program has no stderr to draw on.
    silence: dict[str, Any] = {} if show and sys.stderr is not None else {"disable": True}
    return tqdm(total=total, desc=description, delay=_QUIET_SECONDS, leave=False, **silence)
