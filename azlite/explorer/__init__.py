"""The local web page for playing, analysing and replaying games."""
