"""A small English, French and Spanish grammar, which generates the demo's synthetic corpus.

Word-for-word translation fails on it: articles, adjectives and participles agree in gender and
number, some adjectives follow the noun, and words contract. Stored models carry a digest of its
output, so that must not change.
"""

import random
import re
from dataclasses import dataclass
from typing import NamedTuple

MIN_WORDS, MAX_WORDS = 3, 50

Phrase = dict[str, str]  # by language


class Noun(NamedTuple):
    """The forms of a noun in each language."""

    english: tuple[str, str]  # singular, plural
    french: tuple[str, str]
    spanish: tuple[str, str]
    feminine: bool  # in both French and Spanish


class Adjective(NamedTuple):
    """The forms of an adjective in each language."""

    english: str
    french: tuple[str, str]  # masculine, feminine
    spanish: tuple[str, str]


class Verb(NamedTuple):
    """The third-person present forms and the past participle of a verb in each language."""

    english: tuple[str, str]  # singular, plural
    french: tuple[str, str]
    spanish: str  # singular; the plural adds n
    participles: tuple[str, str, str] = ("", "", "")  # English, French, Spanish stem


NOUNS = (
    Noun(("dog", "dogs"), ("chien", "chiens"), ("perro", "perros"), False),
    Noun(("cat", "cats"), ("chat", "chats"), ("gato", "gatos"), False),
    Noun(("boy", "boys"), ("garçon", "garçons"), ("niño", "niños"), False),
    Noun(("horse", "horses"), ("cheval", "chevaux"), ("caballo", "caballos"), False),
    Noun(("bird", "birds"), ("oiseau", "oiseaux"), ("pájaro", "pájaros"), False),
    Noun(("man", "men"), ("homme", "hommes"), ("hombre", "hombres"), False),
    Noun(("girl", "girls"), ("fille", "filles"), ("niña", "niñas"), True),
    Noun(("woman", "women"), ("femme", "femmes"), ("mujer", "mujeres"), True),
    Noun(("cow", "cows"), ("vache", "vaches"), ("vaca", "vacas"), True),
    Noun(("goat", "goats"), ("chèvre", "chèvres"), ("cabra", "cabras"), True),
    Noun(("queen", "queens"), ("reine", "reines"), ("reina", "reinas"), True),
    Noun(("bee", "bees"), ("abeille", "abeilles"), ("abeja", "abejas"), True),
)
PRENOMINAL_ADJECTIVES = (
    Adjective("small", ("petit", "petite"), ("pequeño", "pequeña")),
    Adjective("big", ("grand", "grande"), ("enorme", "enorme")),
    Adjective("young", ("jeune", "jeune"), ("joven", "joven")),
)
POSTNOMINAL_ADJECTIVES = (
    Adjective("black", ("noir", "noire"), ("negro", "negra")),
    Adjective("white", ("blanc", "blanche"), ("blanco", "blanca")),
    Adjective("happy", ("heureux", "heureuse"), ("contento", "contenta")),
    Adjective("tired", ("fatigué", "fatiguée"), ("cansado", "cansada")),
)
TRANSITIVE_VERBS = (
    Verb(("sees", "see"), ("voit", "voient"), "ve", ("seen", "vu", "vist")),
    Verb(("follows", "follow"), ("suit", "suivent"), "sigue", ("followed", "suivi", "seguid")),
    Verb(("loves", "love"), ("aime", "aiment"), "ama", ("loved", "aimé", "amad")),
    Verb(("helps", "help"), ("aide", "aident"), "ayuda", ("helped", "aidé", "ayudad")),
    Verb(("admires", "admire"), ("admire", "admirent"), "admira", ("admired", "admiré", "admirad")),
    Verb(("finds", "find"), ("trouve", "trouvent"), "encuentra", ("found", "trouvé", "encontrad")),
)
INTRANSITIVE_VERBS = (
    Verb(("sleeps", "sleep"), ("dort", "dorment"), "duerme"),
    Verb(("runs", "run"), ("court", "courent"), "corre"),
    Verb(("sings", "sing"), ("chante", "chantent"), "canta"),
)
LOCATIVE_PHRASES = (
    {"en": "in the garden", "fr": "dans le jardin", "es": "en el jardín"},
    {"en": "near the river", "fr": "près de la rivière", "es": "cerca del río"},
    {"en": "behind the house", "fr": "derrière la maison", "es": "detrás de la casa"},
    {"en": "under the bridge", "fr": "sous le pont", "es": "bajo el puente"},
)
CONJUNCTIONS = (
    {"en": "and", "fr": "et", "es": "y"},
    {"en": "but", "fr": "mais", "es": "pero"},
    {"en": "because", "fr": "parce que", "es": "porque"},
    {"en": "while", "fr": "pendant que", "es": "mientras"},
)


@dataclass(frozen=True)
class NounPhrase:
    """A noun with an article and up to two adjectives, named for their position in French."""

    noun: Noun
    plural: bool = False
    definite: bool = True
    prenominal: Adjective | None = None
    postnominal: Adjective | None = None

    def inflect(self, masculine: str, feminine: str) -> str:
        """Return the form that agrees with the noun in gender and number."""
        word = feminine if self.noun.feminine else masculine
        return word + "s" if self.plural and not word.endswith("x") else word

    def render_english(self) -> str:
        """Return the English text."""
        article = "the" if self.definite else "some" if self.plural else "a"
        adjectives = [
            adjective.english for adjective in (self.prenominal, self.postnominal) if adjective
        ]
        return " ".join([article, *adjectives, self.noun.english[self.plural]])

    def render_french(self) -> str:
        """Return the French text, without elision."""
        if self.plural:
            article = "les" if self.definite else "de" if self.prenominal else "des"
        else:
            article = (("un", "une"), ("le", "la"))[self.definite][self.noun.feminine]
        prenominal, postnominal = (
            [self.inflect(*adjective.french)] if adjective else []
            for adjective in (self.prenominal, self.postnominal)
        )
        return " ".join([article, *prenominal, self.noun.french[self.plural], *postnominal])

    def render_spanish(self) -> str:
        """Return the Spanish text."""
        forms = ("un", "una", "unos", "unas"), ("el", "la", "los", "las")
        article = forms[self.definite][2 * self.plural + self.noun.feminine]
        adjectives = [
            adjective.spanish[self.noun.feminine]
            for adjective in (self.prenominal, self.postnominal)
            if adjective
        ]
        inflected = [(word + "s" * self.plural).replace("jovens", "jóvenes") for word in adjectives]
        return " ".join([article, self.noun.spanish[self.plural], *inflected])


def build_active_clause(agent: NounPhrase, verb: Verb, patient: NounPhrase | None = None) -> Phrase:
    """Return a clause in the active voice, intransitive if `patient` is None."""
    clause = {
        "en": f"{agent.render_english()} {verb.english[agent.plural]}",
        "fr": f"{agent.render_french()} {verb.french[agent.plural]}",
        "es": f"{agent.render_spanish()} {verb.spanish}{'n' * agent.plural}",
    }
    if not patient:
        return clause
    return _join_phrases(
        clause,
        {
            "en": patient.render_english(),
            "fr": patient.render_french(),
            "es": f"a {patient.render_spanish()}",
        },
    )


def build_passive_clause(agent: NounPhrase, verb: Verb, patient: NounPhrase) -> Phrase:
    """Return a clause in the passive voice."""
    english, french, spanish = verb.participles
    is_, est, es = ("are", "sont", "son") if patient.plural else ("is", "est", "es")
    inflected = patient.inflect(french, french + "e")
    return {
        "en": f"{patient.render_english()} {is_} {english} by {agent.render_english()}",
        "fr": f"{patient.render_french()} {est} {inflected} par {agent.render_french()}",
        "es": f"{patient.render_spanish()} {es} {patient.inflect(spanish + 'o', spanish + 'a')} "
        f"por {agent.render_spanish()}",
    }


def build_sentence(*phrases: Phrase) -> Phrase:
    """Join `phrases`, apply contractions, capitalise, and append a full stop."""
    joined = _join_phrases(*phrases)
    joined["fr"] = re.sub(r"\b(l|qu)[ea] (?=[aeiouh])", r"\1'", joined["fr"])
    joined["es"] = joined["es"].replace(" a el ", " al ")
    return {language: f"{text.capitalize()}." for language, text in joined.items()}


def _join_phrases(*phrases: Phrase) -> Phrase:
    return {language: " ".join(phrase[language] for phrase in phrases) for language in phrases[0]}


def _sample_noun_phrase(rng: random.Random) -> NounPhrase:
    return NounPhrase(
        rng.choice(NOUNS),
        plural=rng.random() < 0.3,
        definite=rng.random() < 0.6,
        prenominal=rng.choice(PRENOMINAL_ADJECTIVES) if rng.random() < 0.25 else None,
        postnominal=rng.choice(POSTNOMINAL_ADJECTIVES) if rng.random() < 0.3 else None,
    )


def _sample_clause(rng: random.Random) -> Phrase:
    if rng.random() < 0.25:
        clause = build_active_clause(_sample_noun_phrase(rng), rng.choice(INTRANSITIVE_VERBS))
    else:
        build_clause = build_passive_clause if rng.random() < 0.35 else build_active_clause
        clause = build_clause(
            _sample_noun_phrase(rng), rng.choice(TRANSITIVE_VERBS), _sample_noun_phrase(rng)
        )
    return _join_phrases(clause, rng.choice(LOCATIVE_PHRASES)) if rng.random() < 0.25 else clause


def generate(count: int, seed: int) -> list[Phrase]:
    """Return `count` distinct sentences of 3 to 50 English words, mostly short, shuffled."""
    rng = random.Random(seed)
    sentences: dict[str, Phrase] = {}
    while len(sentences) < count:
        phrases = [_sample_clause(rng)]
        for _ in range(rng.choices(range(7), weights=[84, 10, 2, 1, 1, 1, 1])[0]):
            phrases += [rng.choice(CONJUNCTIONS), _sample_clause(rng)]
        sentence = build_sentence(*phrases)
        if MIN_WORDS <= len(sentence["en"].split()) <= MAX_WORDS:
            sentences[sentence["en"]] = sentence
    # Short sentences are exhausted first, so the insertion order is biased by length.
    return rng.sample(list(sentences.values()), count)


def generate_paragraphs(language: str, count: int, seed: int) -> list[str]:
    """Return `count` paragraphs of 2 to 4 sentences. Languages are not parallel."""
    rng = random.Random(f"{language} {seed}")
    return [
        " ".join(build_sentence(_sample_clause(rng))[language] for _ in range(rng.randint(2, 4)))
        for _ in range(count)
    ]
