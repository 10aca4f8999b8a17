"""Data flows one way: each part of the package imports only from the parts above it."""

import ast
import graphlib
import re
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "ethik_widget"
LAYERS = [
    {"cache", "files", "messages", "progress", "version"},
    {"engine"},
    {"inference"},
    {"inputs"},
    {"stress"},
    {"indicators"},
    {"analysis"},
    {"charts"},
    {"report"},
    {"audit", "image_audit", "training"},
    {"widget"},
    {"compat"},
    {"datasets"},
    {"__init__"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
SOURCES = [path for path in sorted(PACKAGE.rglob("*.py")) if "rebuild" not in path.parts]


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imports_of(path):
    """Every dotted name that a file imports, inside functions too."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def depth_of(imported):
    library, _, inside = imported.partition(".")
    return DEPTH.get(inside.partition(".")[0], len(LAYERS)) if library == PACKAGE.name else -1


def test_every_part_has_a_layer():
    assert {part_of(path) for path in SOURCES} == set(DEPTH)


@pytest.mark.parametrize("part", sorted(DEPTH, key=lambda part: (DEPTH[part], part)))
def test_a_part_imports_only_from_the_parts_above_it(part):
    from_below = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in SOURCES
        if part_of(path) == part
        for name in imports_of(path)
        if depth_of(name) > DEPTH[part]
    ]
    assert from_below == []


def test_no_modules_import_each_other_in_a_circle():
    modules = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in SOURCES}
    needs = {
        module: {part for name in imports_of(path) for part in (name, name.rpartition(".")[0])}
        for module, path in modules.items()
    }
    graphlib.TopologicalSorter({name: needs[name] & set(modules) for name in modules}).prepare()


def test_the_engine_knows_no_pandas():
    names = [name for path in SOURCES if part_of(path) == "engine" for name in imports_of(path)]
    assert [name for name in names if name.startswith("pandas")] == []


def test_the_declared_dependencies_are_those_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    imported = {name.partition(".")[0] for path in SOURCES for name in imports_of(path)}
    # These two are imported only for those who pass one of their objects.
    extras = {
        re.match(r"[\w-]+", line)[0]
        for name in ("report", "fast", "dask")
        for line in project["optional-dependencies"][name]
    }
    declared |= extras
    libraries = imported - {*sys.stdlib_module_names, PACKAGE.name, "sklearn", "pyarrow"}
    assert {{"PIL": "pillow"}.get(name, name.lower()) for name in libraries} == declared


def test_an_audit_loads_no_plotting_or_widget_library():
    script = (
        "import sys, ethik_widget as ew\n"
        "ew.Audit({'age': range(50)}, [row / 50 for row in range(50)]).curves()\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert {"matplotlib", "bqplot", "ipywidgets", "sklearn", "dask"} & set(loaded) == set()
