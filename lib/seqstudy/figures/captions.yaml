# Each figure and table that a reader gets, by section. A caption must hold under any profile.
The data and the model:
  - table: sizes
    caption: The corpus after tokenisation, the training pairs that were dropped, and the held-out sources that also train.
  - table: unknown_rates
    caption: The share of tokens that lie outside the vocabulary.
  - figure: lengths
    caption: Lengths of the training sentences.
  - figure: coverage
    caption: The share of training tokens that the most frequent words cover.
  - figure: batch_shapes
    caption: A typical batch, drawn at random and by length. Padding is work that teaches nothing.
  - figure: architecture
    caption: The encoder reads the source, and its last state starts the decoder. The paper's model has no attention.
  - table: parameters
    caption: Parameters of the paper's configuration and of this study's.
  - figure: placement
    caption: Where the strategy layers puts the model's parts, read from the variables' devices.
Training:
  - figure: curves
    caption: Perplexity by epoch. Training perplexity is the mean over an epoch, with dropout on.
  - table: validation
    caption: The reversed models on the validation set, averaged over seeds. Intervals are over sentences and seeds.
  - table: reversal
    caption: Forward against reversed sources on the test set, averaged over seeds (A1). Intervals are over sentences and seeds.
  - figure: depth
    caption: Test perplexity by depth, and of one wide layer with the deepest model's parameters (A4). Intervals are over sentences and seeds.
  - figure: batching
    caption: Training speed on random batches and on batches of similar length (A13). Intervals are over timed rounds.
  - figure: strategies
    caption: Training speed under each device strategy (A14). Logical CPUs share the same cores, so only GPUs decide the claim.
  - figure: plain_rnn
    caption: Test perplexity of a tanh cell in both orders, given its own sources and shuffled ones (A15).
Beams and ensembles:
  - table: table_1
    columns: [system, paper_bleu, bleu, length_ratio, sacrebleu, chrf]
    caption: The paper's Table 1 on WMT'14 beside this study's. The paper's attention model is Bahdanau et al.'s. BLEU is cased and tokenised; sacreBLEU and chrF take the references untouched. Intervals are over test sentences.
  - figure: table_1
    caption: Table 1 as a picture. The corpora differ, so compare the gaps and not the levels.
  - table: other_tests
    columns: [test_set, system, bleu, length_ratio, sacrebleu, chrf]
    caption: The same scores on further test sets, with single models averaged over their seeds.
  - figure: beam_grid
    caption: Test BLEU by the beam's width (A6). Intervals are over sentences.
  - table: length_penalties
    caption: Ranking by log-probability over length to the power of a penalty, which is chosen on validation text. The gain is over the phrase-based system, where there is one. Intervals are over sentences.
  - table: decoding_cost
    caption: An ensemble at a narrow beam against one model at a wide beam (A7). Intervals are over timed rounds.
Rescoring:
  - table: lists
    caption: The phrase-based system's n-best lists, and the BLEU of its own first choices.
  - figure: time_lags
    caption: Steps between reading a source word and writing its translation, from word alignments (A2).
  - figure: weight_curve
    caption: Validation BLEU by the LSTM's share of the score.
  - table: held_out_gain
    caption: BLEU gained on one half of the validation set, with the weight tuned on the other. Intervals are paired, over sentences.
  - table: table_2
    columns: [system, paper_bleu, bleu, p_value, weight, tuned_bleu]
    caption: The paper's Table 2 on WMT'14 beside this study's (A9), at the even average and at a weight tuned on validation lists. P-values are from a paired bootstrap against the baseline.
  - figure: table_2
    caption: Table 2 as a picture.
  - figure: list_sizes
    caption: Test BLEU by the number of hypotheses that rescoring chooses from.
  - table: changed_examples
    caption: Of the test sentences that rescoring changed, those with the largest, the median and the smallest gain in chrF.
Long sentences:
  - figure: bleu_by_length
    caption: The paper's Figure 3, left (A10). Test BLEU by source length, with each group's size. Intervals are over sentences and seeds.
  - figure: bleu_by_rarity
    caption: The paper's Figure 3, right (A11). Test BLEU by the mean frequency rank of the source's words.
  - figure: loss_by_position
    caption: Loss on each reference token by its position, in both orders (A3).
  - figure: loss_by_length
    caption: The same loss by source length (A3).
  - table: table_3
    caption: The paper's Table 3. Of the 20 longest test sentences, the best, the median and the worst by chrF.
Sentence vectors:
  - figure: sentence_vectors
    caption: The paper's Figure 2. Encoder states of probe sentences on their first two principal components. Sentences of one colour agree on who acts on whom.
  - figure: voice_or_order
    caption: The accuracy of a linear probe for who acts on whom, fitted to active sentences and tested with unseen partners, and how often a sentence lies nearer its passive than its role swap (A12). The dashed line is chance. Intervals are over participants and seeds.
Characters, as published:
  - table: char_table_1
    caption: The second paper's Table 1. Paragraphs before and after cleaning.
  - table: char_table_2
    caption: Its Table 2. The splits of the mixed text.
  - table: char_duplicates
    caption: Repeated items, which the paper's split lets into both training and test. The last two columns count the most repeated item.
  - table: char_table_3
    columns: [model, language, nats, bits, window_nats, paper_nats]
    decimals: 3
    caption: Its Table 3. Test cross-entropy for each character. N-grams are scored everywhere and RNNs on characters 31 to 50, where window nats scores every model. Intervals are over items and seeds.
  - figure: char_figure_3
    caption: Its Figure 3 (B1 to B3). rnn300_2 has 300 units and has trained for 2 epochs. Mixed is the plain mean of the languages.
  - figure: char_figure_4
    caption: Its Figure 4 (B4, B5). The spread is the deviation of the mean cross-entropy of 100 items.
  - table: char_table_4
    caption: Its Table 4 (B6, B7), with entries, parameters and bytes apart. Log2 bytes counts n + 4 for an entry and 8 for a parameter, as the paper's figures imply.
  - figure: char_figure_2
    caption: Its Figure 2. The size of a table by its order.
  - table: char_times
    decimals: 3
    caption: Time to train, to score a first item from disk, and speed once loaded (B8). Intervals are over timed rounds.
Characters, on equal terms:
  - figure: char_fair
    caption: Every model trains on the same whole items, with no duplicates, and is scored on every test character.
  - table: char_fair_leads
    decimals: 3
    caption: Each RNN's advantage in nats over the best order of each smoothing, chosen on validation text. A negative value means that the table wins. Intervals are paired, over items, for one seed.
  - figure: char_bytes
    caption: Cross-entropy against the memory that a loaded model takes.
  - table: char_fair_times
    decimals: 3
    caption: Times of the models in the fair comparison.
  - figure: language_probe
    caption: How often a linear probe names the language from the top layer's hidden state (B9). Language and subject are confounded.
  - figure: language_pca
    caption: Hidden states of test items on their first two principal components.
  - figure: language_unit
    caption: The unit that correlates best with the language of validation items, over a text from no corpus that switches language.
  - table: char_samples
    caption: One random continuation from each model. The continuations are synthetic text.
Departures and compute:
  - table: departures
    caption: Where this run differs from the papers.
  - table: compute
    caption: Time that each model spent in training steps. Models may have trained side by side, each on a share of the cores.
