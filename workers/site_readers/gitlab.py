"""GitLab, on any host: files, commits and the changes of a merge request."""

import re

from protocol.results import Page
from workers.site_readers.forges import diff_at, file_at
from workers.site_readers.visit import Visit


async def read(visit: Visit) -> Page | None:
    project, _, rest = visit.path.rstrip("/").partition("/-/")
    if rest.startswith("blob/"):
        return await file_at(visit, f"{project}/-/raw/{rest.removeprefix('blob/')}")
    if re.fullmatch(r"commit/[0-9a-f]{7,64}", rest):
        return await diff_at(visit, f"{project}/-/{rest}.patch")
    is_one_version = visit.query.keys() & {"commit_id", "diff_id", "start_sha"}
    if re.fullmatch(r"merge_requests/[0-9]+/diffs", rest) and not is_one_version:
        return await diff_at(visit, f"{project}/-/{rest.removesuffix('/diffs')}.diff")
    return None
