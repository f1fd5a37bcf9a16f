PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
COMPILE := uv pip compile pyproject.toml --universal --python-version 3.11 \
	--no-header --no-annotate --quiet
# CUDA's libraries take several gigabytes, so they come only where there is an NVIDIA driver.
LOCKS := requirements.lock $(if $(shell command -v nvidia-smi),requirements-gpu.lock)

.PHONY: demo test lab lint lock docs record benchmark

demo: $(VENV)/installed
	$(BIN)/seqstudy run demo

# The test processes occupy the cores, so that more threads would only wait for one another.
test: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 TF_NUM_INTRAOP_THREADS=1 \
		$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lab: $(VENV)/installed
	$(BIN)/jupyter lab --LabApp.default_url=/lab/tree/notebooks

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: $(VENV)/installed
	$(BIN)/python docs/quote_results.py

record: $(VENV)/installed
	$(BIN)/python docs/record.py "$(RUN)" $(SET)
	$(BIN)/python docs/quote_results.py

benchmark: $(VENV)/installed .peers/installed
	rm -rf runs/benchmark
	$(BIN)/python benchmarks/studies.py
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/breakdown.py
	$(BIN)/python benchmarks/interfaces.py

# KenLM needs CMake, a C++ compiler and Boost. OpenNMT-py pins an old PyTorch, but runs on this one.
.peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .peers
	.peers/bin/pip install --quiet --requirement $<
	.peers/bin/pip install --quiet --no-deps OpenNMT-py==3.5.1
	.peers/bin/pip download --quiet --no-deps --no-binary kenlm --dest .peers kenlm==0.3.0
	tar -xf .peers/kenlm-0.3.0.tar.gz -C .peers
	cmake -S .peers/kenlm-0.3.0 -B .peers/build -DCMAKE_BUILD_TYPE=Release -DKENLM_MAX_ORDER=10
	cmake --build .peers/build --target lmplz build_binary query
	cp .peers/build/bin/* .peers/bin
	touch $@

# After changing the dependencies in pyproject.toml. Needs uv.
lock:
	$(COMPILE) --extra lab --extra dev --output-file requirements.lock
	$(COMPILE) --extra gpu --constraint requirements.lock --output-file requirements-gpu.lock

$(VENV)/installed: $(LOCKS) pyproject.toml
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit( \
		"seqstudy needs Python 3.11, 3.12 or 3.13, not %d.%d. " % sys.version_info[:2] \
		+ "Name one, as in: make demo PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(addprefix --requirement ,$(LOCKS))
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
