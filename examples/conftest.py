"""Run the tests with a host of their own: agentwire exec -- pytest examples"""

import json
import os
import subprocess

import pytest


@pytest.fixture
def ctl():
    """`agentwire ctl` on a host that has just been reset. An argument that is no string goes as JSON."""

    def ctl(*arguments):
        words = [word if isinstance(word, str) else json.dumps(word) for word in arguments]
        reply = subprocess.run(["agentwire", "ctl", *words], check=True, stdout=subprocess.PIPE).stdout
        return json.loads(reply or "null")

    # Only `agentwire exec` sets this. A host that someone keeps must not be reset.
    if "AGENTWIRE_CONTROL_URL" not in os.environ:
        pytest.exit(__doc__)
    ctl("reset")
    return ctl
