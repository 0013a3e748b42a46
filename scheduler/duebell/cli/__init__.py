"""The `duebell` command. Each subcommand's module is imported only when it is needed."""

import gc
import sys
from functools import partial
from importlib import import_module
from typing import Any

import click

from duebell.cli.failures import escaped_errors
from duebell.errors import DuebellError
from duebell.process.privacy import hide_secrets

# Command → module. The function has the command's name, with `_command` appended.
_COMMANDS = {
    "up": "up",
    "serve": "serve",
    "worker": "worker",
    "sync": "sync",
    "schedules": "schedules",
    "freezes": "pauses",
    "calendars": "calendars",
    "runs": "runs",
    "why": "insight",
    "report": "report",
    "events": "events",
    "status": "status",
    "doctor": "doctor",
    "acl": "acl",
    "tokens": "tokens",
    "notify": "notify",
    "next": "next",
    "forecast": "insight",
    "validate": "catalog",
    "diff": "review",
    "render": "review",
    "apply": "catalog",
    "actions": "actions",
    "schema": "catalog",
    "convert": "convert",
    "export": "transfer",
    "import": "transfer",
    "accept-data-loss": "doctor",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"duebell.cli.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    @escaped_errors()
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args)

    @escaped_errors()
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DuebellError as error:
            from duebell.cli.output import printable

            click.echo(f"Error: {printable(str(error), lines=True)}", err=True)
            sys.exit(1)


@click.group(
    "duebell",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="duebell")
@click.option("--redis-url", metavar="URL", help="The store; every subcommand takes this too.")
@click.option("--namespace", metavar="NAME", help="The prefix of keys and queues; likewise.")
def main(redis_url: str | None, namespace: str | None) -> None:
    """A distributed cron scheduler for Redis and Valkey.

    \b
    Examples:
      duebell up --import app
      duebell schedules create --agent rotate_keys --cron "0 4 * * MON"
      duebell runs list
      duebell why rotate_keys
    """
    hide_secrets()
    # With Python's own threshold, collecting takes a fifth of a long list's or an import's time.
    context = click.get_current_context()
    if context.invoked_subcommand in ("schedules", "sync", "export", "import"):
        context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(50_000)
