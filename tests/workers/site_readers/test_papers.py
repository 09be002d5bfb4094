"""arXiv, PubMed and PMC. The papers are invented."""

import pytest

from protocol.errors import Failure
from tests.support.providers.base import query_of
from tests.support.site import PARAGRAPH, Response, Site, article
from tests.workers.page.helpers import pdf
from tests.workers.site_readers.kit import frugal
from workers.site_readers.document import read_site

NCBI = "eutils.ncbi.nlm.nih.gov"
PARAGRAPHS = "".join(
    f'<div class="ltx_para"><p class="ltx_p">{n}. {PARAGRAPH}</p></div>' for n in range(3)
)
LATEXML = f"""<!DOCTYPE html><html><head><title>On tides</title></head><body>
<div class="ltx_page_main"><article class="ltx_document"><h1 class="ltx_title">On tides</h1>
<section id="S1" class="ltx_section"><h2 class="ltx_title">1 Records</h2>{PARAGRAPHS}</section>
<section id="S2" class="ltx_section"><h2 class="ltx_title">2 Model</h2><div class="ltx_para">
<p class="ltx_p">The height of the water at the harbour mouth is <math alttext="h^{{2}}"><msup>
<mi>h</mi><mn>2</mn></msup></math> on most days.</p><table class="ltx_equationgroup">
<tr class="ltx_equation"><td><math alttext="\\displaystyle a"></math></td>
<td><math alttext="\\displaystyle=|b|"></math></td><td>(1)</td></tr><tr class="ltx_equation"><td>
</td><td><math alttext="=c"></math></td><td>(2)</td></tr></table><ul class="ltx_itemize"><li>
<span class="ltx_tag">•</span><p>Spring tides are the highest.</p></li></ul></div>
</section></article></div>"""
PUBMED = """<?xml version="1.0" ?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">
<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID Version="1">11</PMID><Article>
<Journal><JournalIssue><Volume>4</Volume><Issue>2</Issue><PubDate><Year>2020</Year><Month>Mar</Month>
</PubDate></JournalIssue><Title>Harbour Medicine</Title></Journal>
<ArticleTitle>Seasickness in <i>Larus</i> keepers.</ArticleTitle>
<Pagination><MedlinePgn>1-9</MedlinePgn></Pagination><Abstract>
<AbstractText Label="METHODS">We asked <i>all</i> keepers.</AbstractText>
<AbstractText Label="RESULTS">Few were ill (p &lt; 0.05).</AbstractText></Abstract>
<AuthorList><Author><LastName>Gull</LastName><ForeName>A</ForeName></Author>
<Author><CollectiveName>Tide Group</CollectiveName></Author></AuthorList></Article>
<CommentsCorrectionsList><CommentsCorrections RefType="RetractionIn">
<RefSource>Harb Med. 2021</RefSource><PMID>12</PMID></CommentsCorrections></CommentsCorrectionsList>
</MedlineCitation>
<PubmedData><ArticleIdList><ArticleId IdType="pmc">PMC21</ArticleId></ArticleIdList>
<ReferenceList><Reference><ArticleIdList><ArticleId IdType="doi">10.0/cited</ArticleId>
</ArticleIdList></Reference></ReferenceList></PubmedData></PubmedArticle></PubmedArticleSet>"""
FRONT = """<front><journal-meta><journal-title-group><journal-title>Harbour Medicine</journal-title>
</journal-title-group></journal-meta><article-meta><title-group><article-title>Seasickness
</article-title></title-group><contrib-group><contrib contrib-type="author"><name><surname>Gull
</surname><given-names>A</given-names></name></contrib><contrib contrib-type="editor"><name>
<surname>Skua</surname></name></contrib></contrib-group><pub-date><day>3</day><month>9</month>
<year>2021</year></pub-date><permissions><license><license-p>CC BY 4.0</license-p></license>
</permissions><abstract><p>Few were ill.</p></abstract></article-meta></front>"""
BODY = r"""<body><sec id="s1"><label>1</label><title>Methods</title><p>As before
[<xref rid="r1">1</xref>], with <inline-formula><mml:math><mml:msup><mml:mi>x</mml:mi><mml:mn>2
</mml:mn></mml:msup></mml:math></inline-formula> and <inline-formula><alternatives><inline-graphic/>
<tex-math>\documentclass{minimal}\begin{document}$$\alpha$$\end{document}</tex-math></alternatives
></inline-formula>.</p><sec id="s1a"><title>Boats</title><p>Two kinds:<list list-type="order">
<list-item><p>Ferries</p></list-item><list-item><p>Tugs</p></list-item></list></p>
<table-wrap id="t1"><label>Table 1</label><caption><p>Crews</p></caption><table><thead><tr>
<th>Boat</th><th>Ill</th></tr></thead><tbody><tr><td>Tug</td><td>3</td></tr></tbody></table>
</table-wrap></sec></sec></body><back><ref-list><ref id="r1"><label>1.</label><element-citation>
<person-group><name><surname>Tern</surname><given-names>B</given-names></name><name><surname>Auk
</surname></name></person-group><source>Waves</source><year>1999</year></element-citation></ref>
<ref><mixed-citation><source>Foam</source><volume>7</volume>: 1</mixed-citation></ref>
</ref-list></back>"""


def jats(content):
    namespace = 'xmlns:mml="http://www.w3.org/1998/Math/MathML"'
    return f"<pmc-articleset><article {namespace}>{content}</article></pmc-articleset>"


def efetch(visit):
    fields = query_of(visit)
    assert (fields["retmode"], fields["tool"]) == ("xml", "frugal")
    records = {
        ("pubmed", "11"): PUBMED,
        ("pmc", "21"): jats(FRONT + BODY),
        ("pmc", "22"): jats(f"<!--The publisher does not allow the full text.-->{FRONT}"),
    }
    xml = records.get((fields["db"], fields["id"]), "<PubmedArticleSet></PubmedArticleSet>")
    return Response(xml, "text/xml; charset=UTF-8")


async def test_arxiv_gives_the_html_of_the_version_asked_for_or_else_the_pdf():
    as_pdf = Response(pdf("Printed tides"), "application/pdf")
    routes = {
        "/arxiv.org/html/2401.01234v2": Response(LATEXML),
        "/arxiv.org/html/2401.00002": Response(f"{LATEXML}Conversion to HTML had a Fatal error"),
        "/arxiv.org/pdf/math/0309136v1": as_pdf,
        "http://arxiv.org/pdf/2401.00002": as_pdf,
        "http://arxiv.org/pdf/2401.00003": as_pdf,
        "http://arxiv.org/pdf/2401.01234v2": as_pdf,
    }
    with Site(routes) as web:
        async with frugal(web, "arxiv.org") as reader:
            page = await reader.read("http://arxiv.org/pdf/2401.01234v2.pdf#S2")
            assert page["site_reader"] == "arxiv"
            assert "## 2 Model" in page["markdown"] and "$h^{2}$" in page["markdown"]
            equations = "$$\na =|b|\n$$\n\n(1)\n\n$$\n=c\n$$\n\n(2)"
            assert f"{equations}\n\n- Spring tides" in page["markdown"]
            assert "Records" not in page["markdown"]
            for path in (
                "pdf/2401.01234v2#page=1",
                "pdf/2401.00002",
                "pdf/2401.00003",
                "html/math.GT/0309136v1",
            ):
                page = await reader.read(f"http://arxiv.org/{path}")
                assert "Printed tides" in page["markdown"], path
                assert ("PDF" in str(page.get("warnings"))) == path.startswith("html")


async def test_pubmed_gives_the_abstract_and_pmc_the_whole_article():
    pmc = "http://pmc.ncbi.nlm.nih.gov/articles"
    routes = {
        f"/{NCBI}/entrez/eutils/efetch.fcgi": efetch,
        f"{pmc}/PMC22/": article(),
        "http://pubmed.ncbi.nlm.nih.gov/13/": article(),
    }
    with Site(routes) as web:
        async with frugal(web, NCBI) as reader:
            record = await reader.read("http://pubmed.ncbi.nlm.nih.gov/11/")
            old_link = await reader.read("http://www.ncbi.nlm.nih.gov/pubmed/11")
            unknown = await reader.read("http://pubmed.ncbi.nlm.nih.gov/13/")
            paper = await reader.read("http://www.ncbi.nlm.nih.gov/pmc/articles/PMC21/")
            part = await reader.read(f"{pmc}/PMC21/#s1a")
            withheld = await reader.read(f"{pmc}/PMC22/")

    text = record["markdown"]
    assert text == old_link["markdown"]
    assert text.startswith("# Seasickness in Larus keepers.\n\nA Gull, Tide Group\n\n")
    assert "Harbour Medicine · 2020 Mar · 4(2):1-9 · PMID 11 · [Full text: PMC21]" in text
    assert "**Retracted in:** Harb Med. 2021" in text and "cited" not in text
    assert (
        "### METHODS\n\nWe asked *all* keepers.\n\n### RESULTS\n\nFew were ill (p < 0.05)" in text
    )
    assert "no record" in str(unknown["warnings"])
    text = paper["markdown"]
    assert (paper["site_reader"], paper["byline"]) == ("pmc", "A Gull")
    assert "## Abstract\n\nFew were ill.\n\n## 1 Methods" in text
    assert r"As before [1], with $x^{2}$ and $\alpha$." in text
    assert "### Boats\n\nTwo kinds:\n\n1. Ferries\n2. Tugs" in text
    assert "| Boat | Ill |\n| --- | --- |\n| Tug | 3 |" in text
    assert "Tern B, Auk. Waves. 1999\n\nFoam 7: 1" in text and "CC BY 4.0" in text
    assert "Ferries" in part["markdown"] and "As before" not in part["markdown"]
    assert withheld["title"] == "Tide tables" and "publisher" in str(withheld["warnings"])


def test_xml_can_name_no_file_and_must_be_whole(tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    xml = f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    xml += jats(f"{FRONT}<body><sec><title>A &x;</title><p>Before &x; after</p></sec></body>")
    options = {"writer": "workers.site_readers.pmc:write", "url": "", "formats": ["markdown"]}

    text = read_site(xml.encode(), **options).markdown
    assert "Before after" in text and "hunter2" not in text
    with pytest.raises(Failure, match="well-formed"):
        read_site(xml.encode()[:-30], **options)
