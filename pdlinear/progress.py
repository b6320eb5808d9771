"""A progress bar that appears only once a job has run for a while."""

import warnings
from typing import Any

_QUIET_SECONDS = 2.0


def progress_bar(total: int, description: str, show: bool) -> Any:
    with warnings.catch_warnings():
        # In a notebook without widgets tqdm warns, and then draws its text bar, which is all that is needed.
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm

    # Passing disable=False would override the user's TQDM_DISABLE.
    silence: dict[str, Any] = {} if show else {"disable": True}
    return tqdm(total=total, desc=description, delay=_QUIET_SECONDS, leave=False, **silence)
