ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

# `make train CUDA=no` leaves out the compiler for an NVIDIA GPU.
CUDA ?= $(if $(findstring UUID,$(shell nvidia-smi -L 2>&1 || echo none)),yes,no)
FOR_TRAINING := .venv/$(if $(filter yes,$(CUDA)),installed-cuda,installed-plain)

.PHONY: train test lint install

train: $(FOR_TRAINING)
	@$(BIN)/python train.py $(ARGS)

test: install
	$(BIN)/python -m pytest -q --numprocesses 2 --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed-plain: EXTRAS :=
.venv/installed: EXTRAS := [dev]
.venv/installed-cuda: EXTRAS := [cuda]
.venv/installed .venv/installed-cuda .venv/installed-plain: pyproject.toml constraints.txt
	@echo "Installing azlite$(EXTRAS) into .venv. The first time, this takes a few minutes."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".$(EXTRAS)"
	@echo done > $@
