"""Who is evaluated how far. No I/O and no clock."""
