"""Spells the options of a command line that give a model's values."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache

from fencepost.ir.labels import word_label
from fencepost.ir.options import is_label
from fencepost.replay.plan import Outcome, Plan
from fencepost.symex.command import CommandHints, Setting
from fencepost.terms import Atom, Valuation
from fencepost.witness.options import Options

Inputs = dict[str, int | float]
_FORMS = (("{w}", "{n}"), ("-{w}={n}",), ("{w}={n}",), ("{w}{n}",), ("-{w}", "{n}"), ("--{w}={n}",), ("--{w}", "{n}"))
_PROBE = 97
_PROBE_STEPS = 40_000
_MOST_WORDS = 24


class Speller:
    def __init__(self, hints: CommandHints, argc: str, signed: bool, replay: Callable[[Plan], Outcome]) -> None:
        self.hints, self.argc, self.signed, self._replay = hints, argc, signed, replay
        self._spelling = cache(self._find_spelling)

    def spell(self, inputs: Inputs, model: Valuation, variables: list[Atom]) -> Inputs:
        """The options follow the arguments that are inputs in their own right."""
        inputs = inputs | self._file_names(model, variables)
        if self.hints.slots:  # the library refuses any other word
            declared = Options(self.hints, inputs, model, set(variables)).words(int(inputs[self.argc]) - 1)
            return self._with({name: n for name, n in inputs.items() if not is_label(name)}, 1, declared)
        words: list[str] = []
        flags: list[bytes] = []
        given: set[object] = set()
        settings = {v: self.hints.settings[v] for v in variables if v in self.hints.settings}
        unset = [s for v, s in settings.items() if s.default is not None and model.atom(v) == model.poly(s.default)]
        # Its number would switch such a flag on.
        absent = {s.words[:1] for s in unset if s.parser is None and not s.is_cursor}
        for atom, setting in settings.items():
            if setting in unset or setting.words[:1] in absent:
                continue
            if setting.parser is None:
                flags.append(setting.words[0])
            elif (found := self._spelling(setting)) and found not in given:  # one option may set several
                given.add(found)
                words += _words(*found, model.atom(atom) if self.signed else max(model.atom(atom), 0))
        passed = {v: word for v in variables if (word := self.hints.words.get(v, {}).get(model.atom(v)))}
        flags += passed.values()
        for test, (number, parser) in self.hints.values.items():
            if found := self._spelling(Setting(None, parser, tuple(self.hints.words[test].values()))):
                inputs = {name: n for name, n in inputs.items() if name != number.name}
                words += _words(*found, model.atom(number)) if test in passed else []
        for flag in (flag.decode(errors="surrogateescape") for flag in dict.fromkeys(flags)):
            if not any(word.lstrip("-").partition("=")[0] == flag.lstrip("-") for word in words):
                words.append(flag if flag.startswith("-") else f"-{flag}")
        operands, spelt = self._operands(inputs, model, variables)
        if not settings and not words and not spelt:
            return inputs
        inputs, words = {name: n for name, n in inputs.items() if name not in spelt}, words + operands
        named = [_index(v.name) for v in variables if v.name.startswith("argv[") and v not in settings]
        return self._with(inputs, min(max(named, default=0) + 1, int(inputs[self.argc])), words)

    def named(self, command: Sequence[str], variables: list[Atom]) -> dict[Atom, int]:
        """The variables that hold an option's number, with their values in a witness. Each gets the option's name."""
        line = f" {' '.join(command)} "
        settings = {v: s for v in variables if (s := self.hints.settings.get(v)) and s.parser and s.is_verbatim}
        for test, (number, parser) in self.hints.values.items():
            if number in variables:
                settings[number] = Setting(None, parser, tuple(self.hints.words[test].values()))
        found = {v: spelling for v, s in settings.items() if (spelling := self._spelling(s))}
        values = {}
        for atom, (form, word) in found.items():
            before = " ".join(_words(form, word, 0)).removesuffix("0")
            given, default = re.findall(rf" {re.escape(before)}(-?\d+)(?= )", line), settings[atom].default
            if [*found.values()].count((form, word)) == 1:
                atom.name = f"argv[{before.rstrip('= ')}]"
                values[atom] = int(given[-1]) if given else default.constant if default else 0
        return values

    def _operands(self, inputs: Inputs, model: Valuation, variables: list[Atom]) -> tuple[list[str], set[str]]:
        """The words after getopt's options, and the inputs that they spell."""
        if not (ends := self.hints.option_ends.intersection(variables)):
            return [], set()
        first = model.atom(max(ends))
        words, spelt = ["x"] * min(int(inputs[self.argc]) - first, _MOST_WORDS), set()
        for number in (v for v in variables if v in self.hints.operands):
            if 0 <= (at := model.poly(self.hints.operands[number]) - first) < len(words):
                words[at] = str(model.atom(number))
                spelt.add(number.name)
        return words, spelt

    def _file_names(self, model: Valuation, variables: list[Atom]) -> Inputs:
        """For the arguments whose extension the program tests."""
        endings = dict(self.hints.endings[v] for v in variables if v in self.hints.endings and not model.atom(v))
        return {word_label(name, b"x." + word.removeprefix(b".")): 1 for name, word in endings.items()}

    def _with(self, inputs: Inputs, first: int, words: list[str]) -> Inputs:
        labels = (
            word_label(f"argv[{n}]", word.encode(errors="surrogateescape")) for n, word in enumerate(words, first)
        )
        kept = {name: n for name, n in inputs.items() if "argv[" not in name or _index(name) < first}
        return kept | {self.argc: first + len(words)} | dict.fromkeys(labels, 1)

    def _find_spelling(self, setting: Setting) -> tuple[tuple[str, ...], bytes] | None:
        """Tries the usual forms until a number arrives at the call that reads it."""
        for word in setting.words[:_MOST_WORDS]:
            for form in (form for form in _FORMS if not (word.startswith(b"-") and form[0].startswith("-"))):
                plan = Plan(inputs=self._with({}, 1, _words(form, word, _PROBE)), steps=_PROBE_STEPS, target=())
                parsed = self._replay(plan).parsed.items()
                if any(n == _PROBE and stack[-1:] == (setting.parser or ())[-1:] for stack, n in parsed):
                    return form, word
        return None


def _index(name: str) -> int:
    return int(name.partition("[")[2].partition("]")[0])


def _words(form: tuple[str, ...], word: bytes, number: int) -> list[str]:
    return [part.format(w=word.decode(errors="surrogateescape"), n=number) for part in form]
