"""The examples' reader of edge lists."""

import gzip

import pytest

from script_support import load

reader = load("edge_list")


def read(tmp_path, content, **options):
    path = tmp_path / "edges"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    graph = reader.read_edge_list(path, **options)
    return graph.nodes, graph.first.tolist(), graph.second.tolist()


PLAIN = "35\t1033\n35\t40\n40\t1033\n"
GRAPH = (3, [0, 0, 2], [1, 2, 1])
ONE_GRAPH = {
    "plain": PLAIN,
    "windows": "\ufeff35,1033\r\n35,40\r\n\r\n40,1033",
    "old mac": "35 1033\r35 40\r40 1033\r",
    "semicolons": "35;1033\n;\n35; 40\n40;1033;\n",
    "aligned": "# a, comment\n  35   1033\n  35     40 # another\n  40\t\t1033\n",
    "a comment in another encoding": f"# São Paulo\n{PLAIN}".encode("cp1252"),
}


@pytest.mark.parametrize("form", ONE_GRAPH)
def test_one_graph_saved_in_many_ways(tmp_path, form):
    assert read(tmp_path, ONE_GRAPH[form]) == GRAPH


def test_a_header_is_skipped_only_on_request(tmp_path):
    text = f"# comment\n\nfrom to\n{PLAIN}"
    with pytest.raises(reader.EdgeListError, match=r"line 3: 'from to' .* --skip 3"):
        read(tmp_path, text)
    assert read(tmp_path, text, skip=3) == GRAPH


def test_long_numbers_stay_distinct(tmp_path):
    assert read(tmp_path, f"{2**62} {2**62 + 1}\n") == (2, [0], [1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no edges"),
        ("# source,target\n", "no edges"),
        ("1 2\n# comment\n\n3\n4 5\n", "line 4: '3'"),
        ("1,2\n,3\n", "line 2: ',3'"),
        ("1 2 3\n4 5 6\n", "line 1: '1 2 3'"),
        ("1,2\nfrom to\n3,4\n", "line 2: 'from to'"),
        ("1,2\n#REF!,3\n", "line 2: '#REF!,3'"),
        ("1,2\n2.5,3\n", "line 2: '2.5,3'"),
        ("1;2\n1.000;3\n", "line 2: '1.000;3'"),
        ("1\t2\n1,033\t3\n", "line 2: '1,033"),
        ("1,2\n1.23457E+11,3\n", "line 2: '1.23457E"),
        (f"1 2\n{2**64} 3\n", f"line 2: '{2**64} 3'"),
        ("1 2\n" * 70000 + "x\n" + "1 2\n" * 9, "line 70001: 'x'"),
        (PLAIN.encode("utf-16"), "line 1: .* UTF-8"),
        (gzip.compress(PLAIN.encode(), mtime=0), "line 1: .* UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_any_other_line_is_named(tmp_path, content, message):
    with pytest.raises(reader.EdgeListError, match=message):
        read(tmp_path, content)
