import os
import random

import pytest


@pytest.fixture
def rng():
    return random.Random(os.environ.get("FUZZ_SEED", "1"))
