from fencepost.cli import command

command()
