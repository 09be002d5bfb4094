"""What `frugal config` does to the user's file.

billed_keys.py  giving a free provider its price along with a key that is billed
catalog.py      which keys there are, and reading a value typed for one
editing.py      changing the file, with its comments kept and the result checked first
listing.py      the values in force and their sources, with secrets hidden
yaml_import.py  importing the Go router's models.yaml
"""
