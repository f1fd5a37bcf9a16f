"""The kinds of record in each of the two studies."""

from pathlib import Path
from typing import ClassVar

from seqstudy.evaluation.statistics import estimate_bleu
from seqstudy.study.character_study import CharacterStudy
from seqstudy.study.evaluations import (
    character_probes,
    characters,
    corpus,
    placement,
    rescoring,
    timing,
    translation,
    vectors,
)
from seqstudy.study.evaluations.evaluation import Evaluation
from seqstudy.study.records import Records
from seqstudy.utils.errors import UnavailableError

# Below these on the validation set, a model gives no verdict.
MIN_BLEU = 2
MIN_LOSS_DECREASE = 0.05  # from a random source to the right one, or from the unigram model


class TranslationRecords(Records):
    """The records of a `Study`."""

    planners: ClassVar = {
        "splits": corpus.plan_splits,
        "lengths": corpus.plan_lengths,
        "word_counts": corpus.plan_word_counts,
        "batches": corpus.plan_batches,
        "placement": placement.plan_placement,
        "training": translation.plan_training,
        "losses": translation.plan_losses,
        "translations": translation.plan_translations,
        "rescoring": rescoring.plan_rescoring,
        "oracle": rescoring.plan_oracle,
        "alignments": rescoring.plan_alignments,
        "sentence_vectors": vectors.plan_sentence_vectors,
        "attention_weights": vectors.plan_attention_weights,
        "role_probe": vectors.plan_role_probe,
        "timings": timing.plan_timings,
    }
    required_settings: ClassVar = {
        "forward": "experiments.forward_seeds",
        "attention": "experiments.attention_seeds",
        "paper-forward": "experiments.paper_recipe_seeds",
        "paper-reversed": "experiments.paper_recipe_seeds",
        "depth": "experiments.max_depth",
        "tanh-forward": "experiments.plain_rnn",
        "tanh-reversed": "experiments.plain_rnn",
        "attention_weights": "experiments.attention_seeds",
        "role_probe": "experiments.probes whose words are in the vocabulary",
    }

    def explain_failed_training(self, group: str) -> str | None:
        """A model has learned if it uses its source, and its greedy output matches some text."""
        filters = {"split": "valid", "group": group, "replicate": 1, "members": 1}
        greedy, evidence = self.load("translations", beam=1, penalty=0, **filters), None
        for name, losses in self.load("losses", **filters).groupby("model"):
            bleu = estimate_bleu(greedy[greedy.model == name]).value
            decrease = 1 - losses.loss.sum() / losses.shuffled_loss.sum()
            if bleu >= MIN_BLEU and decrease >= MIN_LOSS_DECREASE:
                return None
            evidence = (
                f"The {group} models have learned almost nothing: {name} has a validation BLEU of "
                f"{bleu:.1f}, and its source lowers its loss by {decrease:.0%}."
            )
        return evidence


class CharacterRecords(Records):
    """The records of a `CharacterStudy`."""

    study: CharacterStudy
    planners: ClassVar = {
        "texts": characters.plan_texts,
        "splits": characters.plan_splits,
        "training": characters.plan_training,
        "losses": characters.plan_losses,
        "language_probe": character_probes.plan_language_probe,
        "language_unit": character_probes.plan_language_unit,
        "timings": character_probes.plan_timings,
    }
    required_settings: ClassVar = {
        "paper": "characters.paper_units",
        "tuned": "characters.tanh_units or characters.lstm_units",
        "training": "a character RNN",
        "language_unit": "a character RNN",
        "language_probe": "a character RNN",
        "timings": "a character RNN under this protocol",
    }

    def get_plan(self, kind: str) -> dict[Path, Evaluation]:
        if self.study.skip_reason:
            raise UnavailableError(self.study.skip_reason)
        return super().get_plan(kind)

    def explain_failed_training(self, group: str) -> str | None:
        """An RNN has learned if it beats the unigram model."""
        rnns = self.load("losses", split="valid", group=group, replicate=1)
        protocol = rnns.protocol.iloc[0]
        unigram = self.load(
            "losses", split="valid", group="ngram", protocol=protocol, family="add-one", order=1
        )
        decreases = 1 - rnns.groupby("system").window_loss.sum() / unigram.window_loss.sum()
        if decreases.max() >= MIN_LOSS_DECREASE:
            return None
        return (
            f"The RNNs have learned almost nothing: {decreases.idxmax()} lowers the unigram "
            f"model's validation loss by {decreases.max():.0%}."
        )
