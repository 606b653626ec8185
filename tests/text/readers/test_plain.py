from probekit.text.readers.plain import read_prose, read_token_lines


def test_tokens_split_at_blanks_and_tabs_only(tmp_path):
    (tmp_path / "a").write_text(" can't  stop\t1\u00a01/2 .\n\nok\n", encoding="utf-8")
    first, second = read_token_lines(tmp_path / "a")
    assert first.words == ("can't", "stop", "1\u00a01/2", ".")
    assert (second.words, second.id) == (("ok",), "a:3")


def test_paragraphs_end_at_blank_lines(tmp_path):
    (tmp_path / "a").write_text("\nA title\n\n\nOne line\nand the next.")
    found = [(p.id, p.text) for p in read_prose(tmp_path / "a")]
    assert found == [("a:2", "A title"), ("a:5", "One line and the next.")]


def test_an_endless_paragraph_is_cut_between_sentences(tmp_path):
    text = "This sentence runs\nover two lines.\n" * 2000
    (tmp_path / "a").write_text(text)
    pieces = [p.text for p in read_prose(tmp_path / "a")]
    assert len(pieces) > 1
    assert all(piece.endswith("lines.") for piece in pieces)
    assert " ".join(pieces).split() == text.split()
