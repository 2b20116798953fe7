"""The same as `azlite selfplay`."""

from azlite.cli.selfplay import selfplay

if __name__ == "__main__":
    selfplay()
