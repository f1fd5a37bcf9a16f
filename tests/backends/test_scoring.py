import numpy as np

from seqstudy.backends.tensorflow.scoring import compile_teacher_forcing
from support import build_random_model


def test_compiling_several_models_logs_no_retracing_warning(caplog):
    model, ids = build_random_model(layers=1), np.array([[3, 2]], np.int32)
    for _ in range(6):  # TensorFlow warns at the fifth trace of the same code
        compile_teacher_forcing([model])(ids, ids)
    assert "retracing" not in caplog.text
