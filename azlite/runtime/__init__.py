"""What every other package stands on: kernels, vectors, threads, files and settings."""
