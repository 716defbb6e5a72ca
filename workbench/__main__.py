"""``python -m workbench``, for where the command is not on the path."""

from workbench.cli import main

main()
