"""Name the scene of a recording, with models small enough for a microcontroller."""

from argparse import ArgumentParser, Namespace

from earmark.cli.scenes import budget, classify, evaluate, export, search, train


def configure(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (classify, budget, export, train, evaluate, search):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(action=module.run)


def run(arguments: Namespace) -> int:
    status: int = arguments.action(arguments)
    return status
