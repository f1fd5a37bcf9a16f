import tqdm.std

from seqstudy.utils.logging import create_progress_bar


def test_redirected_progress_bar_logs_few_lines_with_remaining_time(monkeypatch, capsys):
    step_count = 0
    monkeypatch.setattr(tqdm.std, "time", lambda: step_count / 50)
    with create_progress_bar("model", 5000, "step") as progress:
        progress.set_postfix_str("100 words/s", refresh=False)
        while step_count < 5000:
            step_count += 1
            progress.update()
    lines = capsys.readouterr().err.split("\n")[:-1]
    assert len(lines) == 3
    assert lines[0] == "model: step 1,500 of 5,000, 01:10 left, 100 words/s"
