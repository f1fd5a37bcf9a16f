# The default of `train`, and a base for your own corpus. Omitted settings take the defaults in
# config/schema.py.
extends: shared/real-text.yaml
training: {learning_rate: 0.003, weight_decay: 0.3}  # the defaults suit 256 units and few epochs
