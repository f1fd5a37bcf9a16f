from seqstudy import Study
from seqstudy.study.deviations import summarize_deviations


def test_deviations_give_shapes_of_side_runs(tmp_path):
    values = summarize_deviations(Study("laptop", tmp_path)).set_index("subject").this_run
    assert values["Runs under the paper's recipe"] == "2 x 256 for 15 epochs"
    assert values["Deepest of the depth runs"] == "4 x 256 for 6 epochs"
    assert values["Attention model"].startswith("Luong's global attention, ")
    assert not summarize_deviations(Study("quick", tmp_path)).subject.str.contains("(?i)runs").any()
