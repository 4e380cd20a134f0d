"""The regime study: what early stopping loses on problems whose truth is known."""
