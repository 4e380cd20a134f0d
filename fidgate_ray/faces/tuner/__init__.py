"""The face for scripts that use Ray Tune's own `Tuner`."""
