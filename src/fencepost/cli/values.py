"""Readers for the values of options."""

import math
import re
from argparse import ArgumentTypeError

from fencepost.config import Axis


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", text):
        raise ArgumentTypeError(f"{text!r} is not a number from 1 to 9999")
    return int(text)


def shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def size(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?(?:([KMGT])(iB|B)?|B)?", text, re.IGNORECASE)
    base = 1000 if found and (found[3] or "").upper() == "B" else 1024
    size = int(float(found[1]) * base ** " KMGT".index((found[2] or " ").upper())) if found else 0
    if not 0 < size <= 2**48:
        raise ArgumentTypeError(f"{text!r} is not a size between 1 byte and 256TiB, such as 24GiB")
    return size


def axis(text: str) -> Axis:
    found = re.fullmatch(r"\s*(\S.*?)\s*=\s*(-?[0-9]{1,19})\.\.(-?[0-9]{1,19})\s*", text)
    if not found or int(found[2]) > int(found[3]):
        raise ArgumentTypeError(f"{text!r} is not SIZE=LO..HI with LO up to HI, such as width=1..4096")
    return Axis(found[1], int(found[2]), int(found[3]))
