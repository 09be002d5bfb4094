from contextlib import aclosing

from protocol.errors import Cause
from workers.browser.renderer import Renderer
from workers.parsers import ParserPool
from workers.runtime import load_settings, run, serve


async def main() -> None:
    executable = str(load_settings().options.get("executable", ""))
    async with ParserPool() as parsers, aclosing(Renderer(parsers, executable)) as renderer:
        await serve(renderer.browse, slow=Cause.TARGET)


if __name__ == "__main__":
    run(main())
