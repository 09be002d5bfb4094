"""Fetches the page from this machine and reads it here. Free, and needs nothing."""

import asyncio

from workers.parsers import ParserPool
from workers.runtime import run


async def main() -> None:
    async with ParserPool() as parsers:
        await asyncio.sleep(0)  # The first parser starts, and loads while we import the rest.
        from workers.readers.local import serve_pages

        await serve_pages(parsers)


if __name__ == "__main__":
    run(main())
