"""The same as `azlite evaluate`."""

from azlite.cli.evaluate import evaluate

if __name__ == "__main__":
    evaluate()
