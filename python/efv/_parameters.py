"""An estimator's parameters, as scikit-learn's protocol wants them.

scripts/generate_parameters.py writes a constructor for each public estimator, from the library's
table of settings and from what the estimator's class declares.
"""

import functools
import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter
from typing import Any, ClassVar, TypeVar

from ._errors import warn
from ._keywords import check_keywords
from ._options import KEYWORDS, NEEDS, SETTINGS, unmet_needs
from ._types import Progress

P = TypeVar("P", bound="Parametrised")


class Generated:
    """The base of the generated classes, each of which holds one constructor."""


def _checked(construct: Callable[..., None]) -> Callable[..., None]:
    """Wrap a constructor so that efv, rather than Python, answers a keyword that it lacks."""
    names = inspect.signature(construct).parameters

    @functools.wraps(construct)
    def checked(self: "Parametrised", /, *arguments: Any, **keywords: Any) -> None:
        others = {name: keywords.pop(name) for name in list(keywords) if name not in names}
        others = {name: v for name, v in others.items() if v is not None or name not in SETTINGS}
        self._check_names(others, tuple(names)[1:])
        construct(self, *arguments, **keywords)
        self._pass_on(others)

    checked.__doc__ = None  # it has moved to the class
    return checked


def _with_section(text: str | None, section: str | None) -> str:
    """Put a section before the first of a numpydoc text's own."""
    summary, heading, rest = inspect.cleandoc(text or "").partition("\nAttributes\n---")
    return f"{summary}\n{inspect.cleandoc(section or '')}\n{heading}{rest}"


def _briefly(value: object) -> str:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    if isinstance(value, str | os.PathLike):
        return repr(value)
    return textwrap.shorten(repr(value), 100, placeholder=" ...")


class Parametrised:
    """An object whose state before a fit is its constructor's arguments."""

    # The needs of settings that it meets, as `NEEDS` names them.
    _handles: ClassVar[tuple[str, ...]] = ("images", "descriptors", "vectors", "answers", "classes")
    _positional: ClassVar[tuple[str, ...]] = ()  # the parameters that need no keyword
    _fixed: ClassVar[Mapping[str, Any]] = {}  # settings that are not the user's to choose
    _usual_recipe: ClassVar[str] = "default"  # for images, whose values the docstring gives
    _parameters: ClassVar[tuple[str, ...]] = ()  # of this class's constructor
    _keywords: ClassVar[tuple[str, ...]] = ()  # and those of its ancestors
    _is_open: ClassVar[bool] = True  # whether the constructor takes other settings too
    _passed_on: tuple[str, ...] = ()  # settings that were given, though they are no parameters

    progress: Progress | None = None
    """Is called with the stage, the steps done and their total, which is 0 if unknown."""

    def __init_subclass__(cls, **options: Any) -> None:
        """Take the parameters from the constructor, spelling out **settings if it has them."""
        super().__init_subclass__(**options)
        is_public = Generated in cls.__bases__[0].__bases__
        if is_public:
            cls.__doc__ = _with_section(cls.__doc__, cls.__init__.__doc__)
            cls.__init__ = _checked(cls.__init__)  # type: ignore[method-assign]
        if cls.__init__ is object.__init__:  # one of efv's own bases
            return
        _self, *declared = inspect.signature(cls.__init__).parameters.values()
        named = {p.name: p for p in declared if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        takes_any = any(p.kind is p.VAR_KEYWORD for p in declared)
        if "__init__" in vars(cls):
            cls._is_open = is_public or takes_any
        if takes_any:
            for name in cls._keywords:
                default = getattr(cls, name, None)
                named.setdefault(name, Parameter(name, Parameter.KEYWORD_ONLY, default=default))
        cls.__signature__ = inspect.Signature(list(named.values()))  # type: ignore[attr-defined]
        cls._parameters = tuple(named)
        cls._keywords = tuple(dict.fromkeys((*(() if is_public else cls._keywords), *named)))

    @classmethod
    def _check_names(cls, given: Iterable[str], known: tuple[str, ...]) -> None:
        """Refuse what is no parameter, except a setting that the library can store in the model."""
        for name in (name for name in given if name not in known):
            if name in cls._fixed:
                raise ValueError(f"{cls.__name__} always has {name}={cls._fixed[name]!r}")
            unmet = unmet_needs(name, cls._handles)
            if not unmet:
                check_keywords([name], known, cls.__name__)
            purpose = " and ".join(words for need, words in NEEDS.items() if need in unmet)
            text = f"{name!r} is a setting for {purpose}, and no parameter of {cls.__name__}"
            if unmet & {"images", "anomaly"}:
                raise ValueError(f"{text}; see AnomalyDetector" if "anomaly" in unmet else text)
            warn(f"{text}; it is passed on to the model")

    def _pass_on(self, settings: Mapping[str, Any]) -> None:
        """Keep settings that the constructor does not name."""
        vars(self).update(settings)
        if foreign := [name for name in settings if unmet_needs(name, self._handles)]:
            self._passed_on = tuple(dict.fromkeys((*self._passed_on, *foreign)))

    @classmethod
    def _with(cls: type[P], **settings: Any) -> P:
        """Construct with these settings, even those that a subclass's constructor does not take."""
        made = cls(**{name: settings.pop(name) for name in cls._parameters if name in settings})
        made._pass_on({name: value for name, value in settings.items() if value is not None})
        return made

    def _settings(self) -> dict[str, Any]:
        """Give the keywords for a fit. A subclass may use a foreign setting's name as it likes."""
        given = ((name, value) for name, value in vars(self).items() if value is not None)
        own = {n: v for n, v in given if n in self._passed_on or not unmet_needs(n, self._handles)}
        return {**own, **self._fixed}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return every parameter by its name."""
        names = (*self._parameters, *(self._passed_on if self._is_open else ()))
        return {name: getattr(self, name) for name in names}

    def _changed_params(self) -> dict[str, str]:
        """Spell briefly the parameters that are not at their defaults."""
        return {
            name: _briefly(value)
            for name, value in self.get_params().items()
            if value is not getattr(type(self), name, None)
        }

    def __repr__(self) -> str:
        given = (f"{name}={text}" for name, text in self._changed_params().items())
        return f"{type(self).__name__}({', '.join(given)})"


for _name in KEYWORDS:  # for a subclass whose constructor sets only some
    setattr(Parametrised, _name, None)
