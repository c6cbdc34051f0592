"""Python runs this file at its start, since mcproof has put its folder on PYTHONPATH.

Any Python 3 can read this file. It starts the hook where that can work, and then runs the file that it has hidden.
"""

import os
import sys


def start_hook() -> None:
    if sys.hexversion >= 0x030A0000 and os.path.isdir(os.environ.get("MCPROOF_HOOK", "")):
        import mcproof_start

        mcproof_start.install()


def run_hidden_file() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]

    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this_module
        if error.name != __name__:
            raise


try:
    start_hook()
finally:
    run_hidden_file()
