"""AlphaZero-style training for Drop7."""

__version__ = "0.1.0"
