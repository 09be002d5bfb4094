"""GitHub on loopback: one invented repository, with the API's paging, quota and errors.

The replies hold the fields that Frugal reads, typed as in GitHub's OpenAPI description.
"""

import time
from urllib.parse import parse_qsl, urlsplit

from tests.support.site import Site
from tests.workers.site_readers.kit import as_json, as_text

HOSTS = ("github.com", "api.github.com", "raw.githubusercontent.com", "media.githubusercontent.com")
TOKEN = "github_pat_0123456789invented"
DIFF = """\
diff --git a/tides.py b/tides.py
--- a/tides.py
+++ b/tides.py
@@ -1 +1 @@
-HEIGHT = 1
+HEIGHT = 2
diff --git a/README.md b/README.md
--- a/README.md
+++ b/README.md
@@ -1,2 +1,2 @@
 ```
-old
+new
"""


def comment(number, body, day=2, **fields):
    return {
        "id": number,
        "user": {"login": f"user{number}"},
        "body": body,
        "created_at": f"2026-03-{day:02}T10:00:00Z",
        "author_association": "NONE",
    } | fields


def issue(number, comments=0, **fields):
    return comment(number, "The gauge reads low.", day=1) | {
        "number": number,
        "title": "Wrong height at <noon>",
        "state": "open",
        "labels": [{"name": "bug"}],
        "comments": comments,
        "html_url": f"https://github.com/port/tides/issues/{number}",
        **fields,
    }


def pull(number, **fields):
    return issue(number, state="closed") | {
        "merged": True,
        "head": {"label": "port:fix"},
        "base": {"ref": "main"},
        "review_comments": 0,
        "changed_files": 2,
        "additions": 2,
        "deletions": 2,
        "html_url": f"https://github.com/port/tides/pull/{number}",
        **fields,
    }


def review(number, state, body="", day=5):
    fields = comment(number, body, day, state=state)
    date = fields.pop("created_at")
    return fields if state == "PENDING" else fields | {"submitted_at": date}


def release(tag, **fields):
    download = f"https://github.com/port/tides/releases/download/{tag}/tides.zip"
    return {
        "tag_name": tag,
        "name": None,
        "body": "# Fixed\r\nThe gauge.",
        "draft": False,
        "prerelease": False,
        "published_at": "2026-04-01T09:00:00Z",
        "assets": [{"browser_download_url": download}],
    } | fields


class GitHub(Site):
    quota = 60

    def api(self, path, value, *, private=False):
        def answer(visit):
            sent = visit.headers["Authorization"]
            if sent not in (None, f"Bearer {TOKEN}"):
                return as_json({"message": "Bad credentials"}, 401)
            was_spent, self.quota = not self.quota, max(self.quota - 1, 0)
            limits = {
                "x-ratelimit-remaining": str(self.quota),
                "x-ratelimit-reset": str(int(time.time()) + 1800),
            }
            if was_spent:
                return as_json({"message": "API rate limit exceeded"}, 403, limits)
            if private and not sent:
                return as_json({"message": "Not Found"}, 404, limits)
            if isinstance(value, str):
                return as_text(value)
            if not isinstance(value, list):
                return as_json(value, headers=limits)
            query = dict(parse_qsl(urlsplit(visit.path).query))
            size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
            if len(value) > size * page:
                limits["Link"] = f'<https://api.github.com/x?page={page + 1}>; rel="next"'
            return as_json(value[size * (page - 1) : size * page], headers=limits)

        self.routes[f"/api.github.com/repos/port/tides/{path}"] = answer

    def file(self, path, content, *, private=False):
        def answer(visit):
            allowed = (f"Bearer {TOKEN}",) if private else (f"Bearer {TOKEN}", None)
            is_shown = visit.headers["Authorization"] in allowed
            return as_text(content) if is_shown else as_text("404: Not Found", 404)

        self.routes[f"/raw.githubusercontent.com/port/tides/{path}"] = answer

    @property
    def api_paths(self):
        return [path for path in self.paths if path.startswith("/api.github.com/")]
