"""The exported tables, through LaTeX itself."""

import re
import shutil
import subprocess

import pytest

from layered import touch_all
from probekit import Report

PREAMBLE = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
@pytest.mark.usefixtures("blank_pictures")
def test_every_table_compiles_fits_the_line_and_has_a_label_of_its_own(
    folders, scored, across, study, tmp_path, monkeypatch
):
    monkeypatch.setattr("probekit.report.picture.Picture.save", touch_all)
    files = Report(*folders, *scored, *across.values(), study).export(tmp_path)
    tables = [path for path in files if path.suffix == ".tex"]
    labels = [re.search(r"\\label\{(.*)\}", path.read_text())[1] for path in tables]
    assert len(set(labels)) == len(tables) > 20

    pages = [
        rf"\input{{{path.name}}} Table~\ref{{{label}}}\clearpage"
        for path, label in zip(tables, labels, strict=True)
    ]
    (tmp_path / "paper.tex").write_text("\n".join([PREAMBLE, *pages, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    for _ in range(2):  # the first run finds the labels
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout
    assert "undefined" not in done.stdout
    assert r"Overfull \hbox" not in done.stdout
