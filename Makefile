PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)

.PHONY: demo docs test lint setup

demo: setup
	$(BIN)/probekit demo -o demo

# Writes the manual's lists of options, signatures and study keys from the code.
docs: setup
	$(BIN)/python docs/make_reference.py

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# Neither mypy nor import-linter follows the package-dir mapping, so they get an assembled tree.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(VENV)/assembled && mkdir $(VENV)/assembled
	cp -R probekit pyproject.toml $(VENV)/assembled
	cp -R encoders tasks $(VENV)/assembled/probekit
	cd $(VENV)/assembled && ../bin/mypy --cache-dir ../mypy-cache probekit
	cd $(VENV)/assembled && ../bin/lint-imports --no-cache

setup: $(VENV)/.packages $(VENV)/.spacy-model

$(VENV)/.packages: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[hf,dask,dev]'
	touch $@

# spaCy's models are not on PyPI. The one on conda-forge is plain files, which any venv can use.
$(VENV)/.spacy-model: | $(VENV)/.packages
ifeq ($(CONDA),)
	$(BIN)/python -m spacy download en_core_web_sm
else
	rm -rf $(VENV)/conda
	"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/$(VENV)/conda" --no-deps \
		--override-channels -c conda-forge 'spacy-model-en_core_web_sm=3.8'
	site=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))') && \
		find $(VENV)/conda -type d -name 'en_core_web_sm*' -prune -exec cp -R {} "$$site" \;
	rm -rf $(VENV)/conda
endif
	$(BIN)/python -c 'import en_core_web_sm'
	touch $@
