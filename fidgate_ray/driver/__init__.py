"""The one loop that joins a plan, a backend and a store."""
