"""The examples' reader of edge lists."""

import gzip

import pytest

from script_support import load

reader = load("edge_list")


def read(tmp_path, content, **options):
    path = tmp_path / "edges"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return reader.read_edge_list(path, **options)


PLAIN = "35\t1033\n35\t40\n40\t1033\n"
ONE_GRAPH = {
    "plain": PLAIN,
    "windows": "\ufeff35,1033\r\n35,40\r\n\r\n40,1033",
    "old mac": "35 1033\r35 40\r40 1033\r",
    "utf-16": PLAIN.encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode()),
    "aligned": "# a, comment\n  35   1033\n  35     40 # another\n  40   1033\n",
    "tabs and spaces": "35\t1033\n35 40\n40\t\t1033\n",
    "titles": 'My graph;\n;\n"a";"b"\n35;1033\n35;40\n40;1033\n;\n',
    "titled columns": "weight,Target,Source\n0.5,1033,35\n1,40,35\n2,1033,40\n",
    "data frame": ",a,b\n0,35,1033\n1,35,40\n2,40,1033\n",
    "weights": "35 1033 {'weight': 1, 'a': 2}\n35 40 {'weight': 1, 'a': 2}\n40 1033 {}\n",
    "spellings": '35.0,"1,033"\n035,4.0e+01\n40,1033\n',
    "matrix market": "%%MatrixMarket matrix coordinate pattern general\n3 3 3\n1 2\n1 3\n3 2\n",
    "names": "from,to\nSão Paulo,NA\nSão Paulo,Oslo\nOslo,NA\n".encode("cp1252"),
}


@pytest.mark.parametrize("form", ONE_GRAPH)
def test_one_graph_saved_in_many_ways(tmp_path, form):
    graph = read(tmp_path, ONE_GRAPH[form])
    assert (graph.nodes, graph.first.tolist(), graph.second.tolist()) == (3, [0, 0, 2], [1, 2, 1])


def test_long_numbers_stay_distinct(tmp_path):
    assert read(tmp_path, f"{10**30} {10**30 + 1}\n").nodes == 2


def test_names_typed_in_two_ways(tmp_path):
    graph = read(tmp_path, "from,to\nZo\u00eb,Ann\nZoe\u0308,ANN\n")
    assert graph.nodes == 3
    assert "['Ann', 'ANN'] are taken as different nodes" in graph.notes


def test_a_doubtful_first_row_is_pointed_out_and_can_be_settled(tmp_path):
    text = "left,right\nann,bob\n"
    assert "--header" in read(tmp_path, text).notes[0]
    assert read(tmp_path, text, header=True).nodes == 2
    assert read(tmp_path, "9,1,2\n8,2,1\n", columns=[2, 3]).nodes == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no edges"),
        ("source,target\n", "no edges"),
        ("1 2\n3\n", "line 2: no node in column 2"),
        ("1,2\n,3\n", "line 2: no node in column 1"),
        ("1,2\n2,3\nTotal,5\n", "line 3: 'Total' is not a whole number"),
        ("1,2\n#REF!,3\n", "line 2: '#REF!' is not a whole number"),
        ("1,2\n2.5,3\n", "line 2: '2.5' is not a whole number"),
        ("1;2\n1.000;3\n", "line 2: '1.000' could be"),
        ("1,2\n1.23457E+11,3\n", r"line 2: '1.23457E\+11' has lost digits"),
        (b"PK\x03\x04\0\0", "not a text file"),
        (gzip.compress(PLAIN.encode())[:-9], "damaged"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    with pytest.raises(reader.EdgeListError, match=message):
        read(tmp_path, content)
