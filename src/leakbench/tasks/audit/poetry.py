"""Poetry's way to write a dependency."""

from leakbench.tasks.audit.document import as_list
from leakbench.tasks.audit.inventory import (
    MAX_LINE,
    NAME,
    NOT_A_RELEASE,
    NOT_READABLE,
    Inventory,
    entry_of,
)
from leakbench.tasks.audit.ranges import Range


def parse_range(text: object) -> Range:
    """Such as ^1.2, ~1.4, 1.4.0 or `>=1 <2 || 3.*`. Raises ValueError."""
    from poetry.core.constraints.version import parse_constraint

    if not isinstance(text, str) or len(text) > MAX_LINE:
        raise ValueError("not a range")
    alternatives = str(parse_constraint(text or "*")).split(" || ")
    return Range.parse(*("" if a == "*" else "==" * a[0].isdigit() + a for a in alternatives))


def add_dependency(inventory: Inventory, name: str, value: object, source: str, group: str) -> None:
    """A range, a table, or a list of tables. Pipfiles and pixi's PyPI tables are a subset."""
    if not NAME.fullmatch(name):
        return inventory.skip(source, name, NOT_READABLE)
    for one in as_list(value or "*"):
        table = one if isinstance(one, dict) else {"version": one}
        if table.keys() & {"git", "path", "url", "file"}:
            if table.get("path") != ".":
                inventory.skip(source, name, NOT_A_RELEASE)
            continue
        version = table.get("version", "*")
        try:
            allowed, marker = parse_range(version), _marker(table)
        except ValueError:
            inventory.skip(source, f"{name} {version}", NOT_READABLE)
        else:
            own = group or ("optional" if table.get("optional") else "")
            inventory.entries.append(entry_of(name, allowed, source, marker, own))


def _marker(table: dict[str, object]) -> str:
    parts = [str(table["markers"])] if "markers" in table else []
    if platform := table.get("platform") or table.get("sys_platform"):
        parts.append(
            f'sys_platform == "{platform}"'
            if str(platform).isalnum()
            else f"sys_platform {platform}"
        )
    if "python" in table:
        parts.append(
            " or ".join(
                " and ".join(
                    f'python_full_version {i.operator} "{i.version}"' for i in sorted(one, key=str)
                )
                for one in parse_range(table["python"]).alternatives
            )
        )
    parts = list(filter(None, parts))
    return parts[0] if len(parts) == 1 else " and ".join(f"({part})" for part in parts)
