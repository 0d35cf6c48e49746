"""Records out equal records in, for every format."""

import csv
import gzip
import io
import json
from pathlib import Path

import pytest
from conftest import OTHER, PURCHASE, RAISE, lines, read_csv, read_lines
from hypothesis import given
from hypothesis import strategies as st

from newstag.errors import InputError
from newstag.records import lines as line_formats
from newstag.records.blocks import parse
from newstag.records.documents import read_json
from newstag.records.fields import Fields
from newstag.records.lines import read_jsonl
from newstag.records.reader import Reader, read_records
from newstag.records.sources import Source
from newstag.records.spreadsheet import Table
from newstag.records.tables import read_table
from newstag.runs.run import annotate_block

any_text = st.text(st.characters(), max_size=12)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=6,
)
json_records = st.dictionaries(
    st.sampled_from(["headline", "Text", "newstag"]) | any_text, json_values, max_size=4
)


def in_pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def tagged(tagger, blocks):
    return b"".join(annotate_block(tagger, block)[0] for block in blocks)


@pytest.fixture
def read(tmp_path):
    def run(name, data, **options):
        path = tmp_path / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        records, problems = read_records([Source(path)], Reader(**options))
        return records + [problem.code for problem in problems]

    return run


@given(st.lists(json_records, max_size=5), st.integers(1, 200))
def test_any_json_comes_back_in_order_and_untouched(fast, records, size):
    output = tagged(fast, read_jsonl(in_pieces(lines(*records), size))).split(b"\n")[:-1]
    for record, line in zip(records, output, strict=True):
        if record and "newstag" not in record:
            assert line.startswith(lines(record)[:-2] + b',"newstag":')
        back = json.loads(line)
        assert {"label", "error"} & set(back.pop("newstag"))
        record.pop("newstag", None)
        assert json.dumps(back) == json.dumps(record)


@given(
    st.lists(st.binary(min_size=1).map(lambda b: b"?" + b.replace(b"\n", b"") + b"?"), max_size=5),
    st.integers(1, 50),
)
def test_any_bytes_come_back_as_error_records(fast, junk, size):
    data = lines(RAISE) + b"\n".join(junk)
    errors = read_lines(tagged(fast, read_jsonl(in_pieces(data, size))))[1:]
    assert [e["raw"] for e in errors] == [line.decode("utf-8", "backslashreplace") for line in junk]
    assert [e["newstag"]["line"] for e in errors] == list(range(2, len(junk) + 2))


@given(st.lists(json_records), st.sampled_from([None, 1]), st.booleans())
def test_a_json_array_gives_its_items(records, indent, wrapped):
    document = json.dumps({"articles": records} if wrapped else records, indent=indent).encode()
    blocks = read_json(in_pieces(document, 10_000), 40, Fields())
    got = [json.loads(source) for block in blocks for source in parse(block).sources]
    assert json.dumps(got) == json.dumps(records)


@given(
    st.lists(st.tuples(st.text(), st.text()), max_size=5),
    st.sampled_from(",;\t"),
    st.integers(20, 60),
)
def test_any_table_is_read_back(rows, separator, size):
    text = io.StringIO()
    rows = [(f"x{title}", note) for title, note in rows]
    csv.writer(text, delimiter=separator).writerows([("title", "note"), *rows])
    blocks = read_table(in_pieces(text.getvalue().encode(), size), 40, Fields(), tabs=False)
    assert [(r["title"], r["note"]) for block in blocks for r in parse(block).records] == rows


@given(
    st.lists(
        st.dictionaries(st.sampled_from("abc="), st.text('=+-@\t\r\n",;a 1'), min_size=1),
        min_size=1,
    )
)
def test_a_written_table_loses_nothing_and_holds_no_formula(records):
    table = io.BytesIO()
    writer = Table(io.BytesIO(), ())
    writer.write(lines(*records))
    writer.save(table, ",")
    assert table.getvalue().startswith(b"\xef\xbb\xbf")
    header, *rows = csv.reader(io.StringIO(table.getvalue().decode("utf-8-sig"), newline=""))
    for record, row in zip(records, rows, strict=True):
        cells = {
            name.lstrip("'"): cell.removeprefix("'") for name, cell in zip(header, row, strict=True)
        }
        assert cells == dict.fromkeys(cells, "") | record
        for cell in header + row:
            assert (
                not cell.lstrip().startswith(tuple("=+-@")) or cell[1:].replace(",", "").isdigit()
            )


def test_values_that_parsers_mangle_are_kept(cli):
    kept = b'{"id":340282366920938463463374607431768211455,"px":2.50,"x":NaN,"cut":"\\ud83d"'
    once = cli("tag", stdin=b"\xef\xbb\xbf" + kept + f',"title":"{RAISE}"}}\r\n'.encode())
    assert once.status == 0 and once.stdout.startswith(kept)
    assert cli("tag", stdin=once.stdout).stdout == once.stdout
    cli("tag", "-o", "out.csv", stdin=once.stdout)
    (row,) = csv.DictReader(io.StringIO(Path("out.csv").read_text("utf-8-sig")))
    assert (row["id"], row["px"], row["x"]) == (str(2**128 - 1), "2.50", "NaN")
    assert row["newstag.label"] == "fundraising"


def test_a_column_that_only_looks_like_ours_is_kept(cli):
    Path("in.csv").write_text(f"title,newstag.note,newstag.label\n{RAISE},checked,old\n")
    cli("tag", "in.csv", "-m", "fast", "-o", "out.csv")
    row = dict(zip(*read_csv("out.csv"), strict=True))
    assert (row["input.newstag.note"], row["newstag.label"]) == ("checked", "fundraising")


@pytest.mark.parametrize("letter", ["a", "é", "\U0001f600", "\ud83d"], ids=ascii)
def test_no_cell_is_too_long_for_excel(letter):
    table, writer = io.BytesIO(), Table(io.BytesIO(), ())
    writer.write(lines({"note": letter * 40_000}))
    writer.save(table, ",")
    _, cells = csv.reader(io.StringIO(table.getvalue().decode("utf-8-sig")))
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert "".join(cells).encode() == (letter * 40_000).encode(errors="backslashreplace")


def test_a_table_with_no_rows_has_a_header(cli):
    cli("tag", "-m", "fast", "--only", "m_and_a", "-o", "out.csv", stdin=lines(RAISE))
    assert read_csv("out.csv") == [["newstag.label"]]


def test_a_record_too_deep_for_a_table_fails_in_one_line(cli):
    deep = f'{{"title":"{RAISE}","x":{"[" * 1010}{"]" * 1010}}}'.encode()
    assert cli("tag", "-m", "fast", "-o", "out.csv", stdin=deep).failed_with("nested too deeply")


RSS = f"""<?xml version="1.0"?><rss xmlns:media="http://search.yahoo.com/mrss/"><channel>
<title>Ledger</title><item><media:title>A photo</media:title><title>{RAISE}</title></item>
<item><title><![CDATA[{PURCHASE}]]></title><description>It&rsquo;s&nbsp;agreed</description></item>
</channel></rss>"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>{RAISE}</title></entry>
<entry><title type="xhtml"><div>{PURCHASE}</div></title><link href="https://example.com/2"/></entry></feed>"""
TWO = [{"title": RAISE}, {"title": PURCHASE}]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", lines(*TWO).replace(b"\n", b"\r\n\r\n")),
        ("a.JSONL.gz", gzip.compress(lines(*TWO))),
        ("a.json", lines(*TWO)),
        ("a.json", json.dumps([RAISE, PURCHASE])),
        ("a.json", json.dumps({"status": "ok", "error": None, "articles": TWO}, indent=2)),
        ("a.json", json.dumps({"response": {"docs": TWO}})),
        ("a.json", lines({"articles": TWO[:1]}, {"articles": TWO[1:]})),
        ("a.json", json.dumps({"LUM": TWO[:1], "NGB": TWO[1:]})),
        ("a.json", lines(TWO[0] | {"articles": [{"title": "Related"}]}, TWO[1])),
        (
            "a.csv",
            f'Title,Weekly export\nSummary\n"a\nb",headline,n\n1,{RAISE},2\n2,{PURCHASE},text',
        ),
        ("a.tsv", f'note\ttitle\n"open\t{RAISE}\n55"\t{PURCHASE}\n'),
        ("a.rss", "\n" + RSS),
        ("a.atom", ATOM),
        ("a.csv", f'\ufeffExport, May\r\n\r\nId;Title \r\n1;{RAISE}\r\n;\r\n2;"{PURCHASE}";\r\n'),
        ("a.csv", f"sep=,\ntitle\n{RAISE}\ntitle\n{PURCHASE}"),
        ("a.csv", f"title,n\r{RAISE},1\r{PURCHASE},2\r"),
        ("a.tsv", f'note\ttitle\n"Big" news\t{RAISE}\n"\t{PURCHASE}\n'),
        ("a.txt", f"\ufeff{RAISE}\r\n\r\n{PURCHASE}"),
    ],
)
def test_every_format_gives_the_same_stories(read, fast, name, data):
    assert [r["newstag"]["scores"] for r in fast.tag(read(name, data))][0] == fast.tag(RAISE)[
        "newstag"
    ]["scores"]
    assert [head or rest for head, rest in zip(*Fields().pick(read(name, data)), strict=True)] == [
        RAISE,
        PURCHASE,
    ]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.json", '{"status":"error","code":"x","message":"Quota spent."}', "Quota spent."),
        ("a.json", '{"error":{"message":"Bad key"},"data":[]}', "Bad key"),
        ("a.json", '{"title":"Too Many Requests","status":429}', "Too Many"),
        ("a.json", "", "empty"),
        ("a.rss", "<!DOCTYPE html><html><title>502 Bad Gateway</title>", "502 Bad Gateway"),
        ("a.jsonl", "<html><h1>Forbidden</h1>", "Forbidden"),
        ("a.xml", "<Error><Code>AccessDenied</Code></Error>", "AccessDenied"),
        ("a.xml", RSS[:-30], "cut short"),
        ("a.xml", '<!DOCTYPE rss [<!ENTITY x SYSTEM "secret.txt">]><rss>&x;</rss>', "entities"),
        ("a.json", json.dumps(TWO)[:-9], "cut short"),
        ("a.json", "[" * 100_000, "too deeply"),
        ("a.jsonl.gz", gzip.compress(lines(*TWO))[:-9], "cut short"),
        ("a.csv", "title\nCafé".encode("cp1252"), "--encoding"),
        ("a.jsonl", lines(*TWO).decode().encode("utf-16"), "--encoding"),
        ("a.csv", f"name,kind\n{RAISE},x", "--headline-field"),
        ("a.xlsx", b"PK\x03\x04....", "Save it as CSV"),
    ],
)
def test_a_bad_file_fails_with_its_cause(read, name, data, cause):
    with pytest.raises(InputError, match=cause):
        read(name, data)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding_and_format_can_be_named(read, encoding):
    data = "title\nCafé raises €5m".encode(encoding)
    assert read("a.dat", data, encoding=encoding, format="csv") == [{"title": "Café raises €5m"}]


def test_a_broken_row_costs_only_itself(read):
    table = f'id,title\n1,"{RAISE}, it says\n2,{OTHER}, today\n3,{PURCHASE}\n'
    assert read("a.csv", table) == [{"id": "3", "title": PURCHASE}, "malformed", "malformed"]


def test_columns_without_a_name_of_their_own_are_kept(read):
    assert read("a.csv", "title,,title\na,b,c") == [
        {"title": "a", "column 2": "b", "title (3)": "c"}
    ]


@given(st.integers(1, 300))
def test_a_record_past_the_limit_is_refused_and_the_next_is_read(size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_formats, "MAX_RECORD_BYTES", 300)
        blocks = list(map(parse, read_jsonl(in_pieces(lines(RAISE, "x" * 700, OTHER), size))))
    assert [line for parsed in blocks for line in parsed.lines] == [1, 2, 3]
    assert [p.code for parsed in blocks for p in parsed.problems.values()] == ["too_large"]


def test_fields_are_found_whatever_their_case_or_path():
    record = {
        "HEADLINE": " ",
        "Title": "t",
        "summary": None,
        "Body": ["a", "b"],
        "n": {"x": ["deep"]},
    }
    assert Fields().pick([record]) == (["t"], ["a b"])
    assert Fields("n.x.0", "title").pick([record]) == (["deep"], ["t"])


def test_real_feeds_are_read(cli, data_folder):
    done = cli("tag", data_folder / "feeds", "-m", "fast", "--summary", "run.json")
    files = json.loads(Path("run.json").read_text())["files"]
    assert done.status == 0 and len(files) == 5
    assert all(sum(file["labels"].values()) >= 10 for file in files)


@pytest.mark.parametrize(
    ("name", "status", "outcomes"),
    [
        ("broken-middle.jsonl", 3, ["fundraising", "malformed", "malformed", "m_and_a"]),
        ("foreign-values.jsonl", 0, ["fundraising", "m_and_a", "general"]),
        ("no-text.jsonl", 3, ["no_text"] * 3 + ["not_english", "m_and_a"]),
        ("languages.jsonl", 0, ["not_english", "not_english", "m_and_a", "fundraising"]),
        ("api-error.json", 1, []),
        ("markup.jsonl", 0, ["m_and_a", "fundraising", "general"]),
        ("same-story.jsonl", 0, ["fundraising"] * 6),
        ("spreadsheet.csv", 0, ["fundraising", "m_and_a", "general"]),
    ],
)
def test_awkward_inputs(cli, data_folder, name, status, outcomes):
    done = cli("tag", data_folder.parent / "inputs" / name)
    assert (done.status, done.outcomes, bool(done.stderr)) == (status, outcomes, bool(status))
