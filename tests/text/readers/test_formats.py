import re
from dataclasses import replace

import pytest

from probekit import InputError
from probekit.runtime.errors import on_command_line
from probekit.text.readers.formats import READERS, choose_format, read_file
from probekit.text.settings import FORMATS, RUNNING_TEXT, InputSettings
from support import row


def assume(tmp_path, name, text, given=None):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return choose_format(tmp_path / name, given)[0]


def texts(path, settings):
    format, _ = choose_format(path, settings.chosen_format)
    return [item.text for item in read_file(path, format, settings)]


def following(message, settings):
    """Return the settings with the first value that a message offers for each option."""
    offered = re.findall(r"--(format|columns|text-column) ([\w,]*(?:\.\.\.|\w))", message)
    assert offered, message
    return replace(settings, **{flag.replace("-", "_"): value for flag, value in offered[::-1]})


def test_every_format_has_a_reader():
    assert set(FORMATS) == set(READERS)


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("a.CoNLLU.gz", row(1, "a"), "conllu"),
        ("a.conllu", row(1, "a") + "2\tb\n", "conllu"),
        ("a.conll", "a\tDT\n", "columns"),
        ("a.conllu", row(1, "a").replace("\t", " "), "columns"),
        ("a.jsonl", '{"premise": "a", "hypothesis": "b"}', "snli"),
        ("a.csv", "review,stars\nIt was fine.,3\n", "table"),
        ("a.csv", "word,label\ndog,animal\noak,plant\n", "table"),
        ("a.csv", "word,sentence,label\nbank,The bank shut.,firm\n", "table"),
        ("a.csv", "word,sentence,label\n走,我们走吧。,a\n", "table"),
        ("a.csv", "sentence_id,text,label\n1,我们走吧。,a\n", "table"),
        ("a.tsv", "Dogs\tnoun\nbark\tverb\n\nGo\tverb\n", "columns"),
        ("a.tsv", "tr\t1\tDogs bark .\n", "senteval"),
        ("a.txt", "gold_label\tsentence1\tsentence2\n", "snli"),
    ],
)
def test_the_name_and_the_content_decide(tmp_path, name, text, format):
    assert assume(tmp_path, name, text) == format


@pytest.mark.parametrize(
    "text",
    [
        "The premise and the hypothesis differ.\nSo they do.\n",
        "a dog runs\na cat sits\ntwo birds sing\n",
        "I run.\nI walk.\n\nYou run.\nYou walk.\n",
        "So do I\nSo am I\nSo was I\n",
        "THE DOG RAN.\nTHE CAT SAT.\nTHE OWL HID.\n",
        "1 dog ran.\n2 cats sat on it.\n",
        "(A remark (in brackets) comes first.)\nThen and/or is used.\n",
        "word for word, label it\nso it goes\n",
        "#blessed so happy\n@you see http://a.b/c\n",
        "\tIndented once.\n\tIndented again, like so.\n",
        "It cost 1,000\nIt cost 2,500\n",
        "dog\ncat\nowl\n",
        "State them.\nPremise, hypothesis, and proof\nThat is all.\n",
        "我们走吧。\n\n好,就这样。\n他来了。\n",
    ],
)
def test_sentences_are_read_without_a_warning(tmp_path, caplog, text):
    assert assume(tmp_path, "a.txt", text) == "lines"
    assert not caplog.text


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("It was late, and the\nlamps were lit along\nthe road.\n", "--format prose"),
        ("It was late. We left.\n\nThe lamps were lit. It rained.\n", "--format prose"),
        ("It is .\n", "--format tokens"),
    ],
)
def test_other_running_text_gets_a_warning_unless_the_format_is_given(
    tmp_path, caplog, text, advice
):
    assert assume(tmp_path, "a.txt", text, "lines") == "lines"
    assert not caplog.text
    assert assume(tmp_path, "a.txt", text) == "lines"
    assert advice in caplog.text


def words_with(template):
    """The two sentences, with a line for each word."""
    blocks = [[("Dogs", "NNS"), ("bark", "VBP"), (".", ".")], [("Cats", "NNS"), ("nap", "VBP")]]
    return "\n".join(
        "".join(
            template.format(n=n, word=word, tag=tag, small=tag.lower()) + "\n"
            for n, (word, tag) in enumerate(block, start=1)
        )
        for block in blocks
    )


# Each holds "Dogs bark ." and "Cats nap".
NOT_RUNNING_TEXT = {
    "conllu": words_with("{n}\t{word}\t_\t_\t{tag}\t_\t_\t_\t_\t_"),
    "conllu with spaces": "# sent_id = a\n" + words_with("{n} {word} _ _ {tag} _ _ _ _ _"),
    "conll-2003": words_with("{word} {tag} O O"),
    "small tags": words_with("{word} {small}"),
    "small tags and tabs": words_with("{word}\t{small}"),
    "tag first": words_with("{tag} {word}"),
    "lemmas": words_with("{n}\t{word}\t{word}\t{tag}"),
    "numbered from 10": words_with("1{n}\t{word}\t{tag}"),
    "words alone": words_with("{word}"),
    "semicolons": words_with("{word};{tag}"),
    "header": "token\tlabel\n" + words_with("{word}\t{small}"),
    "header like a table's": "text,label\n" + words_with("{word},{small}"),
    "tagged": "Dogs/NNS bark/VBP ./.\nCats/NNS nap/VBP\n",
    "tagged by underscores": "Dogs_nns bark_vbp ._.\nCats_nns nap_vbp\n",
    "penn": "# a\n( (S (NNS Dogs)\n (VBP bark) (. .)))\n(TOP(S(NNS Cats)(VBP nap)))\n",
    "sentiment": "(2 (2 Dogs) (1 (1 bark) (2 .)))\n(3 (3 Cats) (2 nap))\n",
    "senteval": "tr\t1\tDogs bark .\nte\t0\tCats nap\n",
    "pairs": '{"sentence1": "Dogs bark .", "sentence2": "Cats nap"}\n',
    "records": '{"tokens": ["Dogs", "bark", "."]}\n{"tokens": ["Cats", "nap"]}\n',
    "other records": '{"body": "Dogs bark .", "n": 1}\n{"body": "Cats nap", "n": 2}\n',
    "one column": "text\nDogs bark .\nCats nap\n",
    "table": "sentence,label\nDogs bark .,a\nCats nap,b\n",
    "other table": "review\tstars\nDogs bark .\t1\nCats nap\t2\n",
    "no header": "Dogs bark .\tloud\nCats nap\tcalm\n",
    "no header, a label like a name": "Dogs bark .\tnews\nCats nap\treview\n",
    "no header, such a label first": "Dogs bark .\treview\nCats nap\tnews\n",
    "no header, commas": "loud,Dogs bark .\ncalm,Cats nap\n",
}


@pytest.mark.parametrize("kind", NOT_RUNNING_TEXT)
@pytest.mark.parametrize("given", [None, *RUNNING_TEXT])
def test_other_data_is_read_rightly_at_once_or_by_the_first_remedy(tmp_path, caplog, kind, given):
    (path := tmp_path / "a.txt").write_text(NOT_RUNNING_TEXT[kind])
    settings = InputSettings(format=given)
    with on_command_line():
        try:
            texts(path, settings)
            message = caplog.text
        except InputError as error:
            message = str(error)
    if given or message:
        settings = following(message, settings)
    assert texts(path, settings) == ["Dogs bark .", "Cats nap"]


@pytest.mark.parametrize(
    "text",
    [
        '<?xml version="1.0"?>\n<s>Dogs bark.</s>\n',
        "<p>Dogs bark.</p>\n<p>Cats nap.</p>\n",
        "( ( Dogs bark ) . )\n( ( Cats nap ) . )\n",
        "(b / bark-01\n  :ARG0 (d / dog))\n",
        "__label__loud Dogs bark.\n__label__calm Cats nap.\n",
        '["Dogs", "bark"]\n["Cats", "nap", "."]\n',
        "dog 0.1 -0.2 0.3\ncat 0.4 0.5 -6e-2\n",
        "Dogs/NNS\nbark/VBP\n",
        "1 a fine film .\n0 dull\n0 far too long .\n1 see it\n",
        "HUM:ind Who is it ?\nHUM:ind Who wrote this book ?\n",
        "Sales rose .@positive\nIts sales fell sharply .@negative\n",
    ],
)
def test_what_no_format_reads_is_refused_unless_the_user_insists(tmp_path, caplog, text):
    with pytest.raises(InputError, match=r"No format reads that.* format='lines'"):
        assume(tmp_path, "a.txt", text)
    assert assume(tmp_path, "a.txt", text, "lines") == "lines"
    assert "is read in the format lines, but looks like" in caplog.text


def test_sentences_of_unequal_widths_are_read_by_the_remedy(tmp_path):
    text = "d 0 Dogs NNS\nd 1 bark VBP\nd 2 . .\n\nd 0 Cats NNS *\nd 1 nap VBP (V*)\n\n"
    (path := tmp_path / "a.txt").write_text(text * 2)
    with on_command_line(), pytest.raises(InputError) as refusal:
        texts(path, InputSettings())
    settings = following(str(refusal.value), InputSettings())
    assert texts(path, settings) == ["Dogs bark .", "Cats nap"] * 2


def test_a_spreadsheets_file_is_not_lines_in_silence(tmp_path, caplog):
    assert assume(tmp_path, "a.csv", '"Dogs bark, I hear."\nCats nap.\n', "lines") == "lines"
    assert "looks like a table" in caplog.text


def test_unknown_columns_show_the_first_row_and_a_likely_command(tmp_path):
    (path := tmp_path / "a.conll").write_text("Dogs dog NNS O\nbarked bark VBD O\n")
    with on_command_line(), pytest.raises(InputError) as refusal:
        texts(path, InputSettings())
    assert "The first row has 'Dogs', 'dog', 'NNS', 'O'." in str(refusal.value)
    assert "--columns form,column_2,tag,ner " in str(refusal.value)


def test_every_real_book_looks_like_prose(data, caplog):
    books = list((data / "books").glob("*.txt"))
    assert {choose_format(book, None)[0] for book in books} == {"lines"}
    assert caplog.text.count("--format prose") == len(books)
