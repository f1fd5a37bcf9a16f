"""KenLM's own programs, which are installed beside the peers' Python."""

import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from worker import Round, load_lines, serve


def _run_program(command: str, source: str = os.devnull) -> str:
    program, *arguments = command.split()
    with open(source) as text:
        argv = [Path(sys.executable).with_name(program), *arguments]
        return subprocess.run(
            argv, stdin=text, stdout=subprocess.PIPE, text=True, check=True
        ).stdout


def _estimate_model(name: str, arpa: str) -> None:
    _run_program(
        f"lmplz -o 9 -S 8G -T . --discount_fallback --arpa {arpa}", f"characters.spaced.{name}"
    )


def build_ngrams(name: str) -> Round:
    """Build one model of order 9, without writing it to disk."""
    return lambda: _estimate_model(name, os.devnull)


def score_ngrams() -> Round:
    """Score with its fastest data structure. Unlike seqstudy, it predicts each line's end too."""
    if not Path("kenlm.binary").exists():
        _estimate_model("train", "kenlm.arpa")
        _run_program("build_binary probing kenlm.arpa kenlm.binary")
        os.remove("kenlm.arpa")
    items = load_lines("characters.test")
    tokens_per_character = 1 + len(items) / sum(map(len, items))

    def run_round() -> dict[str, float]:
        start_time = time.perf_counter()
        _run_program(query := "query -v summary kenlm.binary")
        load_end_time = time.perf_counter()
        summary = _run_program(query, "characters.spaced.test")
        load_seconds = load_end_time - start_time  # seqstudy's model is in memory already
        seconds = time.perf_counter() - load_end_time - load_seconds
        perplexity = float(re.findall(r"including OOVs:\s*(\S+)", summary)[0])
        return {"seconds": seconds, "nats": math.log(perplexity) * tokens_per_character}

    return run_round


if __name__ == "__main__":
    serve(build_ngrams, score_ngrams)
