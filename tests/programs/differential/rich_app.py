import sys

from rich.console import Console
from rich.progress import Progress

with Console(stderr=True).status("working"):
    print("data")
with Progress():
    print("error", file=sys.stderr)
Console().print("[red]red[/]", "word " * 30)
