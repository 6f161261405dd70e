"""The prompt of `releve sql`."""

import re
import readline
import shutil
import sys
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import duckdb
from platformdirs import user_state_path

from releve.pipeline.commands.terminal import Format
from releve.pipeline.query import Reader, without_traceback
from releve.sql import identifier
from releve.warehouse.errors import StudyError, did_you_mean, listing

_COMMANDS = {
    ".tables": ("", "List the tables."),
    ".macros": ("", "List the macros."),
    ".describe": ("NAME", "Say what a table and each of its columns hold, or what a macro does."),
    ".format": ("|".join(Format), "Choose how results are printed. Only csv and json give every row."),
    ".help": ("", "Show this."),
    ".quit": ("", "Leave, as Ctrl+D does."),
}
_KEYS = (
    "End a statement with ; to run it. Tab completes names, and the up arrow and Ctrl+R recall earlier statements. "
    "Ctrl+C stops a query, or drops what you have typed."
)
_HISTORY_LENGTH = 1000
_TABLES = """
    select view_name, comment from duckdb_views() where not internal
    union all select table_name, comment from duckdb_tables() order by 1
"""
# A geometry's type spells out its whole CRS.
_COLUMNS = """
    select table_name, column_name, if(data_type ilike 'geometry(%', 'geometry', lower(data_type)), comment
    from duckdb_columns() where not internal
"""
_MACROS = """
    select function_name, array_to_string(parameters, ', '), comment from duckdb_functions()
    where database_name = 'warehouse' order by 1
"""


class Prompt:
    def __init__(self, root: Path, output_format: str) -> None:
        self._reader = Reader(root)
        self._format = output_format
        self._unfinished = ""
        self._matches: list[str] = []
        # Not in the study's folder, which may be handed to others.
        self._history = user_state_path("releve") / "sql_history"

    def run(self) -> None:
        self._set_up_editing()
        print(f"The warehouse of {self._reader.root}. End a statement with ; or type .help.")
        with self._reader.connection, suppress(EOFError):
            self._reader.note_what_is_behind()
            while True:
                try:
                    self._take(input("    ... " if self._unfinished else "releve> "))
                except (KeyboardInterrupt, RuntimeError, duckdb.InterruptException) as error:
                    # DuckDB turns Ctrl+C into a RuntimeError, and its threads carry on until they are told.
                    self._reader.connection.interrupt()
                    self._unfinished = ""
                    print(f"\n{error}".rstrip(), file=sys.stderr)
                except (duckdb.Error, StudyError, OSError, UnicodeError) as error:
                    self._unfinished = ""
                    print(without_traceback(error), file=sys.stderr)
        print()

    def completions(self, before: str, word: str) -> list[str]:
        """For the word at the cursor. Columns are those of the tables that the statement names, if it names any."""
        if before.strip() == ".":
            names = [command.removeprefix(".") for command in _COMMANDS]
        elif before.split() == [".format"]:
            names = list(Format)
        else:
            names = [row[0] for row in self._rows(_TABLES) + self._rows(_MACROS)]
            if before.split() != [".describe"]:
                statement = f"{self._unfinished} {before} {readline.get_line_buffer()}"
                words, columns = set(re.findall(r"\w+", statement.lower())), self._rows(_COLUMNS)
                names += [row[1] for row in [row for row in columns if row[0].lower() in words] or columns]
                for (experiment,) in self._rows("select distinct experiment from warehouse.models"):
                    names += [f"predict_{experiment}", f"confidence_{experiment}"]
        matches = {name for name in names if name.lower().startswith(word.lower())}
        return sorted(name if name.isidentifier() or before.endswith('"') else identifier(name) for name in matches)

    def _take(self, line: str) -> None:
        if not self._unfinished and line.lstrip().startswith("."):
            self._remember(line)
            command, _, argument = line.strip().rstrip("; ").partition(" ")
            self._obey(command.lower(), argument.strip())
            return
        text = f"{self._unfinished}{line}\n"
        statements, self._unfinished = split_statements(text)
        if statements:
            self._remember(text)
            self._catch_up()
        for statement in statements:
            self._reader.print_result(statement, self._format)

    def _obey(self, command: str, argument: str) -> None:
        if command in (".quit", ".exit"):
            raise EOFError
        if command == ".help":
            _print_list([(f"{name} {takes}", does) for name, (takes, does) in _COMMANDS.items()])
            print()
            _print_text(_KEYS)
        elif command == ".format":
            if argument and argument.lower() not in list(Format):
                raise StudyError(f'There is no format "{argument}". The formats are {listing(Format)}.')
            self._format = argument.lower() or self._format
            print(f"Results are printed as {self._format}.")
        elif command in _COMMANDS:
            self._catch_up()
            if command == ".describe":
                self._describe(argument.strip("\"'"))
            else:
                _print_list(self._rows(_TABLES) if command == ".tables" else list(self._macros().values()))
        else:
            raise StudyError(f"There is no command {command}.{did_you_mean(command, _COMMANDS)} .help lists them.")

    def _describe(self, name: str) -> None:
        tables, macros = {table.lower(): comment for table, comment in self._rows(_TABLES)}, self._macros()
        if name.lower() in tables:
            _print_text(tables[name.lower()] or name)
            print()
            _print_list([row[1:] for row in self._rows(_COLUMNS) if row[0].lower() == name.lower()])
        elif name.lower() in macros:
            _print_list([macros[name.lower()]])
        else:
            problem = f'There is no table or macro "{name}".' if name else "Give a name, as in .describe accuracy."
            raise StudyError(f"{problem}{did_you_mean(name, [*tables, *macros])} .tables lists the tables.")

    def _macros(self) -> dict[str, tuple[str, str]]:
        return {name: (f"{name}({parameters})", comment) for name, parameters, comment in self._rows(_MACROS)}

    def _rows(self, sql: str) -> list[tuple[str, ...]]:
        return self._reader.connection.execute(sql).fetchall()

    def _catch_up(self) -> None:
        if self._reader.catch_up():
            print("Note: A run has published newer results, which are shown from here on.", file=sys.stderr)
            self._reader.note_what_is_behind()

    def _set_up_editing(self) -> None:
        readline.parse_and_bind("bind ^I rl_complete" if "libedit" in str(readline.__doc__) else "tab: complete")
        readline.set_completer(self._complete)
        readline.set_completer_delims(" \t\n.,;:()[]{}'\"=<>+-*/|")
        readline.set_auto_history(False)
        readline.set_history_length(_HISTORY_LENGTH)
        with suppress(OSError):
            readline.read_history_file(self._history)

    def _complete(self, word: str, position: int) -> str | None:
        if position == 0:
            self._matches = self.completions(readline.get_line_buffer()[: readline.get_begidx()], word)
        return self._matches[position] if position < len(self._matches) else None

    def _remember(self, text: str) -> None:
        """A statement comes back whole. On one line, though, a comment would swallow what follows it."""
        readline.add_history(text.strip() if "--" in text else text.strip().replace("\n", " "))
        with suppress(OSError):
            self._history.parent.mkdir(parents=True, exist_ok=True)
            readline.write_history_file(self._history)


def split_statements(text: str) -> tuple[list[str], str]:
    """The statements that a ; has ended, and the start of the next one. A ; in quotes or a comment ends none."""
    # The added ; is a token unless a quote or comment is still open. Tokens are located in bytes.
    data = f"{text}\n;".encode()
    starts = [start for start, _ in duckdb.tokenize(data.decode())]
    ends = [0, *(start + 1 for start in starts if data[start:].startswith(b";") and start < len(data) - 1)]
    is_finished = [start for start in starts if start >= ends[-1]] == [len(data) - 1]
    statements = [data[start:end].decode().strip() for start, end in pairwise(ends)]
    return statements, "" if is_finished else data[ends[-1] : -2].decode()


def _print_list(rows: Sequence[Sequence[str]]) -> None:
    """In columns, with the last one wrapped, since a result's table would cut a description short."""
    widths = [max(map(len, column)) for column in list(zip(*rows, strict=True))[:-1]]
    for *names, description in rows:
        start = "".join(f"{name:{width}}  " for name, width in zip(names, widths, strict=True))
        if len(start) > shutil.get_terminal_size().columns // 2:
            print(start.rstrip())
            start = "    "
        _print_text(description or "", start)


def _print_text(text: str, start: str = "") -> None:
    width = shutil.get_terminal_size().columns - 1
    lines = textwrap.fill(text, width, initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False)
    print(lines or start.rstrip())
