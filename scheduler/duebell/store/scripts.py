"""Assembles a script from its file under lua/ and the modules that it requires, and no others.

Keys (`K.name`) and constants (`C.name`) are written into the text, so they cost nothing to look up.
That is, for the default namespace. All others share one text, which builds its keys as it starts:
a copy for each would take over a megabyte, in the process and on the server, and time to load.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from duebell.store.keys import DEFAULT_NAMESPACE, Keys
from duebell.store.settings import CONSTANTS

_FOLDER = Path(__file__).with_name("lua")
# A module's name is unique, whichever folder of lib/ it is in.
_LIBRARY = {p.stem: f"lib/{p.parent.name}/{p.stem}" for p in _FOLDER.glob("lib/*/*.lua")}
# Every script has these without asking. `meta` is what refuses a newer format.
_PRELUDE = ("calls", "values", "budget", "meta")
_REQUIRE = re.compile(r"require\('\w+\.(\w+)'\)")
_REQUIRE_ONCE = (
    "function require(name) loaded[name] = loaded[name] or load(name) return loaded[name] end"
)
_NAMED = re.compile(r"\b([KC])\.(\w+)")
_ANY_NAMESPACE = "ANY-NAMESPACE"
_POSITION = re.compile(r"user_script:(\d+)")
# Where an error was passed on, which says nothing once it names the line where it arose.
_TRAILER = re.compile(r" script: [0-9a-f]{40}, on @user_script:\d+\.?$")


@dataclass(frozen=True, slots=True)
class Script:
    source: str
    sha: str
    call: tuple[object, ...]  # The command that runs it, up to its arguments.
    files: tuple[tuple[int, str], ...]  # The line of `source` at which each begins.

    def locate(self, error: str) -> str:
        """The server's error, with real files and lines."""
        return _POSITION.sub(lambda found: self._position(int(found[1])), _TRAILER.sub("", error))

    def _position(self, line: int) -> str:
        start, name = max((entry for entry in self.files if entry[0] <= line), default=(1, "?"))
        return f"lua/{name}.lua:{line - start + 1}"


class _Text(NamedTuple):
    source: str
    sha: str
    files: tuple[tuple[int, str], ...]


def assemble(name: str, keys: Keys) -> Script:
    shared = keys.namespace != DEFAULT_NAMESPACE
    spelt = Keys(_ANY_NAMESPACE, tagged=keys.tagged) if shared else keys
    text = _write(name, tuple(vars(spelt).items()), shared=shared)
    # While a Cluster moves a hash slot key by key, a script would fail at the first key that is not
    # there, with its earlier writes done. One that declares a missing key is refused whole instead.
    # Likewise a proxy refuses these two if it would put them on different shards.
    call = ("EVALSHA", text.sha, 2, keys.meta, keys.void)
    return Script(text.source, text.sha, call, text.files)


@cache
def _write(name: str, spelt: tuple[tuple[str, object], ...], *, shared: bool) -> _Text:
    keys = dict(spelt)
    # The flags make the server refuse a script whole when it is read-only or out of memory.
    flags, _, body = _read(name).partition("\n")
    lines, files = [flags, "local args, loaded = cmsgpack.unpack(ARGV[1]), {}"], []

    def include(file: str, opening: str, text: str, closing: str) -> None:
        lines.append(opening)
        files.append((len(lines) + 1, file))
        lines.extend([*text.splitlines(), closing])

    for module in _PRELUDE:
        include(_LIBRARY[module], f"local {module} = (function()", _module(module), "end)()")
        if module == "calls":
            lines.append(
                "local call, try, later, bulk = calls.call, calls.try, calls.later, calls.bulk"
            )
    # The server runs all this anew for each call. As branches of one function, the modules that a
    # call does not require cost it nothing.
    lines.append("local require local function load(name)")
    for module in _modules(body):
        include(_LIBRARY[module], f"if name == '{module}' then", _module(module), "end")
    lines.append("end")
    lines.append(_REQUIRE_ONCE)
    include(name, "return calls.run(function()", f"\n{body}", "end)")
    constants = CONSTANTS | {"writes": "no-writes" not in flags}
    tables: dict[str, Mapping[str, object]] = {"C": constants}
    if shared:
        used = {key for table, key in _NAMED.findall("\n".join(lines)) if table == "K"}
        built = _literal({key: keys[key] for key in sorted(used)})
        lines[1] += " local namespace = KEYS[1]:match('[%w_-]+') local K = "
        lines[1] += built.replace(_ANY_NAMESPACE, "' .. namespace .. '")
    else:
        tables["K"] = keys

    def fill(found: re.Match[str]) -> str:
        return f"({_literal(tables[found[1]][found[2]])})" if found[1] in tables else found[0]

    source = _NAMED.sub(fill, _REQUIRE.sub(r"require('\1')", "\n".join(lines)))
    sha = hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
    return _Text(source, sha, tuple(files))


def _modules(body: str) -> list[str]:
    """Each after those that it requires."""
    ordered: list[str] = []

    def visit(module: str) -> None:
        if module not in ordered:
            for required in _REQUIRE.findall(_read(_LIBRARY[module])):
                visit(required)
            ordered.append(module)

    for module in _REQUIRE.findall(body):
        visit(module)
    return ordered


@cache
def _module(name: str) -> str:
    """Its table is made with room for its functions: growing it costs as much as making them."""
    text = _read(_LIBRARY[name])
    room = "".join(f"{f} = nil, " for f in re.findall(rf"^function {name}\.(\w+)", text, re.M))
    return re.sub(rf"^local {name} = \{{", rf"\g<0>{room}", text, count=1, flags=re.M)


@cache
def _read(name: str) -> str:
    return (_FOLDER / f"{name}.lua").read_text("utf-8")


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "{" + ", ".join(map(_literal, value)) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        escaped = re.sub(rb"[^\w:.-]", lambda byte: b"\\%03d" % byte[0][0], value.encode())
        return f"'{escaped.decode()}'"
    return str(value)
