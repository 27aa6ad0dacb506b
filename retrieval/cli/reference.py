"""Writes docs/commands.md from the commands' own help: `make docs`."""

import click

from retrieval.cli import COMMANDS, protolens

_INTRODUCTION = """# Commands

Results go to stdout, progress and notices to stderr. Rows are a table on a terminal and
tab-separated in a pipe; `--json` prints one object a line and `--csv` a table with every key.
Paths are absolute. The exit status is 0 when done, 1 when nothing matched or a part failed,
and 2 after an error.

For completion in bash, add `eval "$(_PROTOLENS_COMPLETE=bash_source protolens)"` to `~/.bashrc`;
zsh and fish take `zsh_source` and `fish_source`.

`make docs` writes this page from the commands' help.
"""


def reference() -> str:
    """The whole page."""
    root = click.Context(protolens, info_name="protolens", terminal_width=100)
    sections = [_INTRODUCTION]
    for name in COMMANDS:
        command = protolens.get_command(root, name)
        assert command
        text = command.get_help(click.Context(command, root, name))
        sections.append(f"## {name}\n\n```text\n{text}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    print(reference(), end="")
