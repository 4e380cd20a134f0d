from dataclasses import dataclass


@dataclass
class Evidence: ...


def gather(*a):
    return Evidence()
