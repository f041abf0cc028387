"""Starting, watching and ending programs. It is given directories, and knows no sandbox."""
