"""Spells a model's values of the options that a program has declared to a parsing library."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from fencepost.ir.labels import chosen_word
from fencepost.ir.options import Kind, Takes
from fencepost.symex.command import CommandHints, Slot
from fencepost.terms import Atom, Poly, Valuation

_MOST_VALUES = 24


class Options:
    def __init__(
        self, hints: CommandHints, inputs: Mapping[str, int | float], model: Valuation, variables: Collection[Atom]
    ) -> None:
        self._hints, self._inputs, self._model, self._variables = hints, inputs, model, variables

    def words(self, least: int) -> list[str]:
        """At least so many, if further options can make up for that."""
        slots = self._hints.slots
        given = [name for name, slot in slots.items() if self._is_given(name, slot)]
        spare = [name for name, slot in slots.items() if name not in given and slot.option.takes == Takes.ONE]
        spare.sort(key=lambda name: self._matters(slots[name].given))
        while len(words := self._of("", given)) < least and spare:
            given.append(spare.pop(0))
        return words

    def _matters(self, number: Poly) -> bool:
        return number.value is not None or number.top in self._variables

    def _is_given(self, name: str, slot: Slot) -> bool:
        is_read = name in self._hints.defaults and self._matters(slot.number)
        return is_read or (self._matters(slot.given) and self._model.poly(slot.given) > 0)

    def _of(self, commands: str, given: list[str]) -> list[str]:
        """Positional arguments come first, and a subcommand last."""
        own = {name: slot for name, slot in self._hints.slots.items() if slot.commands == commands}
        chosen = [slot.option for name, slot in own.items() if name in given]
        command = next((option for option in chosen if option.takes == Takes.COMMAND), None)
        positional = [name for name, slot in own.items() if slot.option.is_positional]
        while positional and positional[-1] not in given and not command:
            positional.pop()
        words = [word for name in positional for word in self._values(name, own[name])]
        for name, slot in own.items():
            if name in given and name not in positional and slot.option.takes != Takes.COMMAND:
                words += self._phrase(name, slot)
        return [*words, command.word, *self._of(f"{commands}{command.word} ", given)] if command else words

    def _phrase(self, name: str, slot: Slot) -> list[str]:
        option, values = slot.option, self._values(name, slot)
        if option.takes in (Takes.NOTHING, Takes.TRUTH):
            is_denied = option.takes == Takes.TRUTH and values[0] == "0"
            return [option.word + "=false" * is_denied] * len(values)
        return [option.word, values[0]] * len(values) if option.takes == Takes.REPEATED else [option.word, *values]

    def _values(self, name: str, slot: Slot) -> list[str]:
        count = self._model.poly(slot.uses) if self._matters(slot.uses) else slot.option.counts[0]
        return [self._value(name, slot)] * min(count, _MOST_VALUES)

    def _value(self, name: str, slot: Slot) -> str:
        option = slot.option
        if (word := chosen_word(self._inputs, name)) is not None:
            return word
        if self._matters(slot.number):
            return str(self._model.poly(slot.number))
        if option.choices or name in self._inputs:
            return option.choices[0] if option.choices else str(self._inputs[name])
        if option.kind == Kind.TEXT:
            return "x" * max(self._model.poly(slot.length) if self._matters(slot.length) else 1, 1)
        return str(min(max(option.limits[0], 1), option.limits[1]))
