import os
import subprocess
import sys

IMPORT_AND_CREATE_STUDY = """
import os, sys
import joblib  # which sets a variable of its own on import

before = dict(os.environ)
import seqstudy
print(sorted(before.items() ^ os.environ.items()))
seqstudy.Study("demo", sys.argv[1])
print(sorted(before.items() ^ os.environ.items()))
"""


def test_import_and_study_change_no_environment_variable(tmp_path):
    # Not this process's environment, in which importing TensorFlow has set the variables already.
    names = {"CUDA_VISIBLE_DEVICES", "HOME", "PATH", "PYTHONPATH"} & os.environ.keys()
    arguments = [sys.executable, "-c", IMPORT_AND_CREATE_STUDY, tmp_path]
    environment = {name: os.environ[name] for name in names}
    assert subprocess.check_output(arguments, env=environment, text=True) == "[]\n[]\n"
