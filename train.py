"""The same as `azlite train`."""

from azlite.cli.train import train

if __name__ == "__main__":
    train()
