"""What anydoc leaves out of a workbook: a lone sheet's name, date formats and unsaved formulas."""

import re
import struct
from html import escape
from typing import NamedTuple

from workers.page.office.compound import packed, read_stream
from workers.page.office.dates import BUILT_IN, DateFormats
from workers.page.office.package import Package, attribute, elements, text_of

_SHEET = re.compile(rb"<(?:(?:\w+:)?sheet|table:table)\s[^<>]*+>")
_NAME = re.compile(rb"""\bname=(["'])(.*?)\1""")
_HIDDEN = re.compile(rb"""\bstate=["'](?:veryH|h)idden""")
_HIDDEN_LINE = re.compile(rb"""<(?:\w++:)?(row|col)\s[^<>]*?\bhidden=["'](?:1|true)""")
_NO_VALUE = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
# A formula whose saved result is an empty string has the type `str`.
_UNSAVED_FORMULA = re.compile(
    rb'(<c(?: (?:r|s)="\w++")*+)(?: t="n")?><f\b[^<>]*+>([^<]++)' + _NO_VALUE.pattern
)
_FROM_1904 = re.compile(rb"""\bdate1904=["'](?:1|true)""")
_FORMAT_CODE = re.compile(rb'(?<=\bformatCode=")[^"]*+')
_FORMAT_LIST = re.compile(rb"<numFmts\b[^<>]*?(/?)>")
_STYLE_SHEET = re.compile(rb"<styleSheet\b[^<>]*+>")
# The records of a binary workbook (MS-XLS).
_END, _DATE_MODE, _PASSWORD, _BOUND_SHEET, _FORMAT = 0x0A, 0x22, 0x2F, 0x85, 0x41E
_EXCEL_97 = b"\x00\x06"


class Workbook(NamedTuple):
    body: bytes  # with its date formats swapped
    dates: DateFormats
    first_sheet: str | None
    warnings: tuple[str, ...] = ()


def from_package(body: bytes, package: Package) -> Workbook:
    """XLSX or ODS. The second holds its dates as they are shown."""
    index = package.read("xl/workbook.xml") or package.read("content.xml")
    names = (_NAME.search(tag[0]) for tag in _SHEET.finditer(index) if not _HIDDEN.search(tag[0]))
    first_sheet = next((text_of(name[2]) for name in names if name), None)
    dates = DateFormats(from_1904=bool(_FROM_1904.search(index)))
    styles = _FORMAT_CODE.sub(
        lambda code: escape(dates.swapped(text_of(code[0]))).encode(),
        _with_built_in_formats(package.read("xl/styles.xml")),
    )
    changed = {"xl/styles.xml": styles} if dates else {}
    hidden = {"sheets"} if _HIDDEN.search(index) else set()
    warnings = []
    for part in set(sheet_parts(package).values()):
        sheet = package.read(part)
        if b"hidden=" in sheet:
            hidden |= {
                "rows" if tag == b"row" else "columns" for tag in _HIDDEN_LINE.findall(sheet)
            }
        if _NO_VALUE.search(sheet):
            shown, count = _UNSAVED_FORMULA.subn(
                rb'\1 t="inlineStr"><is><t>=\2</t></is></c>', sheet
            )
            if count:
                changed[part] = shown
                warnings = ["some formulas have no saved value, so their cells show the formula"]
    if hidden:
        listed = " and ".join(", ".join(sorted(hidden)).rsplit(", ", 1))
        warnings.append(f"the workbook's hidden {listed} are left out")
    return Workbook(
        package.repacked(changed) if changed else body, dates, first_sheet, (*warnings,)
    )


def sheet_parts(package: Package) -> dict[str, str]:
    """The part that holds each visible sheet of an XLSX file, by the sheet's name."""
    parts = package.related("xl/workbook.xml")
    return {
        attribute(sheet.tag, "name"): parts.get(attribute(sheet.tag, "id"), "")
        for sheet in elements(package.read("xl/workbook.xml"), "sheet")
        if not _HIDDEN.search(sheet.tag)
    }


def _with_built_in_formats(styles: bytes) -> bytes:
    added = "".join(
        f'<numFmt numFmtId="{number}" formatCode="{code}"/>'
        for number, code in BUILT_IN.items()
        if b'numFmtId="%d"' % number in styles
    ).encode()
    listed = _FORMAT_LIST.search(styles)
    if listed and not listed[1]:
        return styles[: listed.end()] + added + styles[listed.end() :]
    return _STYLE_SHEET.sub(lambda tag: b"%b<numFmts>%b</numFmts>" % (tag[0], added), styles, 1)


def from_compound_file(body: bytes) -> Workbook:
    stream, records, end = read_stream(body, "Workbook"), [], 0
    kind = _END if stream[4:6] != _EXCEL_97 else None
    while kind != _END:
        kind, size = struct.unpack_from("<HH", stream, end)
        records.append((kind, stream[end + 4 : end + 4 + size]))
        end += 4 + size
    dates = DateFormats(from_1904=(_DATE_MODE, b"\1\0") in records)
    if not records or any(kind == _PASSWORD for kind, _ in records):
        return Workbook(body, dates, None)
    sheets = [data for kind, data in records if kind == _BOUND_SHEET and data[4:6] == b"\0\0"]
    codes = BUILT_IN | {
        int.from_bytes(data[:2], "little"): _string(data[4:])
        for kind, data in records
        if kind == _FORMAT
    }
    formats = [(_FORMAT, _format(number, dates.swapped(code))) for number, code in codes.items()]
    records = [records[0], *formats, *(each for each in records[1:] if each[0] != _FORMAT)]
    growth = sum(4 + len(data) for _, data in records) - end
    parts = []
    for kind, data in records:
        if kind == _BOUND_SHEET:  # It starts with the offset of its sheet.
            data = struct.pack("<I", int.from_bytes(data[:4], "little") + growth) + data[4:]
        parts.append(struct.pack("<HH", kind, len(data)) + data)
    body = packed({"Workbook": b"".join(parts) + stream[end:]})
    has_hidden = any(kind == _BOUND_SHEET and data[4:5] != b"\0" for kind, data in records)
    warnings = ("the workbook's hidden sheets are left out",) if has_hidden else ()
    return Workbook(body, dates, _string(sheets[0][7:]) if sheets else None, warnings)


def _string(data: bytes) -> str:
    return data[1:].decode("utf-16-le" if data[:1] == b"\1" else "latin-1", "replace")


def _format(number: int, code: str) -> bytes:
    text = code.encode("utf-16-le")
    return struct.pack("<HHB", number, len(text) // 2, 1) + text
