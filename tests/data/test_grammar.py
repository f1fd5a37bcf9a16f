from seqstudy.data import grammar


def test_grammar_inflects_and_orders_adjectives_in_both_voices():
    nouns = {noun.english[0]: noun for noun in grammar.NOUNS}
    small, white, sees = (
        grammar.PRENOMINAL_ADJECTIVES[0],
        grammar.POSTNOMINAL_ADJECTIVES[1],
        grammar.TRANSITIVE_VERBS[0],
    )
    bird = grammar.NounPhrase(nouns["bird"])
    cows = grammar.NounPhrase(nouns["cow"], plural=True, prenominal=small, postnominal=white)
    assert grammar.build_sentence(grammar.build_active_clause(bird, sees, cows)) == {
        "en": "The bird sees the small white cows.",
        "fr": "L'oiseau voit les petites vaches blanches.",
        "es": "El pájaro ve a las vacas pequeñas blancas.",
    }
    assert grammar.build_sentence(grammar.build_passive_clause(bird, sees, cows)) == {
        "en": "The small white cows are seen by the bird.",
        "fr": "Les petites vaches blanches sont vues par l'oiseau.",
        "es": "Las vacas pequeñas blancas son vistas por el pájaro.",
    }
