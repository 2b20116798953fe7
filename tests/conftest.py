from hypothesis import settings

# The first example may wait for the compiler, and a failure has to be repeatable.
settings.register_profile("azlite", deadline=None, derandomize=True, database=None)
settings.load_profile("azlite")
