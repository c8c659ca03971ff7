import pytest

from sepset import InputError, Knowledge, pc, read_knowledge, simulate


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"roots": "x1"}, "Did you mean 'X1'"),
        ({"required": ["ab", "ba"]}, "must be a pair"),
        ({"required": [("a", "b"), ("b", "c"), ("c", "a")]}, "a -> b -> c -> a is a cycle"),
        ({"tiers": ["a", "b"], "required": [("b", "a")]}, "b -> a -> b is a cycle"),
        ({"tiers": ["a", "a"]}, "more than one tier"),
        ({"roots": "b", "required": [("a", "b")]}, "has no causes"),
        ({"forbidden": [("a", "b")], "required": [("a", "b")]}, "both required and forbidden"),
    ],
)
def test_invalid_knowledge_raises(arguments, expected_message):
    with pytest.raises(InputError, match=expected_message):
        pc(simulate(seed=0).data, knowledge=Knowledge(**arguments))


def test_toml_and_tetrad_files_give_equal_knowledge(tmp_path):
    (tmp_path / "k.toml").write_text(
        'tiers = [["a", "b"], ["c"]]\nclosed_tiers = [1]\n'
        'forbidden = ["a -> c"]\nrequired = [["b", "c"]]'
    )
    (tmp_path / "k.txt").write_text(
        "/knowledge\r\naddtemporal\n\n1* a b\n2 c\n\nforbiddirect\na c\n\nrequiredirect\nb c"
    )
    expected = Knowledge(
        tiers=[["a", "b"], "c"], closed_tiers=[1], forbidden=[("a", "c")], required=[("b", "c")]
    )
    assert read_knowledge(tmp_path / "k.toml") == read_knowledge(tmp_path / "k.txt") == expected
    (tmp_path / "k.txt").write_text("/knowledge\nforbiddirect\na b c")
    with pytest.raises(InputError, match="Line 3"):
        read_knowledge(tmp_path / "k.txt")


def test_public_knowledge_files_parse(data_directory):
    files = [
        path
        for path in data_directory.rglob("*")
        if "knowledge" in path.name or path.suffix == ".prior"
    ]
    assert len(files) > 10
    assert all(read_knowledge(file).names for file in files)
