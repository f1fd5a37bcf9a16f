import pytest

import quote_results


@pytest.mark.parametrize("page", quote_results.PAGES, ids=lambda page: page.name)
def test_docs_match_recorded_tables(page):
    text = page.read_text(encoding="utf-8")
    assert len(quote_results.BLOCK.findall(text)) == text.count("<!-- results")
    assert quote_results.refresh_tables(text) == text, "Run make docs."
