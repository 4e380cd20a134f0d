"""Where evaluations happen: Ray actors or this process."""
