import os

from hypothesis import settings

# `--device auto` would take a GPU, where no run is repeatable. `azlite check-gpu` is the test of a real one.
os.environ["CUDA_VISIBLE_DEVICES"] = ""

# The first example may wait for the compiler, and a failure has to be repeatable.
settings.register_profile("azlite", deadline=None, derandomize=True, database=None)
settings.load_profile("azlite")
