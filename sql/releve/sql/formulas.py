"""Formulas of indices: parsed as arithmetic and translated to SQL, never run as Python."""

import ast
import cmath
import operator
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple


class FormulaError(ValueError):
    """Says what is wrong with a formula. The caller adds where it stands."""


class _Operation(NamedTuple):
    sql: Callable[..., str]
    number: Callable[..., complex]


def _peak_sql(*terms: str) -> str:
    cases = " ".join(f"when {value} then {place}" for value, place in zip(terms[::2], terms[1::2], strict=True))
    return f"(case greatest({', '.join(terms[::2])}) {cases} end)"


def _real(number: complex) -> float:
    return number.real


_OPERATIONS: dict[type | str, _Operation] = {
    ast.Add: _Operation("({} + {})".format, operator.add),
    ast.Sub: _Operation("({} - {})".format, operator.sub),
    ast.Mult: _Operation("({} * {})".format, operator.mul),
    ast.Div: _Operation("({} / {})".format, operator.truediv),
    ast.Pow: _Operation("pow({}, {})".format, operator.pow),
    ast.USub: _Operation("(- {})".format, operator.neg),
    ast.UAdd: _Operation(str, operator.pos),
    "abs": _Operation("abs({})".format, abs),
    "sqrt": _Operation("pow({}, 5e-1)".format, cmath.sqrt),
    "ln": _Operation("try(ln({}))".format, cmath.log),
    "max": _Operation(lambda *terms: f"greatest({', '.join(terms)})", lambda *terms: max(terms, key=_real)),
    "min": _Operation(lambda *terms: f"least({', '.join(terms)})", lambda *terms: min(terms, key=_real)),
    "sum": _Operation(lambda *terms: f"list_sum([{', '.join(terms)}])", lambda *terms: sum(terms)),
    # Takes values and their places by turns, and gives the place of the greatest.
    "peak": _Operation(_peak_sql, lambda *terms: 0),
}
_OF_ONE_VALUE = ("abs", "sqrt", "ln")


def as_sql(formula: str, columns: Mapping[str, str], constants: Mapping[str, float]) -> str:
    """In double precision. Where it is undefined, it is null, NaN or infinite."""

    def term(value: str | float) -> str:
        number = constants.get(value) if isinstance(value, str) else value
        return f"{columns[str(value)]}::double" if number is None else f"({number:.17e})"

    return _fold(formula, term, lambda operation: operation.sql)


def symbols_of(formula: str) -> tuple[str, ...]:
    """Its bands and constants. Raises FormulaError unless it is plain arithmetic."""
    found: set[str | float] = set()
    _fold(formula, found.add, lambda _: lambda *_: None)
    return tuple(sorted(term for term in found if isinstance(term, str)))


def needs_reflectance(formula: str, bands: Collection[str], constants: Mapping[str, float]) -> bool:
    """Whether the index would rank cells differently if all bands were in another unit, as EVI would."""

    def value(unit: float, step: float) -> complex:
        values = {band: unit * (0.11 + step * place**1.5) for place, band in enumerate(sorted(bands))} | {**constants}
        return _fold(formula, lambda term: complex(values.get(term, term)), lambda operation: operation.number)

    try:
        plain, scaled = ([value(unit, step) for step in (0.013, 0.029, 0.047)] for unit in (1, 100))
    except (ArithmeticError, ValueError):
        return True
    # Another unit may stretch and shift an index, but no more.
    crossed = [(a[1] - a[0]) * (b[2] - b[0]) for a, b in ((plain, scaled), (scaled, plain))]
    return not cmath.isclose(*crossed, rel_tol=1e-6, abs_tol=1e-12)


def _fold(formula: str, term: Callable[[Any], Any], applying: Callable[[_Operation], Callable[..., Any]]) -> Any:
    def walk(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e38:
                return term(float(number))
            case ast.Name(id=symbol):
                return term(symbol)
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATIONS:
                return applying(_OPERATIONS[type(sign)])(walk(operand))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATIONS:
                return applying(_OPERATIONS[type(sign)])(walk(left), walk(right))
            case ast.Call(func=ast.Name(id=name), args=[_, *more] as terms, keywords=[]) if name in _OPERATIONS:
                if not (more and name in _OF_ONE_VALUE) and not (name == "peak" and len(terms) % 2):
                    return applying(_OPERATIONS[name])(*map(walk, terms))
        raise FormulaError(
            f"{ast.unparse(node)} is not allowed. Use + - * / ^, abs, sqrt, ln, min and max, and a point in decimals."
        )

    return walk(_parsed(formula))


@lru_cache(maxsize=4096)
def _parsed(formula: str) -> ast.expr:
    try:
        return ast.parse(formula.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise FormulaError("it is not arithmetic. Check its brackets, and write * for every product.") from None
