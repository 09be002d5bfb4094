"""Gitea and Forgejo, on any host: files, commits and the changes of a pull request."""

import re

from protocol.results import Page
from workers.site_readers.forges import diff_at, file_at
from workers.site_readers.visit import Visit


async def read(visit: Visit) -> Page | None:
    path = visit.path.rstrip("/")
    if found := re.fullmatch(r"(/.+?/.+?)/src/((?:branch|tag|commit)/.+/.+)", path):
        return await file_at(visit, f"{found[1]}/media/{found[2]}")  # `raw` gives LFS pointers.
    if re.search(r"(?<!/src)/commit/[0-9a-f]{7,64}$", path):
        return await diff_at(visit, f"{path}.patch")
    if re.search(r"/pulls/[0-9]+/files$", path):
        return await diff_at(visit, f"{path.removesuffix('/files')}.diff")
    return None
