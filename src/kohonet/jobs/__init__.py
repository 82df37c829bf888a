"""From files to files: what the commands do, for tables of any size."""
