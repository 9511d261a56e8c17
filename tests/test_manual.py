"""The code in the docstrings and in the manual runs, and the manual's links lead somewhere."""

import dataclasses
import doctest
import re
from pathlib import Path

import pytest

import votefield as vf

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def python_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize("name", vf.__all__)
def test_docstring_examples_run(name):
    runner, item = doctest.DocTestRunner(), getattr(vf, name)
    for example in doctest.DocTestFinder().find(item, name, module=False, globs={}):
        runner.run(example)
    assert runner.failures == 0
    assert runner.tries > 0 or dataclasses.is_dataclass(item)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if python_in(page)])
def test_examples_in_the_manual_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(python_in(PAGES[name]), {"__name__": "__main__"})


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files(name):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", PAGES[name].read_text("utf-8"))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [name for name in PAGES if f"(docs/{name})" not in readme] == ["README.md"]
