"""How each table is made: its own code and the settings that this reads, both found from the source text.

A step's code is its function, what that names in `steps`, and whole, each other module that those import.
Nothing is imported, so this is quick. A step is given only the settings found here, so none can be missed.
"""

import ast
import hashlib
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

from clv_pipeline.catalog import PACKAGE, catalog
from clv_pipeline.settings import Settings

_IMPORT = re.compile(r"^ *from (clv_pipeline[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Each starts with a fixed word, which is many times quicker to search for.
_READINGS = [re.compile(r"settings(?<!\wsettings)\.(\w+)"), re.compile(r"getvariable\('(\w+)'\)")]
_LIBRARIES = {
    "duckdb": ("duckdb",),
    "numpy": ("numpy",),
    "scipy": ("scipy",),
    "sklearn": ("scikit-learn",),
    "xgboost": ("xgboost", "xgboost-cpu"),
}
_SETTINGS = list(Settings.parse({}).for_models())
_BUILDER = Path(__file__).with_name("builder.py")

Source = tuple[Path, str | None]
"""A module and a name that it defines, or None for all of it."""


@dataclass(frozen=True)
class Recipe:
    code_version: str
    settings: frozenset[str]


@dataclass(frozen=True)
class _Piece:
    digest: str
    settings: frozenset[str]
    libraries: frozenset[str]
    uses: tuple[Source, ...]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def recipe(name: str) -> Recipe:
    table = catalog()[name]
    declared = repr(table.model_dump(exclude={"description"})).replace("\\'", "'")
    pieces = [_piece(declared + _text(_BUILDER), ())]
    settings = _settings_in(declared)
    waiting: list[Source] = [(_file(table.module), name)] if table.module else []
    seen = set(waiting)
    while waiting:
        pieces.append(piece := _read(*waiting.pop()))
        settings |= piece.settings
        waiting += set(piece.uses) - seen
        seen.update(piece.uses)
    libraries = sorted({library for piece in pieces for library in piece.libraries})
    versions = [_versions(library) for library in libraries]
    return Recipe(digest(sorted(piece.digest for piece in pieces), versions), settings)


def code_digest() -> str:
    """Of every table's code."""
    return digest([recipe(name).code_version for name in catalog()])


@cache
def _versions(library: str) -> list[str]:
    return sorted({found.version for name in _LIBRARIES[library] for found in distributions(name=name)})


def _settings_in(text: str) -> frozenset[str]:
    """An SQL variable is named after the setting that it comes from, as `horizon_days` is."""
    words = {word for reading in _READINGS for word in reading.findall(text)}
    return frozenset(name for name in _SETTINGS if any(word.startswith(name) for word in words))


def _piece(text: str, uses: tuple[Source, ...]) -> _Piece:
    libraries = {name for name in _LIBRARIES if f"import {name}" in text or f"from {name}" in text}
    return _Piece(digest(text), _settings_in(text), frozenset(libraries), uses)


@cache
def _read(path: Path, name: str | None) -> _Piece:
    if name is None:
        text = _text(path)
        uses = [
            _source(module, imported)
            for module, names in _IMPORT.findall(text)
            for imported in re.findall(r"(\w+)(?: as \w+)?", re.sub("#.*", "", names))
        ]
        return _piece(text + "".join(map(_text, _named_files(path, text))), tuple(uses))
    defined = _definitions(path)
    text, uses = "", []
    for node in defined.get(name, []):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith(PACKAGE.name):
            uses += [_source(str(node.module), one.name) for one in node.names if name == _bound(one)]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            text += f"import {getattr(node, 'module', None) or node.names[0].name} {name}"
        else:
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            text += "\n".join(_text(path).split("\n")[first - 1 : node.end_lineno])
            uses += [
                (path, part.id)
                for part in ast.walk(node)
                if isinstance(part, ast.Name) and part.id in defined
            ]
    return _piece(text, tuple(uses))


@cache
def _definitions(path: Path) -> dict[str, list[ast.stmt]]:
    """The statements at the top of a module, under each name that they bind."""
    defined: dict[str, list[ast.stmt]] = {}
    for node in ast.parse(_text(path)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = list(map(_bound, node.names))
        else:
            parts = (part for part in ast.walk(node) if isinstance(part, ast.Name))
            names = [part.id for part in parts if isinstance(part.ctx, ast.Store)]
        for name in names:
            defined.setdefault(name, []).append(node)
    return defined


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


@cache
def _source(module: str, name: str) -> Source:
    """What `from module import name` brings in."""
    if (path := _file(f"{module}.{name}")).exists() and name in (
        path.resolve().stem,
        path.resolve().parent.name,
    ):
        return path, None
    path = _file(module)
    return path, name if path.parent == PACKAGE / "steps" else None


@cache
def _file(module: str) -> Path:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _named_files(module: Path, text: str) -> list[Path]:
    """Those beside a module that it reads through `with_name`, such as templates."""
    named = [module.with_name(name) for name in re.findall(r'__file__\)\.with_name\("([^"]+)"\)', text)]
    return [file for path in named for file in [path, *sorted(path.rglob("[!.]*"))] if file.is_file()]


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="backslashreplace")
