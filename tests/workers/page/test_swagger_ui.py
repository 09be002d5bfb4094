"""An API's page, as Swagger UI renders it."""

from mcp_front.shaping.excerpts import View, excerpt
from tests.workers.page.helpers import URL, read


def operation(path, state="", body=""):
    return (
        f"<div class='opblock {state}'><div class=opblock-summary><button>"
        f"<span class=opblock-summary-method>GET</span><div><span data-path=/{path}>"
        f"<a href='#/port/{path}'>/{path}</a></span>"
        f"<div class=opblock-summary-description>Lists {path}</div></div></button></div>"
        f"<div class=opblock-body>{body}</div></div>"
    )


def test_operations_are_headings_and_the_servers_are_named():
    responses = (
        "<h4>Responses</h4><div class=try-out><button>Try it out</button></div><table>"
        "<tr class=responses-header><td>Code<td>Links<tr><td>200<td class=response-col_links>"
        "<i>No links</i></table>"
    )
    html = (
        "<div class=swagger-ui><div class=info><h1 class=title>Port<small><pre>1.2</pre></small>"
        "</h1></div><div class=servers><select><option>https://a.example/v1"
        "<option>https://b.example/v1</select></div>"
        f"{operation('tides', 'is-open', responses)}{operation('fees', 'opblock-deprecated')}</div>"
    )

    assert read(html, rendered=True).markdown.split("\n\n") == [
        "# Port (1.2)",
        "https://a.example/v1, https://b.example/v1",
        "#### GET /tides",
        "Lists tides",
        "##### Responses",
        "200",
        "#### GET /fees",
        f"Lists fees (deprecated) [Details]({URL}#/port/fees)",
    ]


async def test_a_path_finds_its_operation_whole():
    operations = operation("port/tideLog", "is-open", "<p>Give a day.") + operation("port/fees")
    page = read(f"<div class=swagger-ui>{operations}</div>", rendered=True)

    text = (await excerpt(page, View(600, question="/port/tideLog"))).texts["markdown"]

    assert text == "#### GET /port/tideLog\n\nLists port/tideLog\n\nGive a day."
