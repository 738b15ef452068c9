"""The families together: their settings and calls, and which of them answers a test."""

from dataclasses import dataclass
from functools import cached_property

from bayesdsl.errors import SpecError, listing
from bayesdsl.interpreter.clauses import Clauses, key_of
from bayesdsl.interpreter.common import COMMON, HINTS
from bayesdsl.interpreter.family import Family
from bayesdsl.interpreter.files import Files, Opener
from bayesdsl.interpreter.settings import Expression, Setting


@dataclass(frozen=True)
class Language:
    families: tuple[Family, ...]
    prior_hint: str | None = None  # for a `prior:` that goes unused
    monitoring_hint: str | None = None  # for a test that cannot be sequential

    @cached_property
    def declared(self) -> tuple[Setting[object], ...]:
        """Every setting. Several families may each declare one of the same name."""
        return tuple(dict.fromkeys([*COMMON, *(s for family in self.families for s in family.settings)]))

    @cached_property
    def settings(self) -> dict[str, str]:
        """The name of each setting, by its key."""
        return {key_of(setting): setting.name for setting in self.declared}

    @cached_property
    def unused(self) -> dict[str, str]:
        """Why a setting may have gone unused, by its key."""
        return {key_of(setting): setting.unused for setting in self.declared if setting.unused}

    @cached_property
    def samples(self) -> frozenset[str]:
        """The keys of the settings that take typed observations."""
        return frozenset(key_of(setting) for setting in self.declared if setting.sample)

    @cached_property
    def calls(self) -> tuple[str, ...]:
        return tuple(call for family in self.families for call in family.calls)

    @cached_property
    def naming_columns(self) -> frozenset[str]:
        """The keys of the settings and calls whose words may be columns of `data`."""
        settings = (each for each in self.declared if isinstance(each, Expression) and each.names_columns)
        return frozenset([*map(key_of, settings), *(f"{call}()" for call in self.calls)])

    @cached_property
    def hints(self) -> dict[str, str]:
        """What to write in place of a setting of another tool."""
        hints = dict(HINTS)
        for family in self.families:
            hints |= family.hints
        for setting in self.declared:
            hints |= dict.fromkeys(setting.known_as, f"did you mean `{setting.name}`?")
        return hints

    def opener(self, files: Files, clauses: Clauses) -> Opener:
        seeking = (call for family in self.families if family.seeks_far_values for call in family.calls)
        return Opener(files, clauses, self.naming_columns, any(clauses.has(f"{call}()") for call in seeking))

    def family(self, clauses: Clauses, opener: Opener) -> Family:
        matches = [family.match(clauses, opener) for family in self.families]
        if not max(matches):
            ways = listing((family.example for family in self.families if family.example), "or")
            raise SpecError("there is nothing to test here", clauses.span, f"state {ways}")
        return self.families[matches.index(max(matches))]
