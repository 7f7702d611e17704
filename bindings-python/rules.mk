.PHONY: python-package

PYTHON ?= python3
PYTHON_NOTICES := bindings-python/src/chainlesschain_mcp/NOTICES
PYTHON_SOURCES := bindings-python/src bench/servers bench/programs bench/peers/python examples/notes-python

.venv/installed: bindings-python/requirements.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

# Tests and benchmarks run the wheel itself, installed as a user would have it.
# maturin leaves out what git ignores, so the notices are among the sources only while it runs.
python-package: .venv/installed $(NOTICES)
	rm -rf target/wheels
	trap 'rm $(PYTHON_NOTICES)' EXIT; cp $(NOTICES) $(PYTHON_NOTICES) && \
	.venv/bin/maturin build --quiet --release --locked --interpreter .venv/bin/python --out target/wheels
	.venv/bin/pip install --quiet --disable-pip-version-check --no-index --force-reinstall target/wheels/*.whl

build:: python-package

lint:: python-package
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy $(PYTHON_SOURCES)
	.venv/bin/python -m mypy.stubtest --mypy-config-file pyproject.toml chainlesschain_mcp._native

check:: python-package
	.venv/bin/pytest --quiet

format:: .venv/installed
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format

packages:: python-package
	rm -f $(PACKAGES)/*.whl
	mkdir -p $(PACKAGES)
	cp target/wheels/*.whl $(PACKAGES)
