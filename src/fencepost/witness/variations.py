"""Small changes to the inputs of a plan: its numbers, its command line and its files."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from fencepost.ir.labels import FILLER, SEPARATORS, spelled, word_label
from fencepost.replay.plan import Growth, Miss, Plan
from fencepost.symex.run import Run
from fencepost.terms.poly import Range
from fencepost.witness.command import Inputs

_INT: Range = (0, 2**31 - 1)
_VAST = 1 << 16
_MOST_WORDS = 32
_LENGTHS = ("strlen(", "len(")  # which a replay takes on trust
_NUMBERS_IN_WORD = re.compile(rf"(argv\[\d+]==(?:.*=)?)(\d{{1,10}}(?:[{SEPARATORS}]\d{{1,10}})*)")
_NUMBER = re.compile(rb"\d{1,10}")
_ANY_WORD = "xy"
_GROWTHS = [Growth(5, 3, 3), Growth(5, 0, 3), Growth(5, 1, 40), Growth(40, 0, 3), Growth(40, 1, 9)]


class Variations:
    def __init__(self, run: Run, chance: random.Random) -> None:
        self.run, self._random = run, chance
        self._argc = next((name for name, p in run.inputs.items() if run.arguments and p == run.arguments[1]), None)
        # A replay does not know what the user has assumed, and that is checked only of numbers with a name.
        self.has_words = self._argc is not None and not run.stated
        known = dict.fromkeys(word for words in run.command.words.values() for word in words.values())
        self.options = [word.decode(errors="surrogateescape") for word in known]
        self.options = [slot.option.word for slot in run.command.slots.values()] or self.options

    def numbers(self, plan: Plan) -> dict[str, tuple[int, Range]]:
        """Those that may be changed, with their ranges. Those in a word go by the start of its label."""
        found: dict[str, tuple[int, Range]] = {}
        for name, value in plan.inputs.items():
            if word := _NUMBERS_IN_WORD.fullmatch(name):
                numbers = enumerate(re.findall(r"\d+", word[2]) if self.has_words and value else ())
                found |= {word[1] + "'" * n: (int(number), _INT) for n, number in numbers}
            elif name == "rand()" or (name == FILLER and plan.files is None):
                found[name] = int(value), _INT
            elif name in self.run.inputs and name != self._argc and "==" not in name and not name.startswith(_LENGTHS):
                found[name] = int(value), self.run.inputs[name].range()
        return found

    def near(self, value: int, limits: Range = _INT) -> int:
        some = self._random.randint
        options = [value + 1, value - 1, value * 2, value // 2, value + some(2, 40), some(0, 4), some(1, 9)]
        options += [some(1, 300), (1 << some(3, 11)) + some(-1, 1), 1 << some(3, 16)]
        return min(max(self._random.choice(options), limits[0]), limits[1])

    def larger(self, value: int, limits: Range = _INT) -> int:
        """Often with the same low bits, which may have chosen the path."""
        top = min(limits[1], 1 << 36)
        number = int((max(top, 0) + 1) ** self._random.uniform(0.2, 1.05))
        number += (value - number) % 256 if self._random.random() < 0.5 else 0
        return min(max(number, limits[0]), top)

    def ordinary(self, plan: Plan) -> Plan:
        """The least inputs have many a 0, with which little code runs, and often one number that is vast."""
        odd = {name: limits for name, (value, limits) in self.numbers(plan).items() if not 1 < value < _VAST}
        some = self._random.choice
        return with_numbers(plan, {name: min(max(some((1, 2, 3, 4, 8, 33)), lo), hi) for name, (lo, hi) in odd.items()})

    def words(self, plan: Plan) -> list[str]:
        count = int(plan.inputs.get(self._argc or "", 1)) if self.has_words else 1
        return [spelled(plan.inputs, index) for index in range(1, count)]

    def editable_words(self, plan: Plan) -> int:
        """How many it has; 0 if they are too many for `with_words`."""
        return count if (count := len(self.words(plan))) <= _MOST_WORDS + 1 else 0

    def with_words(self, plan: Plan, words: list[str]) -> Plan:
        if not self._argc or words == self.words(plan) or len(words) > _MOST_WORDS:
            return plan
        inputs: Inputs = {self._argc: len(words) + 1}
        for index, word in enumerate(words, 1):
            if (name := f"argv[{index}]") in self.run.inputs and re.fullmatch(r"0|[1-9]\d{0,8}", word):
                inputs[name] = int(word)
            else:
                inputs[word_label(name, word.encode(errors="surrogateescape"))] = 1
        rest = {name: n for name, n in plan.inputs.items() if "argv[" not in name and name != self._argc}
        return replace(plan, inputs=inputs | rest)

    def other_words(self, plan: Plan, other: Plan) -> Plan:
        """One more option, perhaps of the other plan's; a value for one that lacks it; or one less."""
        words, some = self.words(plan), self._random.choice
        value = str(some((1, 2, 3, 33, len(words) + 4)))
        bare = _after_bare_options(words)
        at, roll = self._random.randint(0, len(words)), self._random.random()
        phrases = [phrase for phrase in self._phrases(other) if phrase[0] not in words]
        if bare and roll < 0.3:
            words.insert(some(bare), value)
        elif phrases and roll < 0.6:
            words += some(phrases)
        elif roll < 0.8 or not words:
            option = some([_ANY_WORD, f"--{_ANY_WORD}", *self.options])
            words += some(
                [[option, value], [option, value], [option], ["-" * (option[:1] != "-") + f"{option}={value}"]]
            )
        else:
            del words[at - 1 : at + some((0, 1))]
        return self.with_words(plan, words)

    def _phrases(self, plan: Plan) -> list[tuple[str, ...]]:
        words = self.words(plan)
        return [tuple(words[n : n + 1 + ("=" not in word)]) for n, word in enumerate(words) if word[:1] == "-"]

    def with_each_option(self, plan: Plan, others: list[Plan]) -> list[Plan]:
        """For each one that it lacks, of those that the program or the other plans name."""
        words = self.words(plan)
        phrases: list[tuple[str, ...]] = [(option, "3") for option in self.options if option[:1] == "-"]
        phrases = [*dict.fromkeys([*phrases, *(phrase for other in others for phrase in self._phrases(other))])]
        at = next((n for n, word in enumerate(words) if word[:1] == "-"), len(words))
        return [self.with_words(plan, [*words[:at], *new, *words[at:]]) for new in phrases if new[0] not in words]

    def with_values(self, plan: Plan) -> Plan:
        """Each option is followed by a number, which also serves as the name of a file."""
        words = [_ANY_WORD if word == "x" else word for word in self.words(plan)]
        for n in reversed(_after_bare_options(words)):
            words[n - 1 : n] = _joined(words, words[n - 1], str(n + 1), self.options)
        return self.with_words(plan, words)

    def with_files(self, plan: Plan) -> Plan:
        """Files that are drafted as they are read. Each needs a name of its own."""
        words = [f"f{n}" if word in ("x", _ANY_WORD) else word for n, word in enumerate(self.words(plan), 1)]
        growth = self._random.choice(_GROWTHS)
        growth = growth._replace(reads=plan.rounds) if plan.rounds and self._random.random() < 0.7 else growth
        return replace(self.with_words(plan, words), files={}, growth=growth)

    def other_files(self, plan: Plan, grown: Mapping[str, bytes], is_large: bool) -> Plan:
        """Another number in one of them, with the rest kept or drafted anew; or another way to draft."""
        assert plan.files is not None
        some, change = self._random.choice, self.larger if is_large else self.near
        name = some([*grown] or [""])
        numbers = list(_NUMBER.finditer(grown.get(name, b"")))
        if numbers and self._random.random() < 0.5:
            number, data = numbers[int(len(numbers) * self._random.random() ** 3)], grown[name]
            end = some([data.find(b"\n", number.end()) + 1 or number.end(), len(data)])
            text = data[: number.start()] + b"%d" % change(int(number[0])) + data[number.end() : end]
            return replace(plan, files=plan.files | {name: text})
        lo, hi = sorted((some((0, 1, top := change(3))), top))
        reads, width = some((1, 2, 3, 9, 40, 300, 1100)), some((1, 2, 3, 3, 4, 9, 40, 300))
        return replace(
            plan, growth=Growth(reads, lo, hi, width if reads * width < 9000 else 3, some(b"   ,\t").to_bytes())
        )

    def answers(self, plan: Plan, grown: Mapping[str, bytes], miss: Miss) -> Iterator[Plan]:
        """Inputs that may have what the comparison looked for."""
        words = self.words(plan)
        for name, (value, (lo, hi)) in self.numbers(plan).items():
            if value == miss.seen and isinstance(miss.wanted, int) and lo <= miss.wanted <= hi:
                yield with_numbers(plan, {name: miss.wanted})
        if miss.seen == 0 and isinstance(miss.wanted, int) and miss.wanted > 0:  # what atoi makes of any other word
            after_options = [n for n in range(1, len(words)) if words[n - 1][:1] == "-" and not words[n].isdigit()]
            yield from (self.with_words(plan, [*words[:n], str(miss.wanted), *words[n + 1 :]]) for n in after_options)
        yield from (self.with_words(plan, each) for each in _lettered(words, miss))
        for seen, wanted in _spellings(miss):
            old, new = (text.decode(errors="surrogateescape") for text in (seen, wanted + b"3" * wanted.endswith(b"=")))
            places = [
                n
                for n, word in enumerate(words)
                if old in (word, key := word.partition("=")[0], key.lstrip("-"))
                or (len(old + new) == 2 and old in word and _is_short(word))
            ]
            for n in dict.fromkeys(places[:1] + places[-1:]) if seen and b"\0" not in wanted else ():
                changed = [*words[:n], words[n].replace(old, new, 1), *words[n + 1 :]]
                yield self.with_words(plan, changed)
                yield self.with_words(plan, [*changed[: n + 1], "3", *changed[n + 1 :]])
            if miss.passage and plan.files is not None:
                name, start, end = miss.passage
                end += grown[name][end : end + 1].isspace()
                for text in _patched(grown[name][:end], start, seen, wanted):
                    yield replace(plan, files=plan.files | {name: text})


def _after_bare_options(words: list[str]) -> list[int]:
    """The places where an option's value is missing."""
    pairs = enumerate(pairwise([*words, "-"]), 1)
    return [n for n, (word, following) in pairs if word[:1] == following[:1] == "-" and "=" not in word]


def _joined(words: list[str], option: str, value: str, known: list[str]) -> list[str]:
    """`-n=3`, if the other options are spelt so, or the program strips the dashes itself."""
    is_joined = option.lstrip("-") in known or any(word[:1] == "-" and "=" in word for word in words)
    return [f"{option}={value}"] if is_joined else [option, value]


def _lettered(words: list[str], miss: Miss) -> Iterator[list[str]]:
    """For a program that tests an argument for a dash, and then the letter after it."""
    if not (isinstance(miss.seen, int) and isinstance(miss.wanted, int) and 0 < miss.seen < 128 > miss.wanted > 0):
        return
    seen, wanted = chr(miss.seen), chr(miss.wanted)
    if wanted == "-" and any(word.startswith(seen) for word in words):
        yield [*words, f"-{_ANY_WORD}", "3"]
    for n, word in enumerate(words) if wanted.isalpha() else ():
        if word.startswith(f"-{seen}"):
            yield [*words[:n], f"-{wanted}"]
            yield [*words[:n], f"-{wanted}", "3"]


def _is_short(word: str) -> bool:
    """Whether its letters may be what the program tests one by one."""
    return len(word) <= len(_ANY_WORD) and not word.isdigit()


def _spellings(miss: Miss) -> list[tuple[bytes, bytes]]:
    seen, wanted = miss.seen, miss.wanted
    if isinstance(seen, bytes) and isinstance(wanted, bytes):
        return [(seen, wanted)]
    assert isinstance(seen, int) and isinstance(wanted, int)
    sizes = [size for size in (1, 2, 4) if all(-(1 << 8 * size - 1) <= n < 1 << 8 * size for n in (seen, wanted))]
    found = [tuple((n % (1 << 8 * size)).to_bytes(size, "little") for n in (seen, wanted)) for size in sizes]
    return [(a, b) for a, b in found] + [(b"%d" % seen, b"%d" % wanted)] * (wanted > 0)


def _patched(data: bytes, start: int, seen: bytes, wanted: bytes) -> Iterator[bytes]:
    """With the first or the last of its likes in the latest read replaced, or else the last before that."""
    for at in dict.fromkeys((data.find(seen, start), data.rfind(seen))) if seen else ():
        if at >= 0 and seen.endswith(b"\n"):  # a line, of which the word may be only the start
            yield data[:at] + wanted.removesuffix(b"\n") + b"\n" + data[at + len(seen) :]
            yield data[:at] + wanted.strip() + b" " + data[at:]
        elif at >= 0:
            yield data[:at] + wanted + data[at + len(seen) :]


def with_numbers(plan: Plan, numbers: Mapping[str, int]) -> Plan:
    inputs: Inputs = {}
    for name, value in plan.inputs.items():
        if value and (word := _NUMBERS_IN_WORD.fullmatch(name)):
            parts = re.split(r"(\D)", word[2])
            parts[::2] = [str(numbers.get(word[1] + "'" * n, old)) for n, old in enumerate(parts[::2])]
            inputs[word[1] + "".join(parts)] = 1
        else:
            inputs[name] = numbers.get(name, value)
    return replace(plan, inputs=inputs)
