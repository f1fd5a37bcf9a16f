from hypothesis import given
from hypothesis import strategies as st

from seqstudy.smt.word_graph import Arc, find_best_strings

ARCS = st.lists(
    st.tuples(
        st.integers(0, 4),
        st.integers(1, 2),
        st.integers(-3, 9),
        st.sampled_from(["a ", "b ", "a b "]),
    ),
    max_size=14,
)


@given(ARCS, st.sets(st.integers(3, 6)), st.integers(1, 30))
def test_best_strings_match_exhaustive_enumeration(arc_specs, final_states, count):
    arcs = {}
    for state, stride, cost, words in arc_specs:
        arcs.setdefault(state, []).append(Arc(cost, words, state + stride))

    def list_paths(state):
        longer = [
            (arc.cost + c, arc.words + w)
            for arc in arcs.get(state, [])
            for c, w in list_paths(arc.next_state)
        ]
        return longer + [(0, "")] * (state in final_states)

    min_costs = {words: cost for cost, words in sorted(list_paths(0), reverse=True)}
    strings = find_best_strings(arcs, final_states, count)
    assert [cost for cost, _ in strings] == sorted(min_costs.values())[:count]
    assert len({words for _, words in strings}) == len(strings)
    assert all(min_costs[words] == cost for cost, words in strings)
