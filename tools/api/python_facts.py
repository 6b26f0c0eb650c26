"""The Python package's public names and signatures. They are read from its source, so nothing need be built."""

import ast
from collections.abc import Iterator
from pathlib import Path

Definitions = dict[str, ast.ClassDef | ast.FunctionDef]

# Only the package makes these, so their constructors are its own affair.
GIVEN_OUT = {"Future", "Graph", "Loop"}
INTERNAL_METHODS = {"__del__", "__post_init__", "__slots__"}


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name not in INTERNAL_METHODS)


def function_facts(name: str, function: ast.FunctionDef, is_method: bool) -> Iterator[tuple[str, str]]:
    """A fact for each parameter, so that an optional one can be added."""
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    if "property" in decorators:
        yield name, "attribute"
        return
    given = function.args
    skipped = is_method and "staticmethod" not in decorators
    positional = [argument.arg for argument in given.posonlyargs + given.args][skipped:]
    defaults = dict(zip(positional[::-1], given.defaults[::-1], strict=False))
    keywords = [argument.arg for argument in given.kwonlyargs]
    defaults |= {key: value for key, value in zip(keywords, given.kw_defaults, strict=True) if value}
    required = [key for key in positional + keywords if key not in defaults]
    kind = "class method" if "classmethod" in decorators or "staticmethod" in decorators else "function"
    yield name, f"{kind} of ({', '.join(required)})"
    for key, value in defaults.items():
        place = f"position {positional.index(key)}" if key in positional else "keyword"
        yield f"{name}({key}=)", f"{place}, by default {ast.unparse(value)}"
    if given.vararg:
        yield f"{name}(*)", ""
    if given.kwarg:
        yield f"{name}(**)", ""


def assigned_names(statement: ast.stmt) -> Iterator[str]:
    """In a class's body, or on `self` in one of its methods."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            yield node.attr
        if (
            isinstance(node, ast.Name)
            and isinstance(node.ctx, ast.Store)
            and not isinstance(statement, ast.FunctionDef)
        ):
            yield node.id


def member_facts(name: str, owner: ast.ClassDef, definitions: Definitions) -> dict[str, dict[str, str]]:
    """By member, so that one replaces all that was known of the one that it overrides."""
    members: dict[str, dict[str, str]] = {}
    for base in map(ast.unparse, owner.bases):
        if isinstance(parent := definitions.get(base), ast.ClassDef):
            members |= member_facts(name, parent, definitions)
    for statement in owner.body:
        members |= {key: {f"{name}.{key}": "attribute"} for key in assigned_names(statement)}
        if isinstance(statement, ast.FunctionDef):
            members[statement.name] = dict(function_facts(f"{name}.{statement.name}", statement, is_method=True))
    return members


def class_facts(owner: ast.ClassDef, definitions: Definitions, public: list[str]) -> Iterator[tuple[str, str]]:
    yield owner.name, "class"
    for base in map(ast.unparse, owner.bases):
        if base in public or base not in definitions:
            yield f"{owner.name} is a {base}", ""
    if any("dataclass" in text and "kw_only" not in text for text in map(ast.unparse, owner.decorator_list)):
        fields = [ast.unparse(node.target) for node in owner.body if isinstance(node, ast.AnnAssign)]
        yield from ((f"{owner.name}({field}=)", f"position {place}") for place, field in enumerate(fields))
    for member, facts in member_facts(owner.name, owner, definitions).items():
        if is_public(member) and not (member == "__init__" and owner.name in GIVEN_OUT):
            yield from facts.items()


def package_facts(package: Path) -> Iterator[tuple[str, str]]:
    statements = [node for path in sorted(package.glob("*.py")) for node in ast.parse(path.read_text()).body]
    definitions = {node.name: node for node in statements if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    values = {ast.unparse(node.targets[0]): node.value for node in statements if isinstance(node, ast.Assign)}
    public = ast.literal_eval(values["__all__"])
    if "__version__" in values:
        yield "python __version__", "attribute"
    for definition in (definitions[name] for name in public):
        if isinstance(definition, ast.ClassDef):
            facts = class_facts(definition, definitions, public)
        else:
            facts = function_facts(definition.name, definition, is_method=False)
        yield from ((f"python {name}", fact) for name, fact in facts)
